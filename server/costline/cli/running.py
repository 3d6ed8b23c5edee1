"""Runs the engine for a one-shot command."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from costline.engine.core import Engine
from costline.engine.work import Work, finish
from costline.views.format import clean

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from costline.views.draw.frame import Line

T = TypeVar("T")

_WORTH_A_BAR = 0.3  # Seconds.


@contextmanager
def started(strict: bool = True) -> Iterator[Engine]:
    engine = Engine(strict)
    with closing(engine.ledger):
        yield engine
    for problem in engine.problems:
        print(f"costline: {clean(problem)}", file=sys.stderr)


def with_progress(work: Work[T]) -> T:
    """Finish a job, with a bar on the terminal if it turns out to be long."""
    if not sys.stderr.isatty():
        return finish(work)
    began = time.monotonic()
    with ExitStack() as stack:
        bars: list[tuple[Progress, TaskID]] = []

        def report(done: int, total: int) -> None:
            if not bars and time.monotonic() - began > _WORTH_A_BAR:
                from rich.console import Console
                from rich.progress import Progress

                progress = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
                bars.append((progress, progress.add_task("Reading session files")))
            for progress, task in bars:
                progress.update(task, completed=done, total=total)

        return finish(work, report)


def columns(piped: int) -> int:
    """The terminal's width, or `piped` if output goes elsewhere."""
    if os.environ.get("COLUMNS", "").isdecimal():
        return max(int(os.environ["COLUMNS"]), 20)
    return max(os.get_terminal_size().columns or piped, 20) if sys.stdout.isatty() else piped


def print_lines(lines: "list[Line]") -> None:
    from costline.views.draw.plain import as_ansi, as_text

    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print((as_ansi if coloured else as_text)(lines))

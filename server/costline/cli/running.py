"""What the one-shot commands share: their services, a progress bar and the terminal."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from costline.render.text import clean
from costline.runtime.jobs import Job, finish
from costline.runtime.services import Services

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from costline.protocol.frame import Line

T = TypeVar("T")

_WORTH_A_BAR = 0.3  # Seconds.


@contextmanager
def started(strict: bool = True) -> Iterator[Services]:
    services = Services(strict, is_brief=True)
    with closing(services):
        yield services
    for problem in services.problems:
        print(f"costline: {clean(problem)}", file=sys.stderr)


def with_progress(work: Job[T]) -> T:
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


def visible_rows() -> int | None:
    """How many printed lines stay on the terminal above the shell's next prompt. None if output goes elsewhere."""
    height = os.get_terminal_size().lines if sys.stdout.isatty() else 0
    return height - 1 if height else None


def print_lines(lines: "list[Line]") -> None:
    from costline.render.terminal.printing import as_ansi, as_text

    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print((as_ansi if coloured else as_text)(lines))

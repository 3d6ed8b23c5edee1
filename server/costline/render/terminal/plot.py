"""Calls as columns of block and line characters."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span, Style
from costline.render.terminal.cells import clamp
from costline.render.terminal.charts import CAP, Chart, Effort, rank
from costline.render.terminal.describe import COMPACTION, INHERITED, mark
from costline.render.terminal.keys import first_shown
from costline.render.terminal.series import Series

BLOCKS = " ▁▂▃▄▅▆▇█"
GAP = "·"  # No figure, as opposed to a zero, which is blank.
_WIDEST_STEP = 6

Cell = tuple[str, Style | None]  # A blank has no style, so it can join either neighbour's span.


class Window(Struct):
    """The calls on screen."""

    series: Series
    calls: list[Point]
    first: int
    cursor: int
    step: int  # Cells per call.
    cells: int

    @classmethod
    def around(cls, series: Series, cursor: int, cells: int) -> "Window":
        step = clamp(cells // len(series.calls), 1, _WIDEST_STEP)
        first = first_shown(cursor, cells // step, len(series.calls))
        return cls(series, series.calls[first : first + cells // step], first, cursor, step, cells)

    @property
    def ink(self) -> int:
        """The width of a bar."""
        return max(self.step - 1, 1)

    def guide(self, sign: str) -> str:
        """A call's cells, with `sign` under the middle of its bar."""
        return (" " * ((self.ink - 1) // 2) + sign).ljust(self.step)


def eighths(height: float | None, rows: int) -> int | None:
    """Anything above zero shows."""
    return None if height is None else clamp(round(height * rows * 8), height > 0, rows * 8)


def sparkline(heights: Iterable[float | None]) -> str:
    return "".join([GAP if (level := eighths(height, 1)) is None else BLOCKS[level] for height in heights])


def _line(cells: Iterable[Cell]) -> Line:
    line: Line = []
    run = ""
    current: Style = "text"
    for text, style in cells:
        if style is not None and style != current:
            if run:
                line.append(Span(run, current))
            run, current = "", style
        run += text
    return [*line, Span(run, current)]


@lru_cache(maxsize=2048)
def _column(level: int | None, cap: int, rows: int, style: Style, ink: int, empty: Cell) -> tuple[Cell, ...]:
    """One bar, top row first. A cell has one colour, so it goes to the part that fills more of it."""
    step = len(empty[0])
    column: list[Cell] = []
    for row in reversed(range(rows)):
        filled = clamp((level or 0) - 8 * row, 0, 8)
        if level is None and row == 0:
            column.append(((GAP * ink).ljust(step), style if style == "strong" else "faint"))
        elif level and filled:
            capped = 2 * clamp(level - cap - 8 * row, 0, 8) < filled
            column.append(((BLOCKS[filled] * ink).ljust(step), CAP if capped else style))
        else:
            column.append(empty)
    return tuple(column)


def bars(chart: Chart, window: Window, rows: int) -> list[Line]:
    ink = window.step if chart.area else window.ink
    blank: Cell = (" " * window.step, None)
    columns = []
    for index, call in enumerate(window.calls, window.first):
        level = eighths(chart.height(call), rows)
        if index == window.cursor:
            columns.append(_column(level, 0, rows, "strong", ink, (window.guide("│"), "faint")))
        else:
            empty = (window.guide("┊"), COMPACTION.style) if call.compaction and chart.area else blank
            columns.append(_column(level, round(chart.cap(call) * rows * 8), rows, chart.paint(call), ink, empty))
    return [_line(row) for row in zip(*columns, strict=True)]


def steps(chart: Effort, window: Window, levels: list[int]) -> list[Line]:
    """A step line with a row for each of `levels`, which descend."""
    rows: list[list[Cell]] = [[] for _ in levels]
    before = rank(window.series.calls[max(window.first - 1, 0)].effort)
    for index, call in enumerate(window.calls, window.first):
        now = rank(call.effort)
        at_cursor = index == window.cursor
        style = "strong" if at_cursor else chart.paint(call)
        for row, level in zip(rows, levels, strict=True):
            if sign := _joint(level, before, now):
                row.append((sign.ljust(window.step, "─" if level == now else " "), style))
            elif now is None and level == levels[-1]:
                row.append((GAP * window.step, "strong" if at_cursor else "faint"))
            else:
                row.append((window.guide("│"), "faint") if at_cursor else (" " * window.step, None))
        before = now
    return [_line(row) for row in rows]


def _joint(level: int, before: int | None, now: int | None) -> str:
    """What a step from `before` to `now` leaves in the row of `level`."""
    if now is None or before is None or before == now:
        return "─" if level == now else ""
    if level == now:
        return "╭" if now > before else "╰"
    if level == before:
        return "╯" if now > before else "╮"
    return "│" if min(before, now) < level < max(before, now) else ""


def marks(window: Window) -> Line:
    cells: list[Cell] = []
    for index, call in enumerate(window.calls, window.first):
        sign = mark(call) or (Span("│", "faint") if index == window.cursor else None)
        cells.append((window.guide(sign.text), sign.style) if sign else (" " * window.step, None))
    return _line(cells)


def axis(window: Window) -> Line:
    """A tick where each prompt starts, with the cursor's prompt drawn heavy."""
    calls = window.series.calls
    current = window.series.prompt_range(window.cursor)
    cells: list[Cell] = []
    for index, call in enumerate(window.calls, window.first):
        rule = INHERITED.text if call.inherited else "━" if index in current else "─"
        tick = "┴" if index == 0 or calls[index - 1].prompt != call.prompt else ""
        cells.append((tick.ljust(window.step, rule), "accent" if index in current else "faint"))
    cells.append(("─" * (window.cells - len(window.calls) * window.step), "faint"))
    return _line(cells)


def prompt_numbers(window: Window) -> Line:
    """Numbers under their ticks. The cursor's always shows, and the others where there is room."""
    series = window.series
    current = str(series.calls[window.cursor].prompt)
    offset = (series.prompt_range(window.cursor).start - window.first) * window.step
    place = clamp(offset, 0, window.cells - len(current))
    row = ""
    for index, call in enumerate(window.calls, window.first):
        if index == 0 or series.calls[index - 1].prompt != call.prompt:
            number, start = str(call.prompt), (index - window.first) * window.step
            clear = start + len(number) < place or start > place + len(current)
            if clear and (not row or start > len(row)) and start + len(number) <= window.cells:
                row = row.ljust(start) + number
    return [
        Span(row[:place].ljust(place), "muted"),
        Span(current, "selected"),
        Span(row[place + len(current) :], "muted"),
    ]

"""Calls as columns of block and line characters."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span, Style
from costline.render.terminal.cells import clamp
from costline.render.terminal.charts import UPPER_PART_STYLE, Chart, EffortChart, effort_rank
from costline.render.terminal.describe import COMPACTION, INHERITED, mark
from costline.render.terminal.keys import first_shown
from costline.render.terminal.series import Series

_BLOCKS = " ▁▂▃▄▅▆▇█"  # By how many eighths of a row they cover.
_NO_FIGURE = "·"  # A zero is blank, so a missing figure needs a sign of its own.
_MOST_CELLS_PER_CALL = 6

# What one call draws in one row. A blank has no style, so that it can join either neighbour's span.
Piece = tuple[str, Style | None]


class Viewport(Struct, kw_only=True):
    """The calls that are on screen, and the room that each has."""

    series: Series
    calls: list[Point]
    first: int  # The index of `calls[0]` in the series.
    cursor: int  # An index in the series.
    cells_per_call: int
    cells: int

    @classmethod
    def around(cls, series: Series, cursor: int, cells: int) -> "Viewport":
        cells_per_call = clamp(cells // len(series.calls), 1, _MOST_CELLS_PER_CALL)
        count = cells // cells_per_call
        first = first_shown(cursor, count, len(series.calls))
        calls = series.calls[first : first + count]
        return cls(series=series, calls=calls, first=first, cursor=cursor, cells_per_call=cells_per_call, cells=cells)

    @property
    def selected_call(self) -> Point:
        return self.series.calls[self.cursor]

    @property
    def bar_width(self) -> int:
        return max(self.cells_per_call - 1, 1)

    @property
    def unused_cells(self) -> int:
        return self.cells - len(self.calls) * self.cells_per_call

    @property
    def blank(self) -> Piece:
        return " " * self.cells_per_call, None

    def numbered_calls(self) -> Iterator[tuple[int, Point]]:
        return enumerate(self.calls, self.first)

    def centred(self, sign: str) -> str:
        """A call's cells, with `sign` under the middle of its bar."""
        return (" " * ((self.bar_width - 1) // 2) + sign).ljust(self.cells_per_call)


def _eighths(height: float | None, rows: int) -> int | None:
    """A height in eighths of a row. Anything above zero shows."""
    if height is None:
        return None
    least = 1 if height > 0 else 0
    return clamp(round(height * rows * 8), least, rows * 8)


def spark(height: float | None) -> str:
    """One character of a sparkline."""
    eighths = _eighths(height, rows=1)
    return _NO_FIGURE if eighths is None else _BLOCKS[eighths]


def _line(pieces: Iterable[Piece]) -> Line:
    """The pieces side by side, with a new span only where the style changes."""
    line: Line = []
    run = ""
    run_style: Style = "text"
    for text, style in pieces:
        if style is not None and style != run_style:
            if run:
                line.append(Span(run, run_style))
            run, run_style = "", style
        run += text
    return [*line, Span(run, run_style)]


@lru_cache(maxsize=2048)
def _bar(
    *, eighths: int | None, upper_eighths: int, rows: int, style: Style, bar_width: int, background: Piece
) -> tuple[Piece, ...]:
    """One bar, top row first."""
    cells = len(background[0])
    if eighths is None:
        sign: Piece = (_NO_FIGURE * bar_width).ljust(cells), "strong" if style == "strong" else "faint"
        return (*[background] * (rows - 1), sign)
    pieces = []
    for row in reversed(range(rows)):
        covered = clamp(eighths - 8 * row, 0, 8)
        if not covered:
            pieces.append(background)
            continue
        # A cell has one colour, which is that of the part that covers more of it.
        covered_by_lower_part = clamp(eighths - upper_eighths - 8 * row, 0, 8)
        is_mostly_upper_part = 2 * covered_by_lower_part < covered
        text = (_BLOCKS[covered] * bar_width).ljust(cells)
        pieces.append((text, UPPER_PART_STYLE if is_mostly_upper_part else style))
    return tuple(pieces)


def bars(chart: Chart, viewport: Viewport, rows: int) -> list[Line]:
    bar_width = viewport.cells_per_call if chart.is_area else viewport.bar_width
    blank = viewport.blank
    columns = []
    for index, call in viewport.numbered_calls():
        style: Style
        background: Piece
        if index == viewport.cursor:
            style, upper_eighths = "strong", 0
            background = viewport.centred("│"), "faint"
        else:
            style, upper_eighths = chart.bar_style(call), round(chart.upper_part(call) * rows * 8)
            background = (viewport.centred("┊"), COMPACTION.style) if call.compaction and chart.is_area else blank
        column = _bar(
            eighths=_eighths(chart.height(call), rows),
            upper_eighths=upper_eighths,
            rows=rows,
            style=style,
            bar_width=bar_width,
            background=background,
        )
        columns.append(column)
    return [_line(row) for row in zip(*columns, strict=True)]


def steps(chart: EffortChart, viewport: Viewport, ranks: list[int]) -> list[Line]:
    """A step line with a row for each of the efforts in `ranks`, which descend."""
    rows: list[list[Piece]] = [[] for _ in ranks]
    cells, blank = viewport.cells_per_call, viewport.blank
    before = effort_rank(viewport.series.calls[max(viewport.first - 1, 0)].effort)
    for index, call in viewport.numbered_calls():
        now = effort_rank(call.effort)
        at_cursor = index == viewport.cursor
        style = "strong" if at_cursor else chart.bar_style(call)
        for row, rank in zip(rows, ranks, strict=True):
            if sign := _step_sign(rank, before, now):
                row.append((sign.ljust(cells, "─" if rank == now else " "), style))
            elif now is None and rank == ranks[-1]:
                row.append((_NO_FIGURE * cells, "strong" if at_cursor else "faint"))
            elif at_cursor:
                row.append((viewport.centred("│"), "faint"))
            else:
                row.append(blank)
        before = now
    return [_line(row) for row in rows]


def _step_sign(rank: int, before: int | None, now: int | None) -> str:
    """What a step from `before` to `now` draws in the row of `rank`, if anything."""
    if now is None or before is None or before == now:
        return "─" if rank == now else ""
    if rank == now:
        return "╭" if now > before else "╰"
    if rank == before:
        return "╯" if now > before else "╮"
    return "│" if min(before, now) < rank < max(before, now) else ""


def marks(viewport: Viewport) -> Line:
    """The row of compactions and cache misses."""
    pieces: list[Piece] = []
    for index, call in viewport.numbered_calls():
        if sign := mark(call):
            pieces.append((viewport.centred(sign.text), sign.style))
        elif index == viewport.cursor:
            pieces.append((viewport.centred("│"), "faint"))
        else:
            pieces.append(viewport.blank)
    return _line(pieces)


def axis(viewport: Viewport) -> Line:
    """A tick where each prompt starts, with the cursor's prompt drawn heavy."""
    selected_prompt = viewport.series.prompt_range(viewport.cursor)
    pieces: list[Piece] = []
    for index, call in viewport.numbered_calls():
        is_selected = index in selected_prompt
        rule = "━" if is_selected else "─"
        if call.inherited:
            rule = INHERITED.text
        tick = "┴" if viewport.series.starts_prompt(index) else ""
        pieces.append((tick.ljust(viewport.cells_per_call, rule), "accent" if is_selected else "faint"))
    pieces.append(("─" * viewport.unused_cells, "faint"))
    return _line(pieces)


def prompt_numbers(viewport: Viewport) -> Line:
    """Numbers under their ticks. The cursor's always shows, and the others where there is room."""
    series = viewport.series
    selected = str(viewport.selected_call.prompt)
    selected_tick = (series.prompt_range(viewport.cursor).start - viewport.first) * viewport.cells_per_call
    selected_start = clamp(selected_tick, 0, viewport.cells - len(selected))
    selected_end = selected_start + len(selected)

    others = ""
    for index, call in viewport.numbered_calls():
        if not series.starts_prompt(index):
            continue
        number = str(call.prompt)
        start = (index - viewport.first) * viewport.cells_per_call
        end = start + len(number)
        is_clear_of_selected = end < selected_start or start > selected_end
        is_clear_of_previous = not others or start > len(others)
        if is_clear_of_selected and is_clear_of_previous and end <= viewport.cells:
            others = others.ljust(start) + number
    return [
        Span(others[:selected_start].ljust(selected_start), "muted"),
        Span(selected, "selected"),
        Span(others[selected_end:], "muted"),
    ]

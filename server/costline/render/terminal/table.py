"""The layout of every table: which columns fit a width, how wide each is, and the lines that result."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from costline.protocol.frame import Line, Span, Style
from costline.render.terminal.cells import bar, fit, pad, pad_left, styled, trimmed, width, wrap
from costline.render.terminal.names import cut_names

_STACKED_INDENT = "    "
_NARROWEST_STACK = 10


class Column(Struct, kw_only=True):
    """By default a column is as wide as its widest text, and is never cut or dropped."""

    heading: str = ""
    style: Style = "text"
    heading_style: Style = "muted"
    align: Literal["left", "right"] = "left"
    gap: int = 2  # Blank cells between it and the column before it.
    fixed_width: int | None = None  # For a column that must line up with another table's.
    least_width: int | None = None  # Its texts are cut as far as this before any column is dropped.
    holds_names: bool = False  # A cut text keeps the part that tells it from the others, and not just its start.
    drop_rank: int = 0  # When room is short, the highest is dropped first. A column of rank 0 always stays.
    stretches: bool = False  # It takes whatever room the others leave. At most one column of a table does.
    greatest_width: int | None = None  # How far it stretches.


class Bar(Struct):
    """A cell that shows a fraction of its column's width."""

    fraction: float
    style: Style
    track: str = " "  # What is drawn in the rest of the cell.


class Row(Struct):
    # One for each column. A span has a style of its own. Text from a session file must have been through `clean`.
    cells: Sequence[str | Span | Bar]
    kind: Literal["item", "subtotal", "total"] = "item"  # Sums are bold, and a total has a rule above it.
    lead: str = ""  # Tree lines, a number or an indent, before the first cell's text.


class Table:
    """Lays out rows in `room` cells.

    The widths are settled once, from all the rows, so a caller may draw only the rows that are on screen. Only a column
    with a `least_width` or a `fixed_width` is ever cut. If the columns that always stay need more than the room,
    `fits` is false and the lines are too long.
    """

    def __init__(self, columns: Sequence[Column], rows: Sequence[Row], room: int) -> None:
        self._columns = columns
        self._rows = rows
        self._room = room
        self._widths = self._choose_widths()  # By index, for the columns that are shown.
        first_shown = min(self._widths)
        self._gaps = ["" if index == first_shown else " " * column.gap for index, column in enumerate(columns)]
        self._short_names = {
            index: self._cut_names(index) for index in self._widths if self._columns[index].holds_names
        }

    @property
    def fits(self) -> bool:
        return self._total_width(self._widths) <= self._room

    def lines(self) -> list[Line]:
        """The heading and every row."""
        lines = [self.heading()]
        for row in self._rows:
            if row.kind == "total":
                lines.append(self._rule())
            lines.append(self.line(row))
        return [trimmed(line) for line in lines]

    def heading(self) -> Line:
        return [
            Span(self._aligned(index, self._columns[index].heading, cells), self._columns[index].heading_style)
            for index, cells in self._widths.items()
        ]

    def line(self, row: Row, selected: bool = False) -> Line:
        """One row. If it is selected, its first cell is highlighted."""
        line: Line = []
        for index, cells in self._widths.items():
            cell = row.cells[index]
            if isinstance(cell, Bar):
                line += self._bar(index, cell, cells)
                continue
            style = self._columns[index].style if row.kind == "item" else "strong"
            if isinstance(cell, Span):
                style = cell.style
                cell = cell.text
            if index == 0:
                style = "selected" if selected else style
                if lead := fit(row.lead, cells // 2):
                    line.append(Span(lead, "selected" if selected else "muted"))
                    cells -= width(lead)
            text = self._short_names[index][cell] if index in self._short_names else cell
            line.append(Span(self._aligned(index, text, cells), style))
        return line

    def _bar(self, index: int, cell: Bar, cells: int) -> Line:
        drawn = bar(cell.fraction, cells).rstrip()
        return [Span(self._gaps[index] + drawn, cell.style), Span(cell.track * (cells - len(drawn)), "faint")]

    def _rule(self) -> Line:
        """It runs under the texts, and not under bars that stretch."""
        texts = {index: cells for index, cells in self._widths.items() if not self._holds_bars(index)}
        return [Span("─" * min(self._total_width(texts), self._room), "faint")]

    def _holds_bars(self, index: int) -> bool:
        return any(isinstance(row.cells[index], Bar) for row in self._rows)

    def _aligned(self, index: int, text: str, cells: int) -> str:
        align = pad_left if self._columns[index].align == "right" else pad
        return self._gaps[index] + align(text, cells)

    def _texts(self, index: int) -> list[tuple[str, str]]:
        """The lead and the text of each of a column's cells that is not a bar."""
        return [
            (row.lead if index == 0 else "", cell.text if isinstance(cell, Span) else cell)
            for row in self._rows
            if not isinstance(cell := row.cells[index], Bar)
        ]

    def _cut_names(self, index: int) -> dict[str, str]:
        texts = self._texts(index)
        widest_lead = max((width(lead) for lead, _ in texts), default=0)
        cells = self._widths[index]
        return cut_names([text for _, text in texts], cells - min(widest_lead, cells // 2))

    def _full_width(self, index: int) -> int:
        column = self._columns[index]
        if column.fixed_width is not None:
            return column.fixed_width
        if column.stretches and column.least_width is not None:
            return column.least_width  # Its width does not depend on its texts.
        texts = self._texts(index)
        if column.holds_names:
            # All the names are cut to one width, which is what the widest lead leaves.
            widest_lead = max((width(lead) for lead, _ in texts), default=0)
            widest_text = widest_lead + max((width(text) for _, text in texts), default=0)
        else:
            widest_text = max([width(lead + text) for lead, text in texts], default=0)
        return max(width(column.heading), widest_text)

    def _total_width(self, widths: dict[int, int]) -> int:
        gaps = [self._columns[index].gap for index in widths]
        return sum(widths.values()) + sum(gaps[1:])

    def _choose_widths(self) -> dict[int, int]:
        columns = self._columns
        full = {index: self._full_width(index) for index in range(len(columns))}

        # Start with every column at its narrowest, and drop columns until the rest fit.
        widths = dict(full)
        for index, column in enumerate(columns):
            if column.least_width is not None:
                widths[index] = min(column.least_width, full[index])
        for index in sorted(full, key=lambda index: columns[index].drop_rank, reverse=True):
            if columns[index].drop_rank and self._total_width(widths) > self._room:
                del widths[index]

        # Give spare room back to the columns that were cut. The narrowest goes first, as it is the soonest whole.
        spare = self._room - self._total_width(widths)
        for index in sorted(widths, key=lambda index: full[index]):
            if spare > 0 and not columns[index].stretches:
                growth = min(full[index] - widths[index], spare)
                widths[index] += growth
                spare -= growth

        # The column that stretches takes what is left, or gives up what is lacking.
        for index in widths:
            if columns[index].stretches:
                stretched = max(widths[index] + spare, 0)
                widths[index] = min(stretched, columns[index].greatest_width or stretched)
        return widths


def aligned_or_stacked(columns: Sequence[Column], rows: Sequence[Row], room: int) -> list[list[Line]]:
    """The lines of the heading, then those of each row, for a table that must show every figure.

    If the columns do not fit side by side there is no heading, and a row is its name above `heading=figure` pairs.
    """
    table = Table(columns, rows, room)
    if table.fits:
        return [[trimmed(table.heading())], *([trimmed(table.line(row))] for row in rows)]
    return [[], *(_stacked(columns, row, max(room, _NARROWEST_STACK)) for row in rows)]


def _stacked(columns: Sequence[Column], row: Row, room: int) -> list[Line]:
    name, *figures = (cell if isinstance(cell, str) else "" for cell in row.cells)
    pairs = [f"{column.heading}={figure}" for column, figure in zip(columns[1:], figures, strict=True) if figure]
    figure_lines = [_STACKED_INDENT + text for text in wrap("  ".join(pairs), room - len(_STACKED_INDENT))]
    return [trimmed(line) for line in styled([*wrap(row.lead + name, room), *figure_lines], "text")]

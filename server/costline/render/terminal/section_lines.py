"""The breakdown's figures, sections and notes as lines."""

from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import clamp, clip, flowed, pad, styled, width, wrap
from costline.render.terminal.sections import Figure, Section, SectionRow
from costline.render.terminal.table import Bar, Column, Row, Table

_WIDEST_FIGURE = 26
_FIGURE_NAME_WIDTH = 11  # For "Tokens out" and a space.
_SHARE_WIDTH = 6  # For the heading "tokens".
_LEAST_VALUE_WIDTH = 5
_LEAST_NAME_WIDTH = 22  # Detail columns are dropped before a name is cut shorter than this.
_SHARES_FROM_WIDTH = 30
_BARS_FROM_WIDTH = 44


def figure_lines(figures: list[Figure], cells: int) -> list[Line]:
    """Names, values and remarks, side by side; one figure to a line where they do not fit."""
    column = min(cells // len(figures), _WIDEST_FIGURE)
    if any(width(figure.name) >= column or width(figure.value) >= column for figure in figures):
        return [
            [Span(figure.name.ljust(_FIGURE_NAME_WIDTH), "muted"), Span(figure.value, "strong")] for figure in figures
        ]
    lines = [
        [Span(pad(figure.name, column), "muted") for figure in figures],
        [Span(pad(figure.value, column), "strong") for figure in figures],
    ]
    remarks = [_remark(figure, column) for figure in figures]
    if all(width(remark) < column for remark in remarks):
        lines.append([Span(pad(remark, column), "muted") for remark in remarks])
    return lines


def _remark(figure: Figure, column: int) -> str:
    """The whole remark if it fits, or else its first clause."""
    if width(figure.remark) < column:
        return figure.remark
    return figure.remark.partition(",")[0]


def _bulleted(texts: list[str], sign: Span, cells: int) -> list[Line]:
    lines = []
    for text in texts:
        for number, part in enumerate(wrap(text, max(cells - 2, 1))):
            lines.append([Span("  ", sign.style) if number else sign, Span(part)])
    return lines


def note_lines(notes: list[str], cells: int) -> list[Line]:
    return _bulleted(notes, Span("! ", "warning"), cells)


def sentence_lines(sentences: list[str], cells: int) -> list[Line]:
    return _bulleted(sentences, Span("• ", "accent"), cells)


class SectionTable:
    """One section as a table. Those made by `section_tables` have their bars, shares and values in line."""

    def __init__(self, section: Section, cells: int, value_width: int) -> None:
        self.section = section
        self._cells = cells
        self._has_bars = cells >= _BARS_FROM_WIDTH
        self._has_shares = cells >= _SHARES_FROM_WIDTH
        self._table = Table(self._columns(value_width), [self._table_row(row) for row in section.rows], cells)

    def heading(self) -> Line:
        return self._table.heading()

    def line(self, row: SectionRow, selected: bool = False) -> Line:
        return clip(self._table.line(self._table_row(row), selected), self._cells)

    def lines(self) -> list[Line]:
        return [self.heading(), *map(self.line, self.section.rows), *self.footer()]

    def footer(self) -> list[Line]:
        return flowed(styled(self.section.footer, "muted"), self._cells)

    def _columns(self, value_width: int) -> list[Column]:
        section = self.section
        longest_name = max(len(row.lead) + width(row.name) for row in section.rows)
        least_name_width = clamp(longest_name, len(section.title), _LEAST_NAME_WIDTH)
        columns = [Column(heading=section.title, heading_style="strong", least_width=least_name_width, stretches=True)]
        for rank, heading in enumerate(section.detail_headings, start=1):
            columns.append(Column(heading=heading, style="muted", align="right", drop_rank=rank))
        if self._has_bars:
            columns.append(Column(fixed_width=clamp(self._cells // 6, 6, 20)))
        if self._has_shares:
            columns.append(
                Column(heading=section.share_heading, style="muted", align="right", gap=1, fixed_width=_SHARE_WIDTH)
            )
        columns.append(Column(heading=section.value_heading, align="right", fixed_width=value_width))
        return columns

    def _table_row(self, row: SectionRow) -> Row:
        cells: list[str | Bar] = [row.name, *row.details]
        if self._has_bars:
            cells.append("" if row.fraction is None else Bar(row.fraction, row.style or self.section.style, track="┈"))
        if self._has_shares:
            cells.append(row.share)
        cells.append(row.value)
        return Row(cells, lead=row.lead)


def section_tables(sections: list[Section], cells: int) -> list[SectionTable]:
    value_widths = [len(row.value) for section in sections for row in section.rows]
    value_width = max([_LEAST_VALUE_WIDTH, *value_widths])
    return [SectionTable(section, cells, value_width) for section in sections]

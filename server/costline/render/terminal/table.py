"""The breakdown's figures and sections as lines. Bars, shares and amounts line up from one section to the next."""

from costline.protocol.chat import Breakdown
from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import bar, clip, fit, flowed, pad, styled, width, wrap
from costline.render.terminal.keys import clamp
from costline.render.terminal.sections import Figure, Row, Section, notes

_SHARE = 7
_LEAST_NAME = 22  # Detail columns go before a name is cut shorter than this.


def figure_lines(figures: list[Figure], cells: int) -> list[Line]:
    """Names, values and remarks, side by side; one figure to a line where four do not fit."""
    column = min(cells // len(figures), 26)
    if column <= max(width(text) for figure in figures for text in (figure.name, figure.value)):
        return [[Span(f"{figure.name:<11}", "muted"), Span(figure.value, "strong")] for figure in figures]
    lines = [
        [Span(pad(figure.name, column), "muted") for figure in figures],
        [Span(pad(figure.value, column), "strong") for figure in figures],
    ]
    remarks = [
        figure.remark if width(figure.remark) < column else figure.remark.partition(",")[0] for figure in figures
    ]
    if all(width(remark) < column for remark in remarks):
        lines.append([Span(pad(remark, column), "muted") for remark in remarks])
    return lines


def note_lines(breakdown: Breakdown, cells: int) -> list[Line]:
    return [
        [Span("  " if number else "! ", "warning"), Span(text)]
        for note in notes(breakdown)
        for number, text in enumerate(wrap(note, max(cells - 2, 1)))
    ]


def value_width(sections: list[Section]) -> int:
    return 2 + max([5, *(len(row.value) for section in sections for row in section.rows)])


class Table:
    def __init__(self, section: Section, cells: int, value: int) -> None:
        self.section = section
        self.cells = cells
        self.value = value
        self.bar = clamp(cells // 6, 6, 20) if cells >= 44 else 0
        self.share = _SHARE if cells >= 30 else 0
        self.name = cells - value - self.share - (self.bar and self.bar + 2)
        self.details: list[int] = []
        longest = max(len(row.lead) + width(row.name) for row in section.rows)
        needed = clamp(longest, len(section.title), _LEAST_NAME)
        for number, heading in enumerate(section.details):
            column = 2 + max(len(heading), *(len(row.details[number]) for row in section.rows))
            if self.name - column < needed:
                break
            self.name -= column
            self.details.append(column)

    def heading(self) -> Line:
        section = self.section
        columns = self._details(section.details) + " " * (self.bar and self.bar + 2) + self._share(section.share)
        return [Span(pad(section.title, self.name), "strong"), Span(columns + section.value.rjust(self.value), "muted")]

    def row(self, row: Row, selected: bool = False) -> Line:
        lead = fit(row.lead, self.name // 2)
        line = [
            Span(lead, "muted"),
            Span(pad(row.name, self.name - len(lead))),
            Span(self._details(row.details), "muted"),
        ]
        if selected:
            line = [Span(lead + line[1].text, "selected"), line[2]]
        if self.bar:
            filled = bar(row.fraction or 0, self.bar).rstrip()
            track = " " if row.fraction is None else "┈"
            line += [
                Span("  " + filled, row.style or self.section.style),
                Span(track * (self.bar - len(filled)), "faint"),
            ]
        return clip([*line, Span(self._share(row.share), "muted"), Span(row.value.rjust(self.value))], self.cells)

    def footer(self) -> list[Line]:
        return flowed(styled(self.section.footer, "muted"), self.cells)

    def _details(self, texts: list[str]) -> str:
        return "".join([text.rjust(column) for text, column in zip(texts, self.details, strict=False)])

    def _share(self, text: str) -> str:
        return text.rjust(self.share) if self.share else ""

"""The cost pane: four figures that stay put, above sections that scroll with the selected row."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct

from costline.protocol.chat import Breakdown, Target
from costline.protocol.frame import Frame, Line, Span
from costline.render.alerts import cap_alert
from costline.render.terminal.cells import clip, joined, line_text, line_width, spread, styled
from costline.render.terminal.keys import first_shown, help_line, move_row
from costline.render.terminal.screen import Screen
from costline.render.terminal.section_lines import (
    SectionTable,
    figure_lines,
    note_lines,
    section_tables,
    sentence_lines,
)
from costline.render.terminal.sections import figures, notes, overview, sections
from costline.render.terminal.why import cause_sections

_MOST_PROMPTS = 10
_WIDEST_SIDE = 110
_TWO_SIDES_FROM_WIDTH = 150
_GUTTER = 4
_KEPT_FOR_ROWS = 4  # Lines under the top block: a blank one, a heading and two rows.
_LEAST_TITLE_WIDTH = 40  # The totals go on a line of their own before the title is cut shorter than this.

# The parts around the sections, and the height from which each is shown.
_FIGURES_FROM = 7
_HELP_FROM = 10
_TITLE_LINE_FROM = 12
_REMARKS_FROM = 20


class Entry(Struct):
    """One line of the scrolling part. It is drawn only if it is on screen."""

    draw: Callable[[bool], Line]  # Takes whether it is selected.
    selectable: bool = False
    starts_section: bool = False
    target: Target | None = None


class Position(NamedTuple):
    """Where an entry is: a wide pane has a left and a right side, and a narrow pane only one."""

    side: int
    line: int


def cost_frame(breakdown: Breakdown, title: str, screen: Screen) -> Frame:
    width, height = screen.width, screen.height
    has_two_sides = width >= _TWO_SIDES_FROM_WIDTH
    if has_two_sides:
        side_width = min((width - _GUTTER) // 2, _WIDEST_SIDE)
        width = 2 * side_width + _GUTTER
    else:
        width = side_width = min(width, _WIDEST_SIDE)
    headline = _headline(breakdown, title, width, height)
    if height >= _TITLE_LINE_FROM:
        headline = _cap_alerts(breakdown, width) + headline
    has_help = height >= _HELP_FROM
    room = max(height - len(headline) - (1 if has_help else 0), 0)

    blocks = _blocks(breakdown, side_width, room)
    sides = [_one_under_another(part) for part in (_even_halves(blocks) if has_two_sides else [blocks])]
    rows = [
        Position(side, line)
        for side, entries in enumerate(sides)
        for line, entry in enumerate(entries)
        if entry.selectable
    ]
    if not rows:
        return Frame(headline)
    section_starts = [number for number, row in enumerate(rows) if sides[row.side][row.line].starts_section]
    cursor = move_row(screen.cursor, screen.key, count=len(rows), page=max(room - 2, 1), section_starts=section_starts)
    selected = rows[cursor]
    target = sides[selected.side][selected.line].target

    shown = [
        # On the first row, the top block is in view.
        _scrolled(entries, selected.line if side == selected.side else None, room, from_top=cursor == 0)
        for side, entries in enumerate(sides)
    ]
    body = _side_by_side(shown[0], shown[1], side_width) if has_two_sides else shown[0]
    if has_help:
        scrolls = any(len(entries) > room for entries in sides)
        counter = [Span(f"{cursor + 1}/{len(rows)}", "muted")] if scrolls else []
        body += [[] for _ in range(room - len(body))]
        body.append(_help(counter, width, can_open=target is not None))
    return Frame(headline + body, cursor, open=target if screen.key == "enter" else None)


def _cap_alerts(breakdown: Breakdown, width: int) -> list[Line]:
    """One line for all the caps that are near or reached."""
    urgent_first = sorted(breakdown.budgets, key=lambda budget: budget.level != "error")
    alerts = [[Span(alert, budget.level)] for budget in urgent_first if (alert := cap_alert(budget))]
    return [joined(alerts, width)] if alerts else []


def _help(counter: Line, width: int, *, can_open: bool) -> Line:
    keys = {"↑↓": "row", "enter": "open", "[ ]": "section", "q": "close"}
    if not can_open:
        del keys["enter"]
    return spread(help_line(keys, width - line_width(counter) - 2), counter, width)


def _headline(breakdown: Breakdown, title: str, width: int, height: int) -> list[Line]:
    """The title, the totals and the four figures, as far as the height allows."""
    totals = joined(styled(overview(breakdown), "text"), width)
    if height < _FIGURES_FROM:
        return [totals]

    title_line = [Span(title, "strong")]
    if min(line_width(title_line), _LEAST_TITLE_WIDTH) + 2 + line_width(totals) <= width:
        above_totals, totals = [], spread(title_line, totals, width)
    else:
        above_totals = [title_line]
    four_figures = figures(breakdown)
    lines = figure_lines(four_figures, width)
    if height >= _REMARKS_FROM:
        return [*above_totals, totals, [], *lines, []]

    takes_a_line_per_figure = len(lines) == len(four_figures)
    if takes_a_line_per_figure:
        return [totals]
    names, values = lines[:2]
    if height < _TITLE_LINE_FROM:
        return [totals, names, values]
    return [*above_totals, totals, names, values]


def _fixed(line: Line) -> Entry:
    return Entry(lambda _: line)


def _draw_note(line: Line, selected: bool) -> Line:
    return [Span(line_text(line), "selected")] if selected else line


def _section_block(table: SectionTable) -> list[Entry]:
    rows = [Entry(partial(table.line, row), selectable=True, target=row.target) for row in table.section.rows]
    return [_fixed(table.heading()), *rows, *map(_fixed, table.footer())]


def _blocks(breakdown: Breakdown, cells: int, room: int) -> list[list[Entry]]:
    """Why the chat cost what it did, each section, and the notes: a heading and the entries under it."""
    of_causes = cause_sections(breakdown.why)
    tables = section_tables([*of_causes, *sections(breakdown, _MOST_PROMPTS)], cells)
    cause_tables, tables = tables[: len(of_causes)], tables[len(of_causes) :]

    # The cursor passes over the top block, which therefore holds only what fits on screen above the first row.
    room_on_top = room - _KEPT_FOR_ROWS
    top: list[Line] = []
    for sentence in breakdown.why.lead:
        lines = sentence_lines([sentence], cells)
        if len(top) + len(lines) <= room_on_top:
            top += lines
    while cause_tables and len(top) + 1 + len(cause_tables[0].lines()) <= room_on_top:
        top += [[], *cause_tables.pop(0).lines()]

    blocks = [_section_block(table) for table in (*tables[:1], *cause_tables, *tables[1:])]
    if lines := note_lines(notes(breakdown), cells):
        entries = [Entry(partial(_draw_note, line), selectable=True) for line in lines]
        blocks.append([_fixed([Span("Notes", "strong")]), *entries])
    for _heading, first_row, *_ in blocks:
        first_row.starts_section = True
    return [list(map(_fixed, top)), *blocks] if top else blocks


def _even_halves(blocks: list[list[Entry]]) -> list[list[list[Entry]]]:
    """The blocks in order, split where the two sides come out nearest in height."""
    heights = [len(block) + 1 for block in blocks]

    def taller_side(split: int) -> int:
        return max(sum(heights[:split]), sum(heights[split:]))

    split = min(range(1, len(blocks) + 1), key=taller_side, default=0)
    return [blocks[:split], blocks[split:]]


def _one_under_another(blocks: list[list[Entry]]) -> list[Entry]:
    entries: list[Entry] = []
    for block in blocks:
        if entries:
            entries.append(_fixed([]))
        entries += block
    return entries


def _scrolled(entries: list[Entry], selected: int | None, room: int, *, from_top: bool) -> list[Line]:
    first = first_shown(selected or 0, room, len(entries))
    if from_top and (selected or 0) < room:
        first = 0
    return [entry.draw(line == selected) for line, entry in enumerate(entries[first : first + room], first)]


def _side_by_side(left_lines: list[Line], right_lines: list[Line], side_width: int) -> list[Line]:
    lines = []
    blank: Line = []
    for left, right in zip_longest(left_lines, right_lines, fillvalue=blank):
        left = clip(left, side_width)
        lines.append([*left, Span(" " * (side_width + _GUTTER - line_width(left))), *right])
    return lines

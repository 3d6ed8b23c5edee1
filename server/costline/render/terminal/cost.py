"""The cost pane: four figures that stay put, above sections that scroll with the selected row."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

from msgspec import Struct

from costline.protocol.chat import Breakdown, Target
from costline.protocol.frame import Frame, Line, Span
from costline.render.terminal.cells import clip, joined, line_width, spread, styled
from costline.render.terminal.keys import first_shown, help_line, move_row
from costline.render.terminal.sections import Section, figures, overview, sections
from costline.render.terminal.table import Table, figure_lines, note_lines, value_width

_PROMPTS = 10
_WIDEST_COLUMN = 110
_TWO_COLUMNS_FROM = 150
_GUTTER = 4


class Entry(Struct):
    """One line of a column. It is drawn only if it is on screen."""

    draw: Callable[[bool], Line]
    selectable: bool = False
    starts_section: bool = False
    target: Target | None = None


def cost_frame(breakdown: Breakdown, title: str, width: int, height: int, cursor: int | None, key: str) -> Frame:
    two = width >= _TWO_COLUMNS_FROM
    cells = min((width - _GUTTER) // 2 if two else width, _WIDEST_COLUMN)
    width = 2 * cells + _GUTTER if two else cells
    head = _head(breakdown, title, width, height)
    with_help = height >= 10
    room = max(height - len(head) - with_help, 0)

    columns = _columns(_blocks(breakdown, cells), two)
    rows = [
        (side, line) for side, column in enumerate(columns) for line, entry in enumerate(column) if entry.selectable
    ]
    if not rows:
        return Frame(head)
    starts = [number for number, (side, line) in enumerate(rows) if columns[side][line].starts_section]
    cursor = move_row(starts, len(rows), cursor, key, max(room - 2, 1))
    side, line = rows[cursor]
    target = columns[side][line].target

    shown = [_scrolled(column, line if number == side else None, room) for number, column in enumerate(columns)]
    body = [_beside(left, right, cells) for left, right in zip_longest(*shown, fillvalue=[])] if two else shown[0]
    if with_help:
        keys = {"↑↓": "row", **({"enter": "open"} if target else {}), "[ ]": "section", "q": "close"}
        place = [Span(f"{cursor + 1}/{len(rows)}", "muted")] * any(len(column) > room for column in columns)
        body += [[]] * (room - len(body))
        body.append(spread(help_line(keys, width - line_width(place) - 2), place, width))
    return Frame(head + body, cursor, open=target if key == "enter" else None)


def _head(breakdown: Breakdown, title: str, width: int, height: int) -> list[Line]:
    name = [Span(title, "strong")]
    totals = joined(styled(overview(breakdown), "text"), width)
    if height < 7:
        return [totals]
    fits = min(line_width(name), 40) + line_width(totals) + 2 <= width
    heading = [spread(name, totals, width)] if fits else [name, totals]
    four = figure_lines(figures(breakdown), width)
    if height >= 20:
        return [*heading, [], *four, []]
    return heading[-1:] if len(four) > 3 else [*heading[-1 if height < 12 else 0 :], *four[:2]]


def _fixed(line: Line) -> Entry:
    return Entry(lambda _: line)


def _note(line: Line, selected: bool) -> Line:
    return [Span("".join(span.text for span in line), "selected")] if selected else line


def _section(section: Section, cells: int, value: int) -> list[Entry]:
    table = Table(section, cells, value)
    rows = [Entry(partial(table.row, row), True, target=row.target) for row in section.rows]
    return [_fixed(table.heading()), *rows, *map(_fixed, table.footer())]


def _blocks(breakdown: Breakdown, cells: int) -> list[list[Entry]]:
    found = sections(breakdown, _PROMPTS)
    value = value_width(found)
    blocks = [_section(section, cells, value) for section in found]
    if notes := note_lines(breakdown, cells):
        blocks.append([_fixed([Span("Notes", "strong")]), *(Entry(partial(_note, line), True) for line in notes)])
    for block in blocks:
        block[1].starts_section = True
    return blocks


def _columns(blocks: list[list[Entry]], two: bool) -> list[list[Entry]]:
    """In order, and with two columns split where they come out most even."""
    parts = [blocks]
    if two:
        sizes = [len(block) + 1 for block in blocks]
        split = min(range(1, len(blocks) + 1), key=lambda at: max(sum(sizes[:at]), sum(sizes[at:])), default=0)
        parts = [blocks[:split], blocks[split:]]
    return [[entry for block in part for entry in (_fixed([]), *block)][1:] for part in parts]


def _scrolled(column: list[Entry], selected: int | None, room: int) -> list[Line]:
    first = first_shown(selected or 0, room, len(column))
    return [entry.draw(line == selected) for line, entry in enumerate(column[first : first + room], first)]


def _beside(left: Line, right: Line, cells: int) -> Line:
    left = clip(left, cells)
    return [*left, Span(" " * (cells + _GUTTER - line_width(left))), *right]

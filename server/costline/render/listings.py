"""Listings as tables that fit a terminal, and as CSV that is safe in a spreadsheet."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple, TextIO

from costline.protocol.chat import Totals
from costline.protocol.frame import Line, Span, Style
from costline.protocol.listings import Report, Sessions
from costline.render.terminal.cells import bar, fit, pad, width
from costline.render.text import DASH, clean, tokens

_GAP = 2
_BAR = (6, 28)  # Its least and greatest width.


class Column(NamedTuple):
    heading: str
    cells: list[str]
    style: Style = "text"
    right: bool = False
    least: int | None = None  # It can be cut down to this width.
    drop: int = 0  # The highest go first when there is no room; 0 always stays.


def _widths(columns: list[Column], room: int) -> tuple[dict[int, int], int]:
    """The width of each column that fits, and of the bars."""
    full = {index: max(map(width, (column.heading, *column.cells))) for index, column in enumerate(columns)}
    widths = {index: min(full[index], columns[index].least or full[index]) for index in full}
    for index in sorted(full, key=lambda index: -columns[index].drop):
        if columns[index].drop and sum(widths.values()) + _GAP * len(widths) + _BAR[0] > room:
            del widths[index]
    spare = room - sum(widths.values()) - _GAP * len(widths)
    for index in sorted(widths, key=lambda index: full[index]):
        grown = max(min(full[index] - widths[index], spare - _BAR[0]), 0)
        widths[index] += grown
        spare -= grown
    return widths, min(max(spare, 0), _BAR[1])


def _table(columns: list[Column], costs: list[float | None], room: int, has_total: bool) -> list[Line]:
    widths, bars = _widths(columns, room)
    peak = max((cost or 0 for cost in costs), default=0)
    lines = []
    for row in range(-1, len(columns[0].cells)):
        line: Line = []
        for index, cells in widths.items():
            column = columns[index]
            text = fit(column.heading if row < 0 else column.cells[row], cells)
            text = " " * (cells - width(text)) + text if column.right else pad(text, cells)
            style: Style = "muted" if row < 0 else "strong" if row == len(costs) else column.style
            line.append(Span(" " * _GAP * bool(line) + text, style))
        if 0 <= row < len(costs) and bars and peak:
            line.append(Span((" " * _GAP + bar((costs[row] or 0) / peak, bars)).rstrip(), "accent"))
        lines.append(line)
    if has_total:
        lines.insert(-1, [Span("─" * min(sum(widths.values()) + _GAP * (len(widths) - 1), room), "faint")])
    return lines


def _project(cwd: str | None) -> str:
    prefix = os.path.join(os.path.expanduser("~"), "")
    return DASH if not cwd else clean(f"~{os.sep}{cwd.removeprefix(prefix)}" if cwd.startswith(prefix) else cwd)


def report_table(report: Report, by: str, room: int) -> list[Line]:
    spent = [*(row.totals for row in report.rows), report.total]
    keys = [_project(row.key) if by == "project" else row.key for row in report.rows]
    heading = {"daily": "day", "weekly": "week of", "monthly": "month"}.get(by, by)
    columns = [
        Column(heading, [*keys, "total"], least=24),
        Column("calls", [f"{each.calls:,}" for each in spent], right=True, drop=1),
        Column("input", [tokens(each.input) for each in spent], right=True, drop=3),
        Column("output", [tokens(each.output) for each in spent], right=True, drop=2),
        Column("cache read", [tokens(each.cache_read) for each in spent], right=True, drop=4),
        Column("cache write", [tokens(each.cache_write) for each in spent], right=True, drop=5),
        Column("cost", [each.text for each in spent], "strong", True),
    ]
    return _table(columns, [row.totals.usd for row in report.rows], room, has_total=True)


def sessions_table(listing: Sessions, zone: tzinfo | None, room: int) -> list[Line]:
    chats = [(each.session, each) for each in listing.sessions if each.session]
    times = [
        f"{datetime.fromtimestamp(chat.updated / 1000, zone):%Y-%m-%d %H:%M}" if chat.updated else DASH
        for chat, _ in chats
    ]
    columns = [
        Column("last active", times, "muted", drop=2),
        Column("id", [clean(chat.id[-8:]) for chat, _ in chats], "muted", drop=1),
        Column("agent", [chat.agent for chat, _ in chats], drop=3),
        Column("project", [clean(os.path.basename(chat.cwd or DASH)) for chat, _ in chats], least=10, drop=4),
        Column("title", ["(gone)" if chat.gone else chat.title or DASH for chat, _ in chats], least=16),
        Column("subagents", [str(each.subagents) for _, each in chats], right=True, drop=5),
        Column("direct", [each.direct.text for _, each in chats], right=True, drop=6),
        Column("inclusive", [each.inclusive.text for _, each in chats], "strong", right=True),
    ]
    return _table(columns, [each.inclusive.usd for _, each in chats], room, has_total=False)


TOTALS_HEADINGS = ("calls", "input", "output", "cacheRead", "cacheWrite", "unpricedCalls", "usd", "label")


def totals_cells(spent: Totals) -> tuple[object, ...]:
    counts = spent.calls, spent.input, spent.output, spent.cache_read, spent.cache_write, spent.unpriced_calls
    return *(None if spent.label == "absent" else count for count in counts), spent.usd, spent.label


def _cell(value: object) -> object:
    if type(value) is float:
        return f"{value:.12f}".rstrip("0").rstrip(".")
    if type(value) is not str:
        return value
    text = clean(value)
    # A spreadsheet runs a cell that begins like this as a formula; an apostrophe makes it text.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(file: TextIO, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    import csv

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(headings)
    writer.writerows(map(_cell, row) for row in rows)

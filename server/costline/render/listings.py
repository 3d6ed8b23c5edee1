"""Reports and lists of chats, as tables that fit a terminal."""

import ntpath
import os
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo

from msgspec.structs import replace

from costline.protocol.chat import Session, Summary
from costline.protocol.frame import Line
from costline.protocol.listings import Sessions
from costline.protocol.report import Report, ReportRow
from costline.protocol.totals import Totals
from costline.render.terminal.table import Bar, Column, Row, Table
from costline.render.text import DASH, SHORT_ID_LENGTH, clean, token_counts

_COST_BARS = Column(stretches=True, least_width=6, greatest_width=28)

_TOTALS_COLUMNS = (
    Column(heading="calls", align="right", drop_rank=1),
    Column(heading="input", align="right", drop_rank=3),
    Column(heading="output", align="right", drop_rank=2),
    Column(heading="cache read", align="right", drop_rank=4),
    Column(heading="cache write", align="right", drop_rank=5),
    Column(heading="cost", align="right", style="strong"),
)

_CHAT_COLUMNS = (
    Column(heading="last active", style="muted", drop_rank=2),
    Column(heading="id", style="muted", drop_rank=1),
    Column(heading="agent", drop_rank=3),
    Column(heading="project", least_width=10, holds_names=True, drop_rank=4),
    Column(heading="title", least_width=24),
    Column(heading="subagents", align="right", drop_rank=5),
    Column(heading="direct", align="right", drop_rank=6),
    Column(heading="inclusive", align="right", style="strong"),
)


def _highest_cost(totals: Iterable[Totals]) -> float:
    return max((each.usd or 0 for each in totals), default=0)


def _cost_bar(totals: Totals, highest_cost: float) -> Bar:
    return Bar(totals.usd / highest_cost if totals.usd else 0, "accent")


def _totals_cells(totals: Totals) -> list[str]:
    counts = token_counts(totals.input, totals.output, totals.cache_read, totals.cache_write)
    return [f"{totals.calls:,}", *counts, totals.text]


def project_path(cwd: str) -> str:
    """A folder, with the home folder written as a tilde."""
    home = os.path.join(os.path.expanduser("~"), "")
    if cwd.startswith(home):
        return clean(f"~{os.sep}{cwd.removeprefix(home)}")
    return clean(cwd)


def _row_name(row: ReportRow) -> str:
    """Its last key. The others are in the subtotals above it."""
    dimension, key = list(row.keys.items())[-1]
    if key is None:
        return "unknown"
    if dimension == "chat":
        return f"{key[-SHORT_ID_LENGTH:]} {row.title or ''}".rstrip()
    return project_path(key) if dimension in ("project", "folder") else key


def _with_subtotals(report: Report) -> Iterator[ReportRow]:
    """Each subtotal just before the first of its rows."""
    waiting = {tuple(subtotal.keys.values()): subtotal for subtotal in report.subtotals}
    for row in report.rows:
        keys = tuple(row.keys.values())
        for length in range(1, len(keys)):
            if subtotal := waiting.pop(keys[:length], None):
                yield subtotal
        yield row


def report_table(report: Report, room: int) -> list[Line]:
    highest_cost = _highest_cost(row.totals for row in report.rows)
    rows = []
    for row in _with_subtotals(report):
        is_subtotal = len(row.keys) < len(report.by)
        cells = [_row_name(row), *_totals_cells(row.totals), "" if is_subtotal else _cost_bar(row.totals, highest_cost)]
        rows.append(Row(cells, kind="subtotal" if is_subtotal else "item", lead="  " * (len(row.keys) - 1)))
    rows.append(Row(["total", *_totals_cells(report.total), ""], kind="total"))
    heading = ", ".join("week of" if name == "week" else name for name in report.by)
    names = Column(heading=heading, least_width=24, holds_names=True)
    return Table([names, *_TOTALS_COLUMNS, _COST_BARS], rows, room).lines()


def _chat_cells(session: Session, summary: Summary, zone: tzinfo | None) -> list[str]:
    last_active = DASH
    if session.updated:
        last_active = f"{datetime.fromtimestamp(session.updated / 1000, zone):%Y-%m-%d %H:%M}"
    return [
        last_active,
        clean(session.id[-SHORT_ID_LENGTH:]),
        session.agent,
        # This one splits at either kind of slash.
        clean(ntpath.basename(session.repository or "") or DASH),
        "(gone)" if session.gone else session.title or DASH,
        str(summary.subagents),
        summary.direct.text,
        summary.inclusive.text,
    ]


def sessions_table(listing: Sessions, zone: tzinfo | None, room: int) -> list[Line]:
    highest_cost = _highest_cost(summary.inclusive for summary in listing.sessions)
    rows = [
        Row([*_chat_cells(summary.session, summary, zone), _cost_bar(summary.inclusive, highest_cost)])
        for summary in listing.sessions
        if summary.session
    ]
    return Table([*_CHAT_COLUMNS, replace(_COST_BARS, drop_rank=7)], rows, room).lines()

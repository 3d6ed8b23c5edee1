"""The overview: the periods' totals and the limits, above a row for each of today's chats."""

from pathlib import PureWindowsPath
from zlib import crc32

from costline.protocol.chat import Budget, Level, Session
from costline.protocol.frame import Frame, Line, Span, Style
from costline.protocol.overview import AccountWindow, ActiveChat, Overview
from costline.protocol.totals import Totals
from costline.render.terminal.cells import (
    bar,
    clip,
    flowed,
    joined,
    line_width,
    pad,
    spread,
    styled,
    trimmed,
    width,
    wrap,
)
from costline.render.terminal.describe import clock
from costline.render.terminal.keys import first_shown, help_line, move_row
from costline.render.terminal.screen import Screen
from costline.render.terminal.table import Bar, Column, Row, Table
from costline.render.text import DASH, clean, counted, money, percent, tokens

NO_CHATS = "No chat has been active today. Each shows here as soon as it is prompted."
_WORKING, _IDLE = "● ", "· "
_BAR_CELLS = 10
_BARS_FROM_WIDTH = 76
_LEAST_TITLE_WIDTH = 22
_LEAST_PLACE_WIDTH = 16
_HELP_FROM_HEIGHT = 8
_CAP_NAMES = {"day": "daily cap", "week": "weekly cap", "month": "monthly cap"}
_UNENFORCED_MARK = "!"


def overview_frame(overview: Overview, screen: Screen) -> Frame:
    """The cursor stands for a chat and not for a row, so it stays with its chat when the order changes."""
    cells, chats = screen.width, in_display_order(overview.chats)
    has_help = screen.height >= _HELP_FROM_HEIGHT
    # The chats get at least half of the height, if they can use it.
    for_chats = min(len(chats) + 1, screen.height // 2) + has_help
    head = _head(overview, cells)[: max(screen.height - for_chats - 1, 1)]
    if len(head) + for_chats < screen.height:
        head.append([])
    if not chats:
        return Frame(head + styled(wrap(NO_CHATS, cells), "muted"))

    room = max(screen.height - len(head) - 1 - has_help, 1)
    cursors = [_cursor_of(chat) for chat in chats]
    before = cursors.index(screen.cursor) if screen.cursor in cursors else 0
    selected = move_row(before, screen.key, count=len(chats), page=room)
    first = first_shown(selected, room, len(chats))
    table = _ChatTable(chats, cells)
    body = [table.line(index, selected=index == selected) for index in range(first, min(first + room, len(chats)))]
    if has_help:
        body += [[] for _ in range(room - len(body))]
        counter = [Span(f"{selected + 1}/{len(chats)}", "muted")] if len(chats) > room else []
        keys = help_line({"↑↓": "chat", "enter": "open", "q": "close"}, cells - line_width(counter) - 2)
        body.append(spread(keys, counter, cells))
    opened = chats[selected].target if screen.key == "enter" else None
    return Frame([*head, table.heading(), *body], cursors[selected], open=opened)


def overview_report(overview: Overview, cells: int) -> list[Line]:
    """All of it, with no cursor."""
    chats = in_display_order(overview.chats)
    if not chats:
        return [*_head(overview, cells), [], *styled(wrap(NO_CHATS, cells), "muted")]
    table = _ChatTable(chats, cells)
    rows = [table.line(index, selected=False) for index in range(len(chats))]
    return [trimmed(clip(line, cells)) for line in (*_head(overview, cells), [], table.heading(), *rows)]


def in_display_order(chats: list[ActiveChat]) -> list[ActiveChat]:
    """Those at work come first, the most expensive on top: by time, they would change places with every call."""
    working = sorted(
        (chat for chat in chats if chat.working), key=lambda chat: (-(chat.today.usd or 0), _cursor_of(chat))
    )
    return working + [chat for chat in chats if not chat.working]


def _session(chat: ActiveChat) -> Session:
    assert chat.session
    return chat.session


def _cursor_of(chat: ActiveChat) -> int:
    session = _session(chat)
    return crc32(f"{session.agent} {session.id}".encode(errors="replace")) >> 1


def _style(level: Level, usual: Style = "text") -> Style:
    return usual if level == "ok" else level


def _head(overview: Overview, cells: int) -> list[Line]:
    """The most important lines come first, since a short frame has room only for those."""
    periods = {"Today": overview.today, "Week": overview.week, "Month": overview.month}
    parts = [_period(name, spent) for name, spent in periods.items()]
    now = _spending_now(overview.chats)
    left = joined(parts, cells)
    fits_on_one_line = line_width(left) + 2 + line_width(now) <= cells
    lines = [spread(left, now, cells)] if fits_on_one_line else flowed([*parts, now], cells)

    names = [_CAP_NAMES[budget.scope] for budget in overview.budgets] + [window.agent for window in overview.windows]
    name_cells = max(map(width, names), default=0)
    lines += [_cap_line(budget, name_cells, cells) for budget in overview.budgets]
    lines += [_window_line(window, name_cells, cells) for window in overview.windows]
    caps = [*overview.budgets, *(chat.budget for chat in overview.chats if chat.budget)]
    reasons = list(dict.fromkeys(budget.unenforced for budget in caps if budget.unenforced))
    for reason in reasons:
        # That of a period's cap names every agent, and so includes that of a chat's.
        if not any(reason != other and reason in other for other in reasons):
            lines += styled(wrap(f"{_UNENFORCED_MARK} {reason}", cells), "warning")
    for note in overview.notes:
        lines += styled(wrap(note, cells), "warning")
    return lines


def _period(name: str, spent: Totals) -> Line:
    return [Span(f"{name} ", "muted"), Span(spent.text, "strong")]


def _spending_now(chats: list[ActiveChat]) -> Line:
    working = [chat for chat in chats if chat.working]
    if not working:
        return [Span("all idle", "muted")]
    line = [Span(_WORKING, "ok"), Span(f"{len(working)} working")]
    rates = [chat.usd_per_hour for chat in working if chat.usd_per_hour is not None]
    if rates:
        labels = {chat.today.label for chat in working} - {"absent"}
        is_floor = not labels <= {"reported", "estimate"}
        if labels & {"estimate", "estimatedFloor"}:
            amount = money(sum(rates), "estimatedFloor" if is_floor else "estimate")
        else:
            amount = money(sum(rates), "floor" if is_floor else "reported")
        line += [Span(" at ", "muted"), Span(f"{amount}/h", "strong")]
    return line


def _gauge(name: str, share: float | None, level: Level, name_cells: int, cells: int) -> Line:
    line = [Span(pad(name, name_cells) + "  ", "muted")]
    if cells >= _BARS_FROM_WIDTH:
        drawn = bar((share or 0) / 100, _BAR_CELLS).rstrip()
        line += [Span(drawn, _style(level, "accent")), Span("─" * (_BAR_CELLS - len(drawn)) + " ", "faint")]
    return line


def _cap_line(budget: Budget, name_cells: int, cells: int) -> Line:
    line = _gauge(_CAP_NAMES[budget.scope], budget.percent, budget.level, name_cells, cells)
    amounts = budget.text.partition(" ")[2].replace("/", " of ")
    reached = ", reached" if budget.level == "error" else ""
    line.append(Span(amounts + reached, _style(budget.level)))
    return [*line, Span(", not enforced", "warning")] if budget.unenforced else line


def _window_line(window: AccountWindow, name_cells: int, cells: int) -> Line:
    line = _gauge(window.agent, window.percent, window.level, name_cells, cells)
    return [*line, Span(window.outlook, "warning" if window.full_at and window.level == "ok" else _style(window.level))]


class _ChatTable:
    """Columns are dropped as the room shrinks. What a chat is, and what it has cost, always stays."""

    def __init__(self, chats: list[ActiveChat], cells: int) -> None:
        self._chats = chats
        has_older_spend = any(chat.today.text != chat.inclusive.text for chat in chats)
        columns = {
            "title": Column(heading="  " + counted(len(chats), "chat"), least_width=_LEAST_TITLE_WIDTH),
            "agent": Column(heading="agent", style="muted", drop_rank=3),
            "place": Column(
                heading="repository", style="muted", least_width=_LEAST_PLACE_WIDTH, holds_names=True, drop_rank=2
            ),
            "model": Column(heading="model", style="muted", drop_rank=8),
            "subagents": Column(heading="sub", style="muted", align="right", drop_rank=7),
            "context": Column(heading="ctx", align="right", drop_rank=4),
            "cap": Column(heading="cap", align="right", drop_rank=1),
            "today": Column(heading="today", align="right", drop_rank=6),
            "cost": Column(heading="cost", style="strong", align="right"),
            "state": Column(heading="now", align="right"),
            "share": Column(heading="share of today", stretches=True, least_width=14, greatest_width=40, drop_rank=9),
        }
        if not has_older_spend:
            del columns["today"]
        if not any(chat.budget for chat in chats):
            del columns["cap"]
        spent_today = sum(chat.today.usd or 0 for chat in chats)
        self._rows = []
        for chat in chats:
            cells_by_column = cells_of(chat, spent_today)
            self._rows.append(
                Row([cells_by_column[name] for name in columns], lead=_WORKING if chat.working else _IDLE)
            )
        self._table = Table(list(columns.values()), self._rows, cells)

    def heading(self) -> Line:
        return self._table.heading()

    def line(self, index: int, selected: bool) -> Line:
        line = self._table.line(self._rows[index], selected=selected)
        if self._chats[index].working and not selected:
            line[0].style = "ok"  # The lead.
        return line


def cells_of(chat: ActiveChat, spent_today: float) -> dict[str, str | Span | Bar]:
    session = _session(chat)
    if chat.working:
        state = Span(chat.rate or "working", "accent")
    else:
        state = Span("gone" if session.gone else f"idle {clock(session.updated, '%H:%M')}", "muted")
    return {
        "title": clean(session.title or session.id),
        "agent": session.agent,
        "place": _place(session),
        "model": (chat.model or DASH).removeprefix("claude-"),
        "subagents": f"{chat.subagents:,}" if chat.subagents else "",
        "context": _context(chat),
        "cap": _own_cap(chat.budget),
        "today": chat.today.text,
        "cost": chat.inclusive.text,
        "state": state,
        "share": Bar((chat.today.usd or 0) / (spent_today or 1), "accent" if chat.working else "muted"),
    }


def _place(session: Session) -> str:
    # The chat may come from another system, so either kind of slash ends a folder.
    name = clean(PureWindowsPath(session.repository).name or session.repository) if session.repository else DASH
    return f"{name}:{clean(session.branch)}" if session.branch else name


def _context(chat: ActiveChat) -> Span:
    if chat.context is None:
        return Span(DASH, "muted")
    share = chat.context.percent
    if share is None:
        return Span(tokens(chat.context.tokens))
    return Span(percent(share), "error" if share >= 95 else "warning" if share >= 80 else "text")


def _own_cap(budget: Budget | None) -> Span:
    if budget is None:
        return Span("")
    amount = budget.text.rpartition("/")[2].removesuffix(".00")
    if budget.unenforced:
        return Span(_UNENFORCED_MARK + amount, _style(budget.level, "warning"))
    return Span(amount, _style(budget.level))

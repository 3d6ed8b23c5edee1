"""The page of what all chats are spending now, for an editor's panel."""

from costline.protocol.frame import Span
from costline.protocol.overview import ActiveChat, Overview
from costline.protocol.totals import Totals
from costline.render.alerts import other_limits
from costline.render.page.document import View, document
from costline.render.page.parts import LinkedRow, cap_alerts, figure_cards, header, sentence_list, tables, tells_host
from costline.render.terminal.overview import NO_CHATS, cells_of, in_display_order
from costline.render.terminal.sections import Figure, Section
from costline.render.text import SEPARATOR, counted, percent

_TITLE = "All chats"


def overview_page(overview: Overview, nonce: str | None) -> str:
    periods = {"today": overview.today, "week": overview.week, "month": overview.month}
    names = {"today": "Today", "week": "This week", "month": "This month"}
    cards = [Figure(names[period], spent.text, counted(spent.calls, "call")) for period, spent in periods.items()]
    working = sum(chat.working for chat in overview.chats)
    cards.append(Figure("Working now", f"{working:,}", f"of {counted(len(overview.chats), 'chat')} today"))
    reports = "".join(
        f"<button {tells_host('costline.report', period=period)}>{name}</button>" for period, name in names.items()
    )
    limits = other_limits(overview.budgets) + [f"{window.agent}: {window.outlook}" for window in overview.windows]
    chats = Section(
        title="Today's chats",
        detail_headings=["now", "ctx", "in all"],
        value_heading="today",
        rows=[_row(chat, overview.today) for chat in in_display_order(overview.chats)],
    )
    parts = (
        cap_alerts(overview.budgets),
        header(_TITLE, totals=[], facts=[]),
        figure_cards(cards),
        f'<div class="controls"><div><span class="muted">Reports</span>{reports}</div></div>',
        sentence_list(limits, "limits"),
        sentence_list(overview.notes, "notes"),
        tables([chats]) if chats.rows else f"<section><p>{NO_CHATS}</p></section>",
    )
    return document(_TITLE, [View("overview", "\n".join(parts))], is_live=True, nonce=nonce)


def _row(chat: ActiveChat, today: Totals) -> LinkedRow:
    cells = cells_of(chat, today.usd or 0)
    texts = {name: cell.text if isinstance(cell, Span) else str(cell) for name, cell in cells.items()}
    about = [texts["title"], texts["agent"], texts["place"]]
    if chat.budget:
        about += [chat.budget.text, "not enforced"] if chat.budget.unenforced else [chat.budget.text]
    fraction = chat.today.usd / today.usd if chat.today.usd is not None and today.usd else None
    return LinkedRow(
        lead="● " if chat.working else "· ",
        name=SEPARATOR.join(about),
        details=[texts["state"], texts["context"], texts["cost"]],
        fraction=fraction,
        style=chat.budget.level if chat.budget and chat.budget.level != "ok" else None,
        share=percent(None if fraction is None else 100 * fraction),
        value=chat.today.text,
        cost=(chat.today.usd, chat.today.label),
        destination=tells_host("costline.open", target=chat.target),
    )

"""The overview: what all chats have spent in the current periods, and which are spending now."""

import time

from msgspec.structs import asdict

from costline.chats.active_chats import ActiveChats
from costline.chats.chat import Chat
from costline.chats.tree import Tree
from costline.limits import agent_reports
from costline.limits.caps import Cap, caps
from costline.limits.enforcement import agents_in_use, why_unenforced
from costline.limits.period_spend import PeriodName, PeriodSpend, Span, current_span, spend_within
from costline.model.agent_name import AgentName
from costline.model.facts import PlanReading
from costline.model.spend import Spend, total
from costline.protocol.chat import Target
from costline.protocol.overview import AccountWindow, ActiveChat, Overview
from costline.queries.activity import hourly_rate, is_working
from costline.queries.context import SessionContext, save_chat
from costline.queries.limits import budget_of, budgets
from costline.queries.plan_windows import plan_window
from costline.queries.status import context_fullness
from costline.queries.summary import summary
from costline.queries.totals import totals
from costline.render.text import clean, money
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_PERIODS: tuple[PeriodName, ...] = ("day", "week", "month")
_MINUTE = 60_000

Spans = dict[PeriodName, Span]


class _ChatFigures:
    """One chat's part of the overview. It is worked out again only when the chat has changed."""

    def __init__(self, services: Services, chat: Chat, tree: Tree) -> None:
        self.tree = tree
        self.spent: dict[PeriodName, Spend] = {}
        self._chat = chat
        self._context = SessionContext(services, chat, subagent=tree.root.id, has_period_caps=False)
        self._basis: object = None
        self._row: ActiveChat | None = None

    def update(self, spans: Spans, shared_changes: int) -> Job[None]:
        basis = self._chat.version, spans, shared_changes
        if basis != self._basis:
            yield from self._context.update()
            buckets = self.tree.buckets(self.tree.nodes)
            self.spent = {period: spend_within(span, buckets) for period, span in spans.items()}
            self._basis, self._row = basis, None
            yield None

    def has_stopped_working(self, now: int) -> bool:
        return self._row is not None and self._row.working and not is_working(self.tree, self.tree.root, now)

    def row(self, now: int) -> ActiveChat:
        if self._row is None or self.has_stopped_working(now):
            self._row = self._make_row(now)
        return self._row

    def _make_row(self, now: int) -> ActiveChat:
        tree, root, reply = self.tree, self.tree.root, self._context.last_reply()
        head = summary(tree, root, self._context.title(root))
        assert head.session
        working = is_working(tree, root, now)
        rate = hourly_rate(tree, root, now) if working else None
        return ActiveChat(
            **asdict(head),
            today=totals(self.spent["day"]),
            working=working,
            usd_per_hour=rate.usd_per_hour if rate else None,
            rate=f"{money(rate.usd_per_hour, rate.label)}/h" if rate else None,
            model=clean(reply.model) if reply else None,
            context=context_fullness(self._context),
            budget=next(iter(budgets(self._context)), None),
            target=Target(session_id=root.id) if root.gone else Target(file=head.session.file),
        )


class OverviewContext:
    """`update` and `save` are the only methods that touch the disk. Tell `active` of changes to the agents' files.

    Today's chats are counted from memory and all others from the ledger, so the totals are those of a report, and a
    new call is in them before it is saved.
    """

    def __init__(self, services: Services) -> None:
        self.active = ActiveChats(services)
        self._services = services
        self._period_spend = PeriodSpend(services)
        self._figures: dict[Chat, _ChatFigures] = {}
        self._spans: Spans = {}
        self._of_other_chats: dict[Span, Spend] = {}
        self._others_basis: object = None
        self._ledger_changes = self._shared_changes = 0  # How often it was told of each.
        self._limits_basis: object = None
        self._caps: list[Cap] = []
        self._unenforced: str | None = None
        self._plan_readings: list[tuple[AgentName, PlanReading]] = []
        self._overview_made_at = 0

    def look_again(self) -> None:
        """Anything at all may have changed."""
        self.active.look_again()
        self.notice_ledger_change()
        self.notice_shared_change()

    def notice_ledger_change(self) -> None:
        self.active.notice_ledger_change()
        self._ledger_changes += 1

    def notice_shared_change(self) -> None:
        """A cap, a plan window or a context window may have changed."""
        self._shared_changes += 1

    def update(self) -> Job[None]:
        spans = {period: current_span(period) for period in _PERIODS}
        ledger_changes, shared_changes = self._ledger_changes, self._shared_changes
        yield from self.active.update(*spans["day"])

        figures = {}
        for chat in self.active.chats:
            if chat.tree:
                known = self._figures.get(chat)
                is_same = known is not None and known.tree is chat.tree
                figures[chat] = known if known and is_same else _ChatFigures(self._services, chat, chat.tree)
                yield from figures[chat].update(spans, shared_changes)
        trees = [each.tree for each in figures.values()]

        others_basis = ledger_changes, spans, {(tree.agent.name, tree.root.id) for tree in trees}
        if others_basis != self._others_basis:
            self._of_other_chats = yield from self._period_spend.of_others(list(spans.values()), trees)
        self._figures, self._spans, self._others_basis = figures, spans, others_basis

        # A chat's own plan readings are shared when it is saved, which is then a change of both kinds.
        limits_basis = shared_changes, others_basis
        if limits_basis != self._limits_basis:
            self._load_limits(trees)
            self._limits_basis = limits_basis

    def unsaved_chats(self) -> list[Chat]:
        return [chat for chat in self.active.chats if chat.is_unsaved]

    def save(self) -> Job[None]:
        for chat in self.unsaved_chats():
            yield from save_chat(chat)

    def is_outdated_by_time(self) -> bool:
        """Whether the last overview would now differ although nothing has been written."""
        now = int(time.time() * 1000)
        if not self._spans or now >= self._spans["day"].end:
            return True
        if self._plan_readings and now // _MINUTE != self._overview_made_at // _MINUTE:
            return True
        return any(figures.has_stopped_working(now) for figures in self._figures.values())

    def overview(self) -> Overview:
        """As of the last update, of which there must have been one."""
        now = self._overview_made_at = int(time.time() * 1000)
        spent = {
            period: total([self._of_other_chats[span], *(each.spent[period] for each in self._figures.values())])
            for period, span in self._spans.items()
        }
        rows = [figures.row(now) for figures in self._figures.values()]
        windows = [
            AccountWindow(**asdict(plan_window(reading, now)), agent=agent) for agent, reading in self._plan_readings
        ]
        return Overview(
            today=totals(spent["day"]),
            week=totals(spent["week"]),
            month=totals(spent["month"]),
            budgets=[budget_of(cap, spent[cap.scope], self._unenforced) for cap in self._caps if cap.scope != "chat"],
            windows=[window for window in windows if window.percent is not None],
            chats=sorted(rows, key=_recency, reverse=True),
            notes=[clean(problem) for problem in self._services.problems],
        )

    def _load_limits(self, trees: list[Tree]) -> None:
        self._caps = caps(self._services, chat_names=[], cwd=None)
        reasons = why_unenforced(agents_in_use(self._services), cwd=None) if self._caps else []
        self._unenforced = clean(" ".join(reasons)) or None
        self._plan_readings = agent_reports.readings_of_all_accounts(self._services, trees)


def _recency(row: ActiveChat) -> tuple[int, str]:
    return (row.session.updated or 0, row.session.id) if row.session else (0, "")

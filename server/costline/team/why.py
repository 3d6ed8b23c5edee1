"""`why` for the whole team. Each machine has worked out what its calls paid for, so the database only has to add."""

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from costline.ledger.sums import ChatSpend
from costline.model.rows import Call
from costline.model.spend import Spend
from costline.protocol.chat import ChatCost, Session
from costline.protocol.listings import Why, WhyParams
from costline.queries.call_costs import KindCosts
from costline.queries.causes import CauseTally, MissTally, causes
from costline.queries.listings import by_cost
from costline.queries.period import Period
from costline.queries.totals import totals
from costline.queries.why import OtherModel, earlier_periods, usual_period, with_words
from costline.render.terminal.why import LARGE_CONTEXT
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.team.database import connected, snapshot
from costline.team.selection import TeamSelection

_IS_LARGE = f"calls <= 1 AND input + cache_read + cache_write > {LARGE_CONTEXT}"
_KIND_COSTS = [f"sum({name})" for name in ("input_cost", "output_cost", "cache_read_cost", "cache_write_cost", "fees")]
_MISSES = ["count(*)", "coalesce(sum(miss_tokens), 0)", "coalesce(sum(miss_cost), 0)", "count(*) - count(miss_cost)"]


class _Chat(Struct):
    row: ChatSpend  # Any one of its rows.
    direct: Spend = field(default_factory=Spend)
    inclusive: Spend = field(default_factory=Spend)
    last_call: int = 0
    people: set[str] = set()

    def summary(self) -> ChatCost:
        """Its title was never sent, so it is named by who ran it and where."""
        row, title = self.row, ", ".join(sorted(self.people))
        session = Session(
            agent=row.agent,
            id=row.id,
            file="",
            cwd=None,
            title=clean(f"{title} in {row.cwd}" if row.cwd else title),
            updated=self.last_call or None,
            gone=False,
        )
        return ChatCost(session, totals(self.direct), totals(self.inclusive))


def team_why(services: Services, params: WhyParams) -> Job[Why]:
    other_model = None if params.as_model is None else OtherModel(services.table, params.as_model)
    with connected(services.config.team) as connection, snapshot(connection):
        selection = TeamSelection(services, connection, params)
        period = selection.period
        tally, by_subagents, chats = _tally(selection)
        yield None
        if earlier := earlier_periods(period):
            selection.load(["day"], Period(earlier[-1].first, earlier[0].last, period.zone))
        if other_model:
            _count_every_call(selection, other_model)
    overall = selection.overall(chat.inclusive for chat in chats)
    summaries = [chat.summary() for chat in chats if chat.inclusive.label != "absent"]
    found = Why(
        **asdict(causes(tally, total=overall, by_subagents=by_subagents)),
        since=period.first.isoformat() if period.first else None,
        until=period.last.isoformat() if period.last else None,
        chats=sorted(summaries, key=by_cost, reverse=True),
        prompts=[],
        usual=usual_period(selection, earlier),
        what_if=other_model.result(overall) if other_model else None,
        notes=selection.notes(overall),
        machines=selection.machines,
    )
    return with_words(found)


def _tally(selection: TeamSelection) -> tuple[CauseTally, Spend, list[_Chat]]:
    """Also returns what subagents spent, and each chat."""
    tally, by_subagents = CauseTally(), Spend()
    chats: dict[tuple[str, str], _Chat] = {}
    rows = selection.sums(
        ["chat", "person", "project"],
        selection.period,
        also_by=["by_subagent", _IS_LARGE, "miss_cause"],
        also=[*_KIND_COSTS, *_MISSES],
    )
    for row, (by_subagent, is_large, miss_cause, *sums) in rows:
        [spend], figures = row.buckets, list(map(int, sums))
        tally.kinds.add(KindCosts(*figures[: len(_KIND_COSTS)]))
        if miss_cause:
            tally.misses.setdefault(miss_cause, MissTally()).add(MissTally(*figures[len(_KIND_COSTS) :]))
        if is_large:
            # What a session failed to record is no part of these calls.
            tally.large_contexts.add(replace(spend, gaps=0))
        chat = chats.setdefault((row.agent, row.id), _Chat(row))
        chat.inclusive.add(spend)
        (by_subagents if by_subagent else chat.direct).add(spend)
        chat.last_call = max(chat.last_call, spend.last)
        chat.people.add(selection.origin_of(row).person)
    return tally, by_subagents, list(chats.values())


def _count_every_call(selection: TeamSelection, other_model: OtherModel) -> None:
    """A call's price depends on its length and its time, so sums cannot be priced."""
    rows = selection.sums((), selection.period, also_by=["id"], also=["sum(cache_write_1h)", "sum(searches)"])
    for row, (_, cache_write_1h, searches) in rows:
        [spend] = row.buckets
        call = Call(
            key="",
            time=spend.first,
            model=spend.model,
            input=spend.input,
            output=spend.output,
            cache_read=spend.cache_read,
            cache_write=spend.cache_write,
            cache_write_1h=int(cache_write_1h),
            partial=bool(spend.unfinished),
            count=spend.calls,
            searches=int(searches),
        )
        if spend.label != "absent":
            other_model.count_calls([call])

"""Where the money of a period, or of one chat, went."""

import heapq
import math
import time
from collections.abc import Iterable
from datetime import date, timedelta

from msgspec.structs import asdict, replace

from costline.chats.previews import Previews
from costline.chats.tree import Tree
from costline.model.errors import UserError
from costline.model.rows import Call
from costline.model.spend import Spend, spend_of, total
from costline.model.tree import Node
from costline.pricing.table import PriceTable
from costline.protocol.chat import Breakdown, ChatCost
from costline.protocol.listings import ChatPrompt, UsualPeriod, WhatIf, Why, WhyParams
from costline.protocol.report import ScopeParams
from costline.queries.call_costs import KindCosts, split
from costline.queries.causes import CallFilter, CauseTally, causes, cost_parts, histories_of
from costline.queries.context import SessionContext
from costline.queries.listings import add_title, by_cost, covered_summary
from costline.queries.period import Period
from costline.queries.prices import model_meant
from costline.queries.prompts import PromptSpend, most_expensive_prompts
from costline.queries.selection import Selection, period_of, select, select_for_trees
from costline.queries.totals import totals
from costline.render.terminal.plain import why_report
from costline.render.terminal.printing import as_text
from costline.render.terminal.why import leading_causes
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_MOST_PROMPTS = 10
_WEEKS_COMPARED = 4
_LEAST_COMPARED = 2  # One earlier period shows no habit.


class OtherModel:
    """Prices calls as if one model had made them, at its standard rates of their day, or else of today."""

    def __init__(self, table: PriceTable, typed: str) -> None:
        self._table, self._model = table, model_meant(table, typed).model
        self._now = int(time.time() * 1000)
        self._spend, self._kinds = Spend(), KindCosts()

    def count(self, tree: Tree, nodes: list[Node], is_covered: CallFilter | None = None) -> None:
        own = [step.call for history in histories_of(tree, nodes) for step in history.steps if not step.call.inherited]
        self.count_calls(filter(is_covered, own))

    def count_calls(self, actual: Iterable[Call]) -> None:
        calls = [self._moved(call) for call in actual]
        self._spend.add(spend_of(calls, map(self._table.price, calls)))
        for call in calls:
            if costs := split(call, self._table):
                self._kinds.add(costs)

    def _moved(self, call: Call) -> Call:
        moved = replace(call, model=self._model, picodollars=None, recorded_costs=None, tier=None)
        moved.provider, moved.platform, moved.region, moved.regional = None, None, None, False
        if self._table.price(moved) is None:
            moved.time = self._now
        return moved

    def result(self, actual: Spend) -> WhatIf:
        spend = replace(self._spend, gaps=actual.gaps)
        return WhatIf(model=self._model, total=totals(spend), parts=cost_parts(self._kinds, spend))


def why(services: Services, params: WhyParams) -> Job[Why]:
    """For a scope."""
    other_model = None if params.as_model is None else OtherModel(services.table, params.as_model)
    earlier = earlier_periods(period_of(params))
    if earlier:
        selection = yield from select(services, params, also_since=earlier[-1].start, needs_detail=True)
    else:
        selection = yield from select_for_trees(services, params, needs_detail=True)
    is_covered = selection.has_call if selection.narrows_calls else None

    tally, spends, by_subagents = CauseTally(), [], Spend()
    chats: list[ChatCost] = []
    prompts: list[tuple[PromptSpend, Tree]] = []
    for tree in (yield from selection.trees()):
        spend = selection.spend(tree.buckets(tree.nodes))
        spends.append(spend)
        if spend.label == "absent":
            continue
        by_subagents.add(selection.spend(tree.buckets(tree.nodes[1:])))
        covered = covered_summary(tree, selection)
        chats.append(ChatCost(covered.session, covered.direct, covered.inclusive))
        add_title(chats[-1], tree)
        yield from tree.load_histories(tree.nodes)
        for history in histories_of(tree, tree.nodes):
            every_step = range(len(history.steps))
            tally.count(history, services.table, indexes=every_step, caches={}, is_covered=is_covered)
            yield None
        prompts += [(each, tree) for each in most_expensive_prompts(tree, tree.root, _MOST_PROMPTS, is_covered)[0]]
        if other_model:
            other_model.count(tree, tree.nodes, is_covered)
        tree.drop_histories()

    overall, period = selection.overall(spends), selection.period
    most_expensive = heapq.nlargest(_MOST_PROMPTS, prompts, key=lambda pair: pair[0].spend.picodollars)
    found = Why(
        **asdict(causes(tally, total=overall, by_subagents=by_subagents)),
        since=period.first.isoformat() if period.first else None,
        until=period.last.isoformat() if period.last else None,
        chats=sorted(chats, key=by_cost, reverse=True),
        prompts=[_chat_prompt(prompt, tree) for prompt, tree in most_expensive],
        usual=usual_period(selection, earlier),
        what_if=other_model.result(overall) if other_model else None,
        notes=selection.notes(overall),
    )
    return with_words(found)


def why_of_chat(context: SessionContext, breakdown: Breakdown, params: WhyParams) -> Why:
    """For a target, whose chat must be a detailed one."""
    if any(getattr(params, name) is not None for name in ScopeParams.__struct_fields__ if name != "timezone"):
        raise UserError("give either a target or a scope")
    tree, top, what_if = context.tree, context.node, None
    if params.as_model is not None:
        other_model = OtherModel(context.services.table, params.as_model)
        if tree and top:
            other_model.count(tree, tree.below(top))
        what_if = other_model.result(tree.figures()[top.id].inclusive if tree and top else Spend())
    session = breakdown.session
    found = Why(
        **asdict(breakdown.why),
        since=None,
        until=None,
        chats=[ChatCost(session, breakdown.direct, breakdown.inclusive)] if session else [],
        prompts=[ChatPrompt(**asdict(each), chat=session.id) for each in breakdown.prompts[:_MOST_PROMPTS] if session],
        usual=None,
        what_if=what_if,
        notes=breakdown.notes,
    )
    return with_words(found)


def with_words(found: Why) -> Why:
    found.lead = leading_causes(found, found.chats)
    found.text = as_text(why_report(found))
    return found


def _chat_prompt(found: PromptSpend, tree: Tree) -> ChatPrompt:
    text = None
    if found.prompt and found.stream:
        text = Previews().load_prompt(tree.tracked(found.stream), found.prompt.position)
    return ChatPrompt(**asdict(found.on_the_wire(text)), chat=clean(tree.root.id))


def earlier_periods(period: Period) -> list[Period]:
    """What a period is compared with, the latest first: each of the days before it, or the same days of other weeks."""
    if period.first is None:
        return []
    length = (min(period.last or period.today, period.today) - period.first).days + 1
    if length < 1:
        return []
    step = 1 if length == 1 else math.ceil(length / 7) * 7
    count = _WEEKS_COMPARED * 7 if length == 1 else _WEEKS_COMPARED
    ordinals = [period.first.toordinal() - step * number for number in range(1, count + 1)]
    firsts = [date.fromordinal(ordinal) for ordinal in ordinals if ordinal > 0]
    return [Period(first, first + timedelta(length - 1), period.zone) for first in firsts]


def usual_period(selection: Selection, earlier: list[Period]) -> UsualPeriod | None:
    """The median of those with any spend, so that days off do not make every working day look expensive."""
    buckets = [bucket for chat in selection.chats() for bucket in chat.buckets] if earlier else []
    spends = [total(selection.buckets(buckets, period)) for period in earlier]
    active = sorted((spend for spend in spends if spend.usd), key=lambda spend: spend.picodollars)
    if len(active) < _LEAST_COMPARED or not (earlier[0].first and earlier[0].last):
        return None
    days = (earlier[0].last - earlier[0].first).days + 1
    return UsualPeriod(totals=totals(active[(len(active) - 1) // 2]), days=days, compared=len(active))

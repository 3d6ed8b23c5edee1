"""Adds up why some calls cost what they did. A chat's cost pane and a period's `why` both count here."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from costline.chats.tree import Tree
from costline.model.cache_misses import Cache, Cause, misses_in
from costline.model.history import History
from costline.model.rows import Call
from costline.model.spend import PICO, Spend, spend_of
from costline.model.tree import Node
from costline.pricing.table import PriceTable
from costline.protocol.chat import CacheMisses, Causes, CostParts, MissesByCause
from costline.queries.call_costs import KindCosts, cost_of_miss, split
from costline.queries.totals import totals
from costline.render.terminal.why import LARGE_CONTEXT, leading_causes

_STILL_OPEN = 16  # Agents often revise the last few calls, so those are counted anew each time.

CallFilter = Callable[[Call], bool]


class MissTally(Struct, gc=False):
    calls: int = 0
    tokens: int = 0
    picodollars: int = 0
    unpriced: int = 0

    def add(self, other: "MissTally") -> None:
        self.calls += other.calls
        self.tokens += other.tokens
        self.picodollars += other.picodollars
        self.unpriced += other.unpriced

    @property
    def usd(self) -> float | None:
        return None if self.calls and self.unpriced == self.calls else self.picodollars / PICO


class CauseTally(Struct, gc=False):
    kinds: KindCosts = field(default_factory=KindCosts)
    large_contexts: Spend = field(default_factory=Spend)
    misses: dict[Cause, MissTally] = {}

    def add(self, other: "CauseTally") -> None:
        self.kinds.add(other.kinds)
        self.large_contexts.add(other.large_contexts)
        for cause, misses in other.misses.items():
            self.misses.setdefault(cause, MissTally()).add(misses)

    def count(
        self,
        history: History,
        table: PriceTable,
        *,
        indexes: range,
        caches: dict[int, Cache],
        is_covered: CallFilter | None = None,
    ) -> None:
        """Count some steps of a history. `caches` is as `misses_in` left it for the steps before them."""

        def counts(call: Call) -> bool:
            return not call.inherited and (is_covered is None or is_covered(call))

        large = []
        for step in history.steps[indexes.start : indexes.stop]:
            call = step.call
            if counts(call):
                if costs := split(call, table):
                    self.kinds.add(costs)
                # A record of several requests does not say how long each was.
                if call.count <= 1 and call.prompt_size > LARGE_CONTEXT:
                    large.append(step)
        self.large_contexts.add(spend_of([step.call for step in large], [step.cost for step in large]))
        for step, miss in misses_in(history, indexes, caches):
            if counts(step.call):
                extra = cost_of_miss(step.call, miss.lost_tokens, caches[step.after.step].last_reply, table)
                one = MissTally(calls=1, tokens=miss.lost_tokens, picodollars=extra or 0, unpriced=int(extra is None))
                self.misses.setdefault(miss.cause, MissTally()).add(one)


class _RunningTally:
    """Follows one history as it grows, at the cost of what has changed."""

    def __init__(self) -> None:
        self._settled, self._settled_steps = CauseTally(), 0
        self._caches: dict[int, Cache] = {}
        self._revisions_seen = 0
        self._latest: tuple[int, CauseTally] | None = None  # With the history's version.

    def of(self, history: History, table: PriceTable) -> CauseTally:
        if self._latest and self._latest[0] == history.version:
            return self._latest[1]
        if any(index < self._settled_steps for index in history.revised[self._revisions_seen :]):
            self._settled, self._settled_steps = CauseTally(), 0
        self._revisions_seen = len(history.revised)
        count, caches = len(history.steps), self._caches
        settled_steps = max(count - _STILL_OPEN, self._settled_steps)
        self._settled.count(history, table, indexes=range(self._settled_steps, settled_steps), caches=caches)
        self._settled_steps = settled_steps
        tally = CauseTally()
        tally.add(self._settled)
        tally.count(history, table, indexes=range(settled_steps, count), caches=caches)
        self._latest = history.version, tally
        return tally


# A history is made anew when its prices or its earlier rows change, and its tally goes with it.
_running_tallies: WeakKeyDictionary[History, _RunningTally] = WeakKeyDictionary()


def histories_of(tree: Tree, nodes: list[Node]) -> list[History]:
    """Those that are loaded."""
    return [history for node in nodes for stream in node.streams if (history := tree.history(stream))]


def running_tally(tree: Tree, nodes: list[Node]) -> CauseTally:
    """Of all the calls of some sessions, for a chat that is followed live."""
    tally = CauseTally()
    for history in histories_of(tree, nodes):
        if history not in _running_tallies:
            _running_tallies[history] = _RunningTally()
        tally.add(_running_tallies[history].of(history, tree.sessions.services.table))
    return tally


def cost_parts(kinds: KindCosts, total: Spend) -> CostParts:
    return CostParts(
        input=kinds.input / PICO,
        output=kinds.output / PICO,
        cache_read=kinds.cache_read / PICO,
        cache_write=kinds.cache_write / PICO,
        fees=kinds.fees / PICO,
        unsplit=(total.picodollars - kinds.sum) / PICO,
    )


def causes(tally: CauseTally, *, total: Spend, by_subagents: Spend) -> Causes:
    every_miss = MissTally()
    by_cause = []
    for cause, misses in sorted(tally.misses.items(), key=lambda item: (-item[1].picodollars, item[0])):
        every_miss.add(misses)
        by_cause.append(MissesByCause(cause, misses.calls, misses.usd, unpriced_calls=misses.unpriced))
    found = Causes(
        total=totals(total),
        parts=cost_parts(tally.kinds, total),
        cache_misses=CacheMisses(
            calls=every_miss.calls,
            extra_usd=None if total.usd is None else every_miss.usd,
            unpriced_calls=every_miss.unpriced,
            tokens=every_miss.tokens,
            causes=by_cause,
        ),
        large_contexts=totals(tally.large_contexts),
        by_subagents=totals(by_subagents),
        lead=[],
    )
    found.lead = leading_causes(found)
    return found

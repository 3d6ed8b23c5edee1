"""The calls of one branch, with running totals that make drawing independent of their number."""

from bisect import bisect_right
from copy import copy

from msgspec import Struct, field

from costline.model.spend import PICO, Spend
from costline.protocol.chat import Point
from costline.render.cut_lists import add_cost

# The tally is saved after every so many calls. When a call is revised, counting resumes from the last save before it.
_SAVE_EVERY = 32


class Tally(Struct, gc=False):
    """Totals and peaks of a branch up to some call."""

    calls: int = 0
    prompts: int = 0  # Runs of calls with one prompt number.
    peak_context: int = 0
    peak_percent: float = 0
    unknown_windows: int = 0  # Calls whose context window is not known.
    last_effort: str | None = None
    efforts: frozenset[str] = frozenset()
    effort_changes: int = 0
    new_input: int = 0
    output: int = 0
    peak_tokens: int = 0
    picodollars: int = 0
    reported: int = 0
    estimated: int = 0
    unpriced: int = 0
    floors: int = 0
    peak_usd: float = 0  # Of a call with its subagents.
    subagents: Spend = field(default_factory=Spend)  # The money alone. It is replaced, never changed: copies share it.
    tools: int = 0
    peak_tools: int = 0
    duration_ms: int | None = None
    shortest_ms: int = 0  # Of those above zero.
    longest_ms: int = 0
    compactions: int = 0
    cache_misses: int = 0
    inherited: int = 0

    def add(self, call: Point) -> None:
        self.calls += 1
        if call.context:
            self.peak_context = max(self.peak_context, call.context)
            self.peak_percent = max(self.peak_percent, context_percent(call) or 0)
            if not call.window:
                self.unknown_windows += 1
        if call.effort is not None and call.effort != self.last_effort:
            if self.last_effort is not None:
                self.effort_changes += 1
            self.last_effort = call.effort
            if call.effort not in self.efforts:
                self.efforts |= {call.effort}
        self.new_input += call.input + call.cache_write
        self.output += call.output
        self.peak_tokens = max(self.peak_tokens, new_tokens(call))
        self._add_cost(call)
        self._add_subagents(call)
        self.tools += call.tools
        self.peak_tools = max(self.peak_tools, call.tools)
        if call.duration_ms is not None:
            self.duration_ms = (self.duration_ms or 0) + call.duration_ms
            self.longest_ms = max(self.longest_ms, call.duration_ms)
            if call.duration_ms > 0:
                self.shortest_ms = min(self.shortest_ms or call.duration_ms, call.duration_ms)
        if call.compaction:
            self.compactions += 1
        if call.cache_miss:
            self.cache_misses += 1
        if call.inherited:
            self.inherited += 1

    def _add_cost(self, call: Point) -> None:
        if call.usd is None:
            if call.label == "unpriced":
                self.unpriced += 1
            return
        self.picodollars += round(call.usd * PICO)
        self.peak_usd = max(self.peak_usd, call.usd)
        if call.label in ("estimate", "estimatedFloor"):
            self.estimated += 1
        elif call.label in ("reported", "floor"):
            self.reported += 1
        if call.label in ("floor", "estimatedFloor"):
            self.floors += 1

    def _add_subagents(self, call: Point) -> None:
        usd, label = call.subagent_usd, call.subagent_label
        if label == "absent":
            return
        self.subagents = copy(self.subagents)
        add_cost(self.subagents, usd, label)
        self.peak_usd = max(self.peak_usd, (call.usd or 0) + (usd or 0))

    @property
    def spend(self) -> Spend:
        """The money alone, which is enough for its `usd` and `label`."""
        return Spend(
            picodollars=self.picodollars,
            reported=self.reported,
            estimated=self.estimated,
            unpriced=self.unpriced,
            gaps=self.floors,
        )


def context_percent(call: Point) -> float | None:
    """How full the call left its context window, in percent."""
    return 100 * call.context / call.window if call.context and call.window else None


def new_tokens(call: Point) -> int:
    """Every token of the call but those that it read from the cache."""
    return call.input + call.cache_write + call.output


class Series:
    """The calls of one branch, in order. Its tally and prompts always cover all of them, provided that they are changed
    only through `splice`. Keeping them so costs time for the calls that changed, however long the branch is.
    """

    def __init__(self) -> None:
        self.calls: list[Point] = []
        self._saved_tallies = [Tally()]  # Item n covers the first n * _SAVE_EVERY calls.
        self._tally = Tally()
        self._prompt_starts: list[int] = []

    def splice(self, start: int, calls: list[Point]) -> None:
        """Keep the first `start` calls and append these. Counting waits until something is drawn."""
        self.calls[start:] = calls
        if start < self._tally.calls:
            del self._saved_tallies[start // _SAVE_EVERY + 1 :]
            self._tally = copy(self._saved_tallies[-1])
            del self._prompt_starts[self._tally.prompts :]

    @property
    def tally(self) -> Tally:
        self._catch_up()
        return self._tally

    @property
    def prompt_starts(self) -> list[int]:
        """The index of each prompt's first call."""
        self._catch_up()
        return self._prompt_starts

    @property
    def prompt_count(self) -> int:
        """Prompt 0 holds the calls before the first prompt, and is not one itself."""
        if self.calls and self.calls[0].prompt == 0:
            return len(self.prompt_starts) - 1
        return len(self.prompt_starts)

    def starts_prompt(self, index: int) -> bool:
        return index == 0 or self.calls[index].prompt != self.calls[index - 1].prompt

    def prompt_range(self, index: int) -> range:
        """The calls that share a prompt with this one."""
        starts = self.prompt_starts
        next_prompt = bisect_right(starts, index)
        end = starts[next_prompt] if next_prompt < len(starts) else len(self.calls)
        return range(starts[next_prompt - 1], end)

    def _catch_up(self) -> None:
        tally, calls = self._tally, self.calls
        for index in range(tally.calls, len(calls)):
            if self.starts_prompt(index):
                self._prompt_starts.append(index)
                tally.prompts += 1
            tally.add(calls[index])
            if tally.calls % _SAVE_EVERY == 0:
                self._saved_tallies.append(copy(tally))

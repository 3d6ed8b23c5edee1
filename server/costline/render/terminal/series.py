"""The calls of one branch, with running totals that make drawing independent of their number."""

from bisect import bisect_right
from copy import copy

from msgspec import Struct

from costline.model.spend import PICO, Spend
from costline.protocol.chat import Point

# A tally is kept after every so many calls, so a revision recounts only from the one before it.
_STRIDE = 32


class Tally(Struct, gc=False):
    """Totals and peaks of a branch up to some call."""

    calls: int = 0
    prompts: int = 0  # Runs of calls with one prompt number.
    peak_context: int = 0
    peak_percent: float = 0
    windowless: int = 0  # Calls whose context has no known window.
    effort: str | None = None  # The last known level.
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
    peak_usd: float = 0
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
            self.peak_percent = max(self.peak_percent, fill(call) or 0)
            self.windowless += not call.window
        if call.effort is not None and call.effort != self.effort:
            self.effort_changes += self.effort is not None
            self.effort = call.effort
            if call.effort not in self.efforts:
                self.efforts |= {call.effort}
        self.new_input += call.input + call.cache_write
        self.output += call.output
        self.peak_tokens = max(self.peak_tokens, call.input + call.cache_write + call.output)
        if call.usd is None:
            self.unpriced += call.label == "unpriced"
        else:
            self.picodollars += round(call.usd * PICO)
            self.peak_usd = max(self.peak_usd, call.usd)
            self.estimated += call.label in ("estimate", "estimatedFloor")
            self.reported += call.label in ("reported", "floor")
            self.floors += call.label in ("floor", "estimatedFloor")
        self.tools += call.tools
        self.peak_tools = max(self.peak_tools, call.tools)
        if call.duration_ms is not None:
            self.duration_ms = (self.duration_ms or 0) + call.duration_ms
            self.longest_ms = max(self.longest_ms, call.duration_ms)
            if call.duration_ms > 0:
                self.shortest_ms = min(self.shortest_ms or call.duration_ms, call.duration_ms)
        self.compactions += call.compaction
        self.cache_misses += call.cache_miss is not None
        self.inherited += call.inherited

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


def fill(call: Point) -> float | None:
    """How full the call left its context window, in percent."""
    return 100 * call.context / call.window if call.context and call.window else None


class Series:
    def __init__(self) -> None:
        self.calls: list[Point] = []
        self._saved = [Tally()]  # Item n covers the first n * _STRIDE calls.
        self._tally = Tally()
        self._starts: list[int] = []

    def splice(self, start: int, calls: list[Point]) -> None:
        """Keep the first `start` calls and append these. Counting waits until something is drawn."""
        self.calls[start:] = calls
        if start < self._tally.calls:
            del self._saved[start // _STRIDE + 1 :]
            self._tally = copy(self._saved[-1])
            del self._starts[self._tally.prompts :]

    @property
    def tally(self) -> Tally:
        self._catch_up()
        return self._tally

    @property
    def prompt_starts(self) -> list[int]:
        """The index of each prompt's first call."""
        self._catch_up()
        return self._starts

    @property
    def prompt_count(self) -> int:
        """Prompt 0 holds the calls before the first prompt, and is not one itself."""
        return len(self.prompt_starts) - (bool(self.calls) and self.calls[0].prompt == 0)

    def prompt_range(self, index: int) -> range:
        """The calls that share a prompt with this one."""
        starts = self.prompt_starts
        after = bisect_right(starts, index)
        return range(starts[after - 1], starts[after] if after < len(starts) else len(self.calls))

    def _catch_up(self) -> None:
        tally, calls = self._tally, self.calls
        for index in range(tally.calls, len(calls)):
            if index == 0 or calls[index].prompt != calls[index - 1].prompt:
                self._starts.append(index)
                tally.prompts += 1
            tally.add(calls[index])
            if tally.calls % _STRIDE == 0:
                self._saved.append(copy(tally))

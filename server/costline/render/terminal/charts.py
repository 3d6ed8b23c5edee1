"""The six charts: what each plots, on what scale, and what its header says. Terminal and page both draw these."""

import math
from abc import ABC, abstractmethod

from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span, Style
from costline.render.terminal.describe import call_money
from costline.render.terminal.series import Tally, context_percent, new_tokens
from costline.render.text import DASH, clean, counted, duration, money, percent, tokens

EFFORTS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
# Some agents write "none" for "off".
_EFFORT_RANKS = {name: rank for rank, name in enumerate(EFFORTS)} | {"none": 0}

UPPER_PART_STYLE: Style = "special"

# The leading digits that the top of an axis may have.
_COARSE_STEPS = (1, 2, 2.5, 5, 10)
FINE_STEPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
_ROUND_SECONDS = (1, 3, 10, 30, 60, 180, 600, 1800, 3600, 3 * 3600, 12 * 3600)
_DAY_MS = 86_400_000

_CONTEXT_WARNING_PERCENT = 50
_CONTEXT_ERROR_PERCENT = 80


def round_up(value: float, steps: tuple[float, ...] = _COARSE_STEPS) -> float:
    """The least of `steps` times a power of ten that reaches a positive value."""
    power = 10.0 ** math.floor(math.log10(value))
    # A value that is already round must not be pushed up a step by a rounding error.
    slightly_less = value * (1 - 1e-12)
    return next(step * power for step in steps if step * power >= slightly_less)


def effort_rank(effort: str | None) -> int | None:
    """Its index in `EFFORTS`, or None if it is missing or unknown."""
    return _EFFORT_RANKS.get(effort or "")


class Chart(ABC):
    """One quantity for each call of a branch. Its scale comes from the whole branch, so scrolling never changes it."""

    title: str
    short_title: str
    colour: Style
    top_label: str
    bottom_label = "0"
    is_area = False  # Neighbouring calls touch, with no space between their bars.

    def __init__(self, tally: Tally) -> None:
        self.tally = tally

    @abstractmethod
    def height(self, call: Point) -> float | None:
        """From 0 to 1, or None if the call has no such figure."""

    @abstractmethod
    def value(self, call: Point) -> str:
        """The call's figure, as briefly as it can be put."""

    @abstractmethod
    def summary(self, call: Point) -> list[str]:
        """Figures of the whole branch, the most useful first."""

    def reading(self, call: Point) -> Line:
        """The call's figure in full, for the chart's header."""
        return [Span(self.value(call), self.value_style(call))]

    def value_style(self, call: Point) -> Style:
        return self.colour

    def bar_style(self, call: Point) -> Style:
        return "muted" if call.inherited else self.value_style(call)

    def upper_part(self, call: Point) -> float:
        """How much of the height, at the top of the bar, is drawn in `UPPER_PART_STYLE`."""
        return 0


class ContextChart(Chart):
    title = "Context"
    short_title = "ctx"
    colour = "info"
    is_area = True

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        # One axis has one unit, so a single unknown context window puts the whole chart in tokens.
        self.in_percent = tally.peak_percent > 0 and not tally.unknown_windows
        # The axis ends a little over the peak, but not over 100% unless the peak is.
        if self.in_percent:
            over_peak = round_up(max(tally.peak_percent * 1.0001, 5), FINE_STEPS)
            self.top = over_peak if tally.peak_percent > 100 else min(over_peak, 100)
            self.top_label = percent(self.top)
        else:
            self.top = round_up(max(tally.peak_context + 1, 10), FINE_STEPS)
            self.top_label = tokens(self.top)

    def height(self, call: Point) -> float | None:
        amount = context_percent(call) if self.in_percent else call.context
        return amount / self.top if amount else None

    def value_style(self, call: Point) -> Style:
        used = context_percent(call)
        if used is None:
            return self.colour
        if used < _CONTEXT_WARNING_PERCENT:
            return "ok"
        return "warning" if used < _CONTEXT_ERROR_PERCENT else "error"

    def value(self, call: Point) -> str:
        if used := context_percent(call):
            return percent(used)
        return tokens(call.context) if call.context else DASH

    def reading(self, call: Point) -> Line:
        line = super().reading(call)
        if context_percent(call):
            line.append(Span(f" ({tokens(call.context)})", "muted"))
        return line

    def summary(self, call: Point) -> list[str]:
        peak = percent(self.tally.peak_percent) if self.in_percent else tokens(self.tally.peak_context or None)
        window = tokens(call.window) if call.window else "unknown"
        return [f"peak {peak}", f"window {window}"]


class EffortChart(Chart):
    title = "Effort"
    short_title = "effort"
    colour = "special"
    is_area = True
    top_label = EFFORTS[-1]
    bottom_label = EFFORTS[0]

    def height(self, call: Point) -> float | None:
        rank = effort_rank(call.effort)
        return None if rank is None else (rank + 1) / len(EFFORTS)

    def value(self, call: Point) -> str:
        return clean(call.effort) if call.effort else DASH

    def summary(self, call: Point) -> list[str]:
        return [counted(self.tally.effort_changes, "change") if self.tally.efforts else "not recorded"]

    @property
    def ranks_in_use(self) -> set[int]:
        return {rank for rank in map(effort_rank, self.tally.efforts) if rank is not None}


class NewTokensChart(Chart):
    title = "New tokens"
    short_title = "new"
    colour = "info"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self.top = round_up(max(tally.peak_tokens, 10))
        self.top_label = tokens(self.top)
        self.total = tokens(tally.new_input + tally.output)

    def height(self, call: Point) -> float:
        return new_tokens(call) / self.top

    def upper_part(self, call: Point) -> float:
        return 0 if call.inherited else call.output / self.top

    def value(self, call: Point) -> str:
        return tokens(new_tokens(call))

    def reading(self, call: Point) -> Line:
        return [
            Span(f"{tokens(call.input + call.cache_write)} in", self.colour),
            Span(" + ", "muted"),
            Span(f"{tokens(call.output)} out", UPPER_PART_STYLE),
        ]

    def summary(self, call: Point) -> list[str]:
        return [f"{self.total} this branch", f"{tokens(self.tally.new_input)} in + {tokens(self.tally.output)} out"]


class CostChart(Chart):
    title = "Cost"
    short_title = "cost"
    colour = "accent"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self.top = round_up(max(tally.peak_usd, 0.001))
        spend = tally.spend
        self.total = money(spend.usd, spend.label)
        if spend.usd is None and tally.subagents.usd is None:
            self.top_label = DASH
        elif self.top < 0.1:
            # Whole cents would misstate a top such as $0.025.
            self.top_label = f"${self.top:g}"
        else:
            self.top_label = money(self.top)

    def height(self, call: Point) -> float | None:
        if call.usd is None and call.subagent_usd is None:
            return None
        return (call.usd or 0) / self.top + self.upper_part(call)

    def upper_part(self, call: Point) -> float:
        return (call.subagent_usd or 0) / self.top

    def reading(self, call: Point) -> Line:
        line = super().reading(call)
        if call.subagent_label != "absent":
            spent = call_money(call.subagent_usd, call.subagent_label)
            line += [Span(" + ", "muted"), Span(f"{spent} subagents", UPPER_PART_STYLE)]
        return line

    def value_style(self, call: Point) -> Style:
        return "warning" if call.cache_miss else self.colour

    def value(self, call: Point) -> str:
        return call_money(call.usd, call.label)

    def summary(self, call: Point) -> list[str]:
        parts = [f"{self.total} this branch"]
        if self.tally.subagents.label != "absent":
            parts.append(f"{money(self.tally.subagents.usd, self.tally.subagents.label)} more by subagents")
        if self.tally.unpriced:
            parts.append(counted(self.tally.unpriced, "unpriced call"))
        if self.tally.inherited:
            parts.append(f"with {counted(self.tally.inherited, 'inherited call')}")
        return parts


class ToolCallsChart(Chart):
    title = "Tool calls"
    short_title = "tools"
    colour = "info"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self.top = max(tally.peak_tools, 1)
        self.top_label = str(self.top)

    def height(self, call: Point) -> float:
        return call.tools / self.top

    def value(self, call: Point) -> str:
        return str(call.tools)

    def summary(self, call: Point) -> list[str]:
        return [f"{self.tally.tools:,} this branch"]


class DurationChart(Chart):
    title = "Duration"
    short_title = "time"
    colour = "special"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        # A logarithmic axis has no zero. It starts at a second if every call took longer, or else at a tenth of one.
        self.bottom = 1000 if tally.shortest_ms > 1000 else 100
        self.top = _round_up_duration(tally.longest_ms)
        self.bottom_label = duration(self.bottom).replace(".0", "")
        self.top_label = duration(self.top).replace(".0", "")

    def height(self, call: Point) -> float | None:
        if call.duration_ms is None:
            return None
        height = math.log(max(call.duration_ms, 1) / self.bottom, self.top / self.bottom)
        # A call that is shorter than the axis' start still shows.
        return max(height, 0.01)

    def value(self, call: Point) -> str:
        return duration(call.duration_ms)

    def summary(self, call: Point) -> list[str]:
        return [f"{duration(self.tally.duration_ms)} this branch", "log scale"]


def _round_up_duration(milliseconds: int) -> int:
    for seconds in _ROUND_SECONDS:
        if seconds * 1000 >= milliseconds:
            return seconds * 1000
    return math.ceil(milliseconds / _DAY_MS) * _DAY_MS


def charts(tally: Tally) -> list[Chart]:
    """In the order in which they are drawn."""
    kinds = (ContextChart, EffortChart, NewTokensChart, CostChart, ToolCallsChart, DurationChart)
    return [kind(tally) for kind in kinds]

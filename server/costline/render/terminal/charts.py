"""The six charts: what each plots, on what scale, and what its header says. Terminal and page both draw these."""

import math
from abc import ABC, abstractmethod

from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span, Style
from costline.render.terminal.describe import call_money
from costline.render.terminal.series import Tally, fill
from costline.render.text import DASH, clean, counted, duration, money, percent, tokens

LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")
_RANKS = {name: rank for rank, name in enumerate(LEVELS)} | {"none": 0}  # Codex's word for off.

_ROUND = (1, 2, 2.5, 5, 10)
_SNUG = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)
_ROUND_SECONDS = (1, 3, 10, 30, 60, 180, 600, 1800, 3600, 3 * 3600, 12 * 3600)
_DAY_MS = 86_400_000


def round_up(value: float, steps: tuple[float, ...] = _ROUND) -> float:
    """The least of `steps` times a power of ten that reaches a positive value."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in steps if step * power >= value * (1 - 1e-12))


def rank(effort: str | None) -> int | None:
    return _RANKS.get(effort or "")


class Chart(ABC):
    title: str
    short: str  # Its name where room is scarce.
    colour: Style
    top_label: str
    bottom_label = "0"
    area = False  # Neighbours touch.

    def __init__(self, tally: Tally) -> None:
        self.tally = tally

    @abstractmethod
    def height(self, call: Point) -> float | None:
        """From 0 to 1, or None for a gap."""

    @abstractmethod
    def value(self, call: Point) -> str:
        """The call's figure, as briefly as it can be put."""

    @abstractmethod
    def summary(self, call: Point) -> list[str]:
        """Figures of the whole branch, the most useful first."""

    def reading(self, call: Point) -> Line:
        return [Span(self.value(call), self.style(call))]

    def style(self, call: Point) -> Style:
        return self.colour

    def paint(self, call: Point) -> Style:
        """The colour of the call's bar."""
        return "muted" if call.inherited else self.style(call)

    def cap(self, call: Point) -> float:
        """How much of the height, at the top of the bar, is drawn in `CAP`."""
        return 0


CAP: Style = "special"


class Context(Chart):
    title, short, colour, area = "Context", "ctx", "info", True

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        # One axis has one unit, so a single unknown window puts the whole chart in tokens.
        self.in_percent = tally.peak_percent > 0 and not tally.windowless
        if self.in_percent:
            over_peak = round_up(max(tally.peak_percent * 1.0001, 5), _SNUG)
            self.top = over_peak if tally.peak_percent > 100 else min(over_peak, 100)
        else:
            self.top = round_up(max(tally.peak_context + 1, 10), _SNUG)
        self.top_label = percent(self.top) if self.in_percent else tokens(self.top)

    def height(self, call: Point) -> float | None:
        amount = fill(call) if self.in_percent else call.context
        return amount / self.top if amount else None

    def style(self, call: Point) -> Style:
        full = fill(call)
        return self.colour if full is None else "ok" if full < 50 else "warning" if full < 80 else "error"

    def value(self, call: Point) -> str:
        return percent(full) if (full := fill(call)) else tokens(call.context or None)

    def reading(self, call: Point) -> Line:
        line = super().reading(call)
        return [*line, Span(f" ({tokens(call.context)})", "muted")] if fill(call) else line

    def summary(self, call: Point) -> list[str]:
        peak = percent(self.tally.peak_percent) if self.in_percent else tokens(self.tally.peak_context or None)
        return [f"peak {peak}", f"window {tokens(call.window) if call.window else 'unknown'}"]


class Effort(Chart):
    title, short, colour, area = "Effort", "effort", "special", True
    top_label, bottom_label = LEVELS[-1], LEVELS[0]

    def height(self, call: Point) -> float | None:
        level = rank(call.effort)
        return None if level is None else (level + 1) / len(LEVELS)

    def value(self, call: Point) -> str:
        return clean(call.effort) if call.effort else DASH

    def summary(self, call: Point) -> list[str]:
        return [counted(self.tally.effort_changes, "change") if self.tally.efforts else "not recorded"]

    @property
    def used(self) -> list[int]:
        return sorted({level for effort in self.tally.efforts if (level := rank(effort)) is not None})


class NewTokens(Chart):
    title, short, colour = "New tokens", "new", "info"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self.top = round_up(max(tally.peak_tokens, 10))
        self.top_label = tokens(self.top)
        self.total = tokens(tally.new_input + tally.output)

    def height(self, call: Point) -> float:
        return (call.input + call.cache_write + call.output) / self.top

    def cap(self, call: Point) -> float:
        return 0 if call.inherited else call.output / self.top

    def value(self, call: Point) -> str:
        return tokens(call.input + call.cache_write + call.output)

    def reading(self, call: Point) -> Line:
        return [
            Span(f"{tokens(call.input + call.cache_write)} in", self.colour),
            Span(" + ", "muted"),
            Span(f"{tokens(call.output)} out", CAP),
        ]

    def summary(self, call: Point) -> list[str]:
        return [f"{self.total} this branch", f"{tokens(self.tally.new_input)} in + {tokens(self.tally.output)} out"]


class Cost(Chart):
    title, short, colour = "Cost", "cost", "accent"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self.top = round_up(max(tally.peak_usd, 0.001))
        spend = tally.spend
        self.total = money(spend.usd, spend.label)
        self.top_label = DASH if spend.usd is None else f"${self.top:g}" if self.top < 0.1 else money(self.top)

    def height(self, call: Point) -> float | None:
        return None if call.usd is None else call.usd / self.top

    def style(self, call: Point) -> Style:
        return "warning" if call.cache_miss else self.colour

    def value(self, call: Point) -> str:
        return call_money(call.usd, call.label)

    def summary(self, call: Point) -> list[str]:
        parts = [f"{self.total} this branch"]
        if self.tally.unpriced:
            parts.append(counted(self.tally.unpriced, "unpriced call"))
        if self.tally.inherited:
            parts.append(f"with {counted(self.tally.inherited, 'inherited call')}")
        return parts


class ToolCalls(Chart):
    title, short, colour = "Tool calls", "tools", "info"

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


class Duration(Chart):
    title, short, colour = "Duration", "time", "special"

    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        # A logarithmic axis has no zero. It starts under the shortest call, unless that is next to nothing.
        self.bottom = 1000 if tally.shortest_ms > 1000 else 100
        tops = (seconds * 1000 for seconds in _ROUND_SECONDS if seconds * 1000 >= tally.longest_ms)
        self.top = next(tops, math.ceil(tally.longest_ms / _DAY_MS) * _DAY_MS)
        self.bottom_label, self.top_label = (duration(end).replace(".0", "") for end in (self.bottom, self.top))

    def height(self, call: Point) -> float | None:
        if call.duration_ms is None:
            return None
        return max(math.log(max(call.duration_ms, 1) / self.bottom, self.top / self.bottom), 0.01)

    def value(self, call: Point) -> str:
        return duration(call.duration_ms)

    def summary(self, call: Point) -> list[str]:
        return [f"{duration(self.tally.duration_ms)} this branch", "log scale"]


def charts(tally: Tally) -> list[Chart]:
    return [kind(tally) for kind in (Context, Effort, NewTokens, Cost, ToolCalls, Duration)]

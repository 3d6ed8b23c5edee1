"""Calls and their marks in words."""

import time

from costline.model.spend import Label
from costline.protocol.chat import MissCause, Point
from costline.protocol.frame import Line, Span
from costline.render.terminal.series import Series
from costline.render.text import DASH, clean, counted, dollars, duration, money, tokens

COMPACTION = Span("◆", "special")
CACHE_MISS = Span("▲", "warning")
INHERITED = Span("╌", "muted")
NO_CALLS = "No calls yet."

_CAUSES: dict[MissCause, str] = {
    "idle": "idle gap",
    "modelChange": "model change",
    "effortChange": "effort change",
    "compaction": "compaction",
    "unknown": "cause unknown",
}


def call_money(usd: float | None, label: Label) -> str:
    """One call's cost. Most are a few cents, so two decimals would make them all look alike."""
    # The bounds are the amounts that would round to $0.0000 and to $1.000.
    if usd is None or not 0.00005 <= usd < 0.9995:
        return money(usd, label)
    rounds_to_a_cent_or_more = usd >= 0.00995
    return dollars(usd, label, decimals=3 if rounds_to_a_cent_or_more else 4)


def clock(milliseconds: int | None, pattern: str = "%b %d %H:%M:%S") -> str:
    """In the local time zone."""
    if milliseconds is None:
        return DASH
    try:
        return time.strftime(pattern, time.localtime(milliseconds // 1000))
    except (OverflowError, OSError, ValueError):
        return DASH


def miss_cause(cause: MissCause, idle_ms: int | None = None) -> str:
    return f"idle for {duration(idle_ms)}" if cause == "idle" and idle_ms else _CAUSES[cause]


def mark(call: Point) -> Span | None:
    """The one sign under a call. A compaction also causes a cache miss, so its sign wins."""
    if call.compaction:
        return COMPACTION
    return CACHE_MISS if call.cache_miss else None


def events(call: Point) -> list[Span]:
    """What is unusual about a call, in words."""
    found = []
    if call.compaction:
        found.append(Span(f"{COMPACTION.text} after compaction", COMPACTION.style))
    if call.cache_miss:
        found.append(Span(f"{CACHE_MISS.text} cache miss: {miss_cause(call.cache_miss)}", CACHE_MISS.style))
    if call.inherited:
        found.append(Span("inherited, paid by the source chat", INHERITED.style))
    return found


def _token_counts(call: Point) -> dict[str, str]:
    counts = {"in": call.input, "out": call.output, "cache read": call.cache_read, "cache write": call.cache_write}
    return {name: tokens(count) for name, count in counts.items()}


def detail(call: Point) -> list[Line]:
    """What the charts' headers do not say about a call, most telling part first."""
    parts = [[event] for event in events(call)]
    parts.append([Span(clean(call.model))])
    parts += [[Span(f"{name} ", "muted"), Span(count)] for name, count in _token_counts(call).items()]
    if call.time is not None:
        parts.append([Span(clock(call.time), "muted")])
    return parts


def legend(series: Series) -> list[Line]:
    """The marks that this branch has, with their counts."""
    tally = series.tally
    entries = [
        (COMPACTION, tally.compactions, counted(tally.compactions, "compaction")),
        (CACHE_MISS, tally.cache_misses, counted(tally.cache_misses, "cache miss", plural="cache misses")),
        (INHERITED, tally.inherited, f"{tally.inherited:,} inherited"),
    ]
    return [[sign, Span(f" {text}", "muted")] for sign, count, text in entries if count]


def extent(series: Series) -> list[str]:
    """How long the branch is."""
    return [counted(len(series.calls), "call"), counted(series.prompt_count, "prompt")]

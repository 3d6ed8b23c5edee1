"""Budgets and plan windows: how near a chat is to being stopped."""

import time

from costline.limits.caps import Cap
from costline.model.facts import PlanReading
from costline.model.spend import PICO, Spend
from costline.protocol.chat import Budget, Level, PlanWindow
from costline.queries.context import SessionContext
from costline.queries.summary import totals
from costline.render.text import DASH, clean, duration, percent

_MINUTE = 60_000


def level_of(value: float | None, warning: float, error: float) -> Level:
    return "ok" if value is None or value < warning else "warning" if value < error else "error"


def cap_text(picodollars: int) -> str:
    """To the cent, or as finely as it was set."""
    whole, fraction = divmod(picodollars, PICO)
    return f"${whole:,}.{f'{fraction:012d}'.rstrip('0'):0<2}"


def budget(cap: Cap, spent: Spend) -> Budget:
    shown = totals(spent)
    share = None if shown.usd is None else round(100 * spent.picodollars / cap.picodollars, 2)
    text = f"{'budget' if cap.scope == 'chat' else 'today'} {shown.text}/{cap_text(cap.picodollars)}"
    return Budget(cap.scope, cap.picodollars / PICO, shown, share, cap.level(spent), text)


def budgets(context: SessionContext) -> list[Budget]:
    return [budget(cap, context.spent(cap.scope)) for cap in context.caps]


def _length(minutes: int) -> str:
    size, unit = next(each for each in ((1440, "d"), (60, "h"), (1, "m")) if minutes % each[0] == 0)
    return f"{minutes // size}{unit}"


def _span(milliseconds: int) -> str:
    # Whole minutes, so that the text changes, and is pushed, at most once a minute.
    return duration(max(milliseconds // _MINUTE, 1) * _MINUTE)


def _window(reading: PlanReading, now: int) -> PlanWindow:
    # With no reset time, a reading is certainly out of date once its window's length has passed.
    stale = now >= (reading.resets_at or reading.observed_at + reading.minutes * _MINUTE)
    level, resets_at = (None, None) if stale else (reading.percent, reading.resets_at)
    limit, length = f"{clean(reading.limit)} " if reading.limit else "", _length(reading.minutes)
    age = now - reading.observed_at
    details = [f"resets in {_span(resets_at - now)}"] if resets_at else []
    details.append(f"as of {_span(age)} ago" if age >= _MINUTE else "as of now")
    text = f"{limit}{DASH if stale else percent(level)}/{length}"
    facts = reading.minutes, level, resets_at, reading.observed_at
    return PlanWindow(limit + length, *facts, level_of(level, 50, 90), text, " · ".join(details))


def plan_windows(context: SessionContext) -> list[PlanWindow]:
    now = int(time.time() * 1000)
    return [_window(reading, now) for reading in context.plan_readings]

"""Budgets and plan windows: how near a chat is to being stopped."""

import time

from costline.limits.caps import Cap
from costline.model.caps import ADJECTIVES, Scope
from costline.model.facts import PlanReading
from costline.model.spend import PICO, Spend
from costline.protocol.chat import Budget, Level, PlanWindow
from costline.queries.context import SessionContext
from costline.queries.summary import totals
from costline.render.text import DASH, clean, counted, duration, percent

_MINUTE = 60_000
_LABELS: dict[Scope, str] = {"chat": "budget", "day": "today", "week": "week", "month": "month"}


def level_of(value: float | None, warning: float, error: float) -> Level:
    return "ok" if value is None or value < warning else "warning" if value < error else "error"


def cap_text(picodollars: int) -> str:
    """To the cent, or as finely as it was set."""
    whole, fraction = divmod(picodollars, PICO)
    return f"${whole:,}.{f'{fraction:012d}'.rstrip('0'):0<2}"


def budgets(context: SessionContext) -> list[Budget]:
    unenforced = clean(" ".join(context.unenforced)) or None
    return [_budget(cap, context.spent(cap.scope), unenforced) for cap in context.caps]


def _budget(cap: Cap, spent: Spend, unenforced: str | None) -> Budget:
    shown = totals(spent)
    has_share = shown.usd is not None and cap.picodollars > 0
    return Budget(
        scope=cap.scope,
        cap=cap.picodollars / PICO,
        spent=shown,
        percent=round(100 * spent.picodollars / cap.picodollars, 2) if has_share else None,
        level=cap.level(spent),
        text=f"{_LABELS[cap.scope]} {shown.text}/{cap_text(cap.picodollars) if cap.picodollars else DASH}",
        unenforced=unenforced,
    )


def blind_spot(budget: Budget) -> str:
    unpriced = counted(budget.spent.unpriced_calls, "call")
    return f"The {ADJECTIVES[budget.scope]} cap cannot see {unpriced} with no known price."


def _length(minutes: int) -> str:
    size, unit = next(each for each in ((1440, "d"), (60, "h"), (1, "m")) if minutes % each[0] == 0)
    return f"{minutes // size}{unit}"


def rough_duration(milliseconds: int) -> str:
    # Whole minutes, so that the text changes, and is pushed, at most once a minute.
    return duration(max(milliseconds // _MINUTE, 1) * _MINUTE)


def _window(reading: PlanReading, now: int) -> PlanWindow:
    # With no reset time, a reading is certainly out of date once its window's length has passed.
    stale = now >= (reading.resets_at or reading.observed_at + reading.minutes * _MINUTE)
    level, resets_at = (None, None) if stale else (reading.percent, reading.resets_at)
    limit, length = f"{clean(reading.limit)} " if reading.limit else "", _length(reading.minutes)
    age = now - reading.observed_at
    details = [f"resets in {rough_duration(resets_at - now)}"] if resets_at else []
    details.append(f"as of {rough_duration(age)} ago" if age >= _MINUTE else "as of now")
    text = f"{limit}{DASH if stale else percent(level)}/{length}"
    return PlanWindow(
        name=limit + length,
        minutes=reading.minutes,
        percent=level,
        resets_at=resets_at,
        observed_at=reading.observed_at,
        level=level_of(level, warning=50, error=90),
        text=text,
        detail=" · ".join(details),
    )


def plan_windows(context: SessionContext) -> list[PlanWindow]:
    now = int(time.time() * 1000)
    return [_window(reading, now) for reading in context.plan_readings]

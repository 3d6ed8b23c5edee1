"""Plan windows: how full each is, and when it will be at this pace."""

import time

from costline.model.facts import PlanReading
from costline.model.plan_pace import full_at
from costline.protocol.chat import PlanWindow
from costline.queries.context import SessionContext
from costline.queries.limits import level_of, rough_duration
from costline.render.text import DASH, SEPARATOR, clean, percent, time_ahead

_MINUTE = 60_000


def plan_windows(context: SessionContext) -> list[PlanWindow]:
    now = int(time.time() * 1000)
    return [plan_window(reading, now) for reading in context.plan_readings]


def plan_window(reading: PlanReading, now: int) -> PlanWindow:
    # With no reset time, a reading is certainly out of date once its window's length has passed.
    is_stale = now >= (reading.resets_at or reading.observed_at + reading.minutes * _MINUTE)
    fullness, resets_at = (None, None) if is_stale else (reading.percent, reading.resets_at)
    limit, length = f"{clean(reading.limit)} " if reading.limit else "", _length(reading.minutes)
    full = full_at(reading, now)
    pace = [f"full at {time_ahead(full, now)} at this pace"] if full else []

    details = [*pace, f"resets in {rough_duration(resets_at - now)}"] if resets_at else [*pace]
    age = now - reading.observed_at
    details.append(f"as of {rough_duration(age)} ago" if age >= _MINUTE else "as of now")
    outlook = [f"{percent(fullness)} of {limit}{length}", *pace]
    if resets_at:
        outlook.append(f"resets {time_ahead(resets_at, now)}")
    return PlanWindow(
        name=limit + length,
        minutes=reading.minutes,
        percent=fullness,
        resets_at=resets_at,
        observed_at=reading.observed_at,
        level=level_of(fullness, warning=50, error=90),
        text=f"{limit}{DASH if is_stale else percent(fullness)}/{length}",
        detail=SEPARATOR.join(details),
        full_at=full,
        outlook=", ".join(outlook),
    )


def _length(minutes: int) -> str:
    if minutes % 1440 == 0:
        return f"{minutes // 1440}d"
    return f"{minutes // 60}h" if minutes % 60 == 0 else f"{minutes}m"

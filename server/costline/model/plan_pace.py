"""How fast a plan window is filling, from the levels that its agent reported and nothing else."""

from costline.model.facts import PlanReading

_MINUTE = 60_000
# These are shares of a window's length. For five hours they are an hour, ten minutes and three minutes.
_PACE_OVER = 1 / 5
_TRAIL_SPACING = 1 / 30
_SHORTEST_PACE = 1 / 100  # Levels come in whole percents, so a pace over less time is mostly rounding.


def carry_trails(new: list[PlanReading], previous: list[PlanReading]) -> list[PlanReading]:
    """Give each new reading the earlier levels of the same window. Returns `new`."""
    for reading in new:
        for old in previous:
            if _continues(reading, old):
                _carry_trail(reading, old)
    return new


def _continues(reading: PlanReading, old: PlanReading) -> bool:
    if reading.minutes != old.minutes or reading.observed_at < old.observed_at:
        return False
    if reading.resets_at is None or old.resets_at is None:
        return reading.percent >= old.percent
    # An agent may work out the time of the reset anew for each reading, and be some seconds off.
    return abs(reading.resets_at - old.resets_at) < _MINUTE * reading.minutes * _SHORTEST_PACE


def _carry_trail(reading: PlanReading, old: PlanReading) -> None:
    length, trail = reading.minutes * _MINUTE, old.trail
    if not trail or old.observed_at - trail[-1][0] >= length * _TRAIL_SPACING:
        trail = (*trail, (old.observed_at, old.percent))
    while len(trail) > 1 and reading.observed_at - trail[0][0] > length * _PACE_OVER:
        trail = trail[1:]
    if not reading.trail or trail[0] < reading.trail[0]:
        reading.trail = trail


def full_at(reading: PlanReading, now: int) -> int | None:
    """When the window would be full at its recent pace. None if it resets first, or the pace is not known."""
    if not reading.trail or reading.percent >= 100:
        return None
    length = reading.minutes * _MINUTE
    since, percent_then = reading.trail[0]
    elapsed, rise = reading.observed_at - since, reading.percent - percent_then
    if rise <= 0 or elapsed < length * _SHORTEST_PACE or now - reading.observed_at > length * _PACE_OVER:
        return None
    moment = reading.observed_at + round((100 - reading.percent) * elapsed / rise)
    return moment if now < moment < (reading.resets_at or reading.observed_at + length) else None

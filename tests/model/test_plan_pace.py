"""The pace of a plan window. Times are in minutes from the start of a window of five hours."""

import pytest

from costline.model.facts import PlanReading
from costline.model.plan_pace import carry_trails, full_at

MINUTE = 60_000


def after(*levels):
    """Each level is a time and a percentage, and perhaps the time of the reset."""
    readings = []
    for minute, percent, *reset in levels:
        reading = PlanReading(None, 300, percent, (reset[0] if reset else 300) * MINUTE, minute * MINUTE)
        readings = carry_trails([reading], readings)
    return readings[0]


@pytest.mark.parametrize(
    ("levels", "now", "expected"),
    [
        ([(100, 60), (130, 75)], 130, 180),  # Half a percent a minute, with 25 to go.
        ([(10, 5), (100, 10), (120, 30), (160, 70)], 160, 190),  # Only the last hour sets the pace.
        ([(100, 60)], 100, None),  # One reading has no pace.
        ([(100, 60), (101, 61)], 101, None),  # Nor have two that differ only by rounding.
        ([(100, 60), (130, 60)], 130, None),
        ([(100, 10), (130, 11)], 130, None),  # It resets first.
        ([(100, 60), (130, 75)], 185, None),  # The time has passed with no new reading.
        ([(100, 60), (130, 100)], 130, None),
        ([(280, 2), (310, 40, 600)], 310, None),  # These are of two windows.
    ],
)
def test_when_a_window_will_be_full(levels, now, expected):
    assert full_at(after(*levels), now * MINUTE) == (expected and expected * MINUTE)


def test_a_reading_a_minute_keeps_a_short_trail():
    reading = after(*((minute, minute / 2) for minute in range(180)))
    assert len(reading.trail) <= 7
    assert full_at(reading, 179 * MINUTE) == 200 * MINUTE

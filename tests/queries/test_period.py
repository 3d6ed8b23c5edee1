from datetime import date

import pytest

from costline.model.errors import UserError
from costline.queries.period import days_meant, typed_period

WEDNESDAY = date(2027, 1, 6)


def period(period=None, since=None, until=None, timezone="UTC"):
    return typed_period(period=period, since=since, until=until, timezone=timezone)


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("today", "2027-01-06", "2027-01-06"),
        (" Yesterday ", "2027-01-05", "2027-01-05"),
        ("tuesday", "2027-01-05", "2027-01-05"),
        ("wed", "2027-01-06", "2027-01-06"),
        ("thurs", "2026-12-31", "2026-12-31"),
        ("7d", "2026-12-31", "2027-01-06"),
        ("2w", "2026-12-24", "2027-01-06"),
        ("this week", "2027-01-04", "2027-01-10"),
        ("last-week", "2026-12-28", "2027-01-03"),
        ("month", "2027-01-01", "2027-01-31"),
        ("year", "2027-01-01", "2027-12-31"),
        ("last-month", "2026-12-01", "2026-12-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("jan", "2027-01-01", "2027-01-31"),
        ("february", "2026-02-01", "2026-02-28"),
        ("2026", "2026-01-01", "2026-12-31"),
        ("2026-12-29", "2026-12-29", "2026-12-29"),
    ],
)
def test_a_period_as_people_type_it(typed, first, last):
    assert tuple(map(str, days_meant(typed, WEDNESDAY))) == (first, last)


@pytest.mark.parametrize("typed", ["", "0d", "t", "2026-13", "2026-02-30", "0000", "999999w", "soon", "a..b"])
def test_anything_else_is_refused_with_examples(typed):
    with pytest.raises(UserError, match="period: expected a day such as"):
        period(typed)


def test_a_range_runs_from_the_start_of_one_period_to_the_end_of_the_other():
    months, weekdays, week_before = period("2026-11..2026-12"), period("mon..sun"), period(since="14d", until="7d")

    assert (months.first, months.last) == (date(2026, 11, 1), date(2026, 12, 31))
    assert [(each.last - each.first).days + 1 for each in (weekdays, week_before)] == [7, 7]


def test_a_day_on_which_the_clocks_change_is_whole():
    day = period("2026-10-25", timezone="Europe/Paris")
    assert (day.end - day.start) / 3_600_000 == 25


def test_the_ends_of_the_calendar_are_periods_too():
    everything = period(since="0001-01-01", until="9999-12-31", timezone=None)
    assert everything.start < 10**12 < everything.end

"""Days in a time zone, and the span of them that a listing covers, as people type it."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from costline.chats.floors import FOR_EVER
from costline.model.errors import UserError
from costline.model.sums import QUARTER_HOUR

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DAYS_IN_UNIT = {"d": 1, "w": 7}
_ONE_DAY = timedelta(days=1)
# Not every system can convert a time outside these. No call lies there either.
_EARLIEST, _LATEST = date(1970, 1, 3), date(2999, 12, 30)


class Days(NamedTuple):
    """Both are included."""

    first: date
    last: date


def time_zone(name: str | None) -> tzinfo | None:
    """None is the local one."""
    if name in (None, "local"):
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo("UTC" if name == "utc" else name or "")
    except (KeyError, ValueError, OSError):
        raise UserError(f"unknown time zone {name!r}: expected a name such as Europe/Paris or UTC") from None


class Period:
    """Whole days in one time zone. Either end can be open. A call with no time is only in a period with no ends."""

    def __init__(self, first: date | None, last: date | None, zone: tzinfo | None) -> None:
        self.first, self.last, self.zone = first, last, zone
        self.is_bounded = bool(first or last)
        # In Unix milliseconds. The end is not included.
        self.start = self._midnight(first) if first else int(self.is_bounded)
        self.end = self._midnight(min(last, _LATEST) + _ONE_DAY) if last else FOR_EVER
        self._days: dict[int, date] = {}

    def _midnight(self, day: date) -> int:
        day = min(max(day, _EARLIEST), _LATEST)
        return int(datetime.combine(day, time(), self.zone).timestamp()) * 1000

    @property
    def today(self) -> date:
        return datetime.now(self.zone).date()

    def day_of(self, milliseconds: int) -> date | None:
        """None for a call that has no time."""
        if not milliseconds:
            return None
        quarter = milliseconds // QUARTER_HOUR
        if quarter not in self._days:
            self._days[quarter] = datetime.fromtimestamp(max(milliseconds // 1000, 86_400), self.zone).date()
        return self._days[quarter]


def typed_period(*, period: str | None, since: str | None, until: str | None, timezone: str | None) -> Period:
    """`period` gives both ends, as one span or as `FIRST..LAST`. Raises UserError."""
    zone = time_zone(timezone)
    today = datetime.now(zone).date()
    since_name, until_name = "since", "until"
    if period is not None:
        if since is not None or until is not None:
            raise UserError("give either a period, or since and until")
        if period.strip().lower() == "all":
            return Period(None, None, zone)
        if ".." not in period:
            return Period(*_days("period", period, today), zone)
        since, until = (end or None for end in period.split("..", 1))
        since_name = until_name = "period"
    first = None if since is None else _days(since_name, since, today).first
    last = None if until is None else _last_day(until_name, until, first, today)
    if first and last and first > last:
        raise UserError(f"since ({first}) is after until ({last})")
    return Period(first, last, zone)


def _last_day(name: str, text: str, first: date | None, today: date) -> date:
    days, word = _days(name, text, today), text.strip().lower()
    if _length_in_days(word):
        return days.first - _ONE_DAY  # As an end, 7d is seven days ago.
    if first and days.last < first and _place_in(_WEEKDAYS, word) is not None:
        return days.last + timedelta(weeks=1)  # From Monday until Friday, typed on a Wednesday.
    return days.last


def _days(name: str, text: str, today: date) -> Days:
    try:
        return days_meant(text, today)
    except (ValueError, OverflowError):
        raise UserError(
            f"{name}: expected a day such as 2027-01-31, today, yesterday or tuesday, or a span such as 7d, week, "
            f"last-month or 2026-12, but got {text[:60]!r}"
        ) from None


def days_meant(text: str, today: date) -> Days:
    """The name of a weekday or a month means the latest that has begun. Raises ValueError or OverflowError.

    This week and this month are whole, as they are for a cap: a wrong clock can date a call later than today.
    """
    word = re.sub(r"^(this|last)[ _]", r"\1-", text.strip().lower()).removeprefix("this-")
    monday, first_of_month = today - timedelta(today.weekday()), today.replace(day=1)
    named = {
        "today": Days(today, today),
        "yesterday": Days(today - _ONE_DAY, today - _ONE_DAY),
        "week": Days(monday, monday + timedelta(days=6)),
        "last-week": Days(monday - timedelta(weeks=1), monday - _ONE_DAY),
        "month": _month(today.year, today.month),
        "last-month": Days((first_of_month - _ONE_DAY).replace(day=1), first_of_month - _ONE_DAY),
        "year": _year(today.year),
        "last-year": _year(today.year - 1),
    }
    if word in named:
        return named[word]
    if length := _length_in_days(word):
        return Days(today - timedelta(length - 1), today)
    if (weekday := _place_in(_WEEKDAYS, word)) is not None:
        day = today - timedelta((today.weekday() - weekday) % 7)
        return Days(day, day)
    if (month := _place_in(_MONTHS, word)) is not None:
        return _month(today.year if month < today.month else today.year - 1, month + 1)
    if found := re.fullmatch("([0-9]{4})(?:-([0-9]{1,2}))?", word):
        return _month(int(found[1]), int(found[2])) if found[2] else _year(int(found[1]))
    day = date.fromisoformat(text.strip())
    return Days(day, day)


def _length_in_days(word: str) -> int:
    """Of a word such as 7d or 2w, and 0 for any other."""
    found = re.fullmatch("([0-9]{1,5})([dw])", word)
    return int(found[1]) * _DAYS_IN_UNIT[found[2]] if found else 0


def _place_in(names: tuple[str, ...], word: str) -> int | None:
    """A name can be cut to three letters or more."""
    return next((place for place, name in enumerate(names) if len(word) >= 3 and name.startswith(word)), None)


def _month(year: int, month: int) -> Days:
    first = date(year, month, 1)
    in_next_month = first + timedelta(days=31)
    return Days(first, in_next_month.replace(day=1) - _ONE_DAY)


def _year(year: int) -> Days:
    return Days(date(year, 1, 1), date(year, 12, 31))

"""Days in a time zone, and the span of them that a listing covers."""

from datetime import date, datetime, tzinfo

from costline.model.errors import UserError
from costline.model.sums import QUARTER_HOUR


def _zone(name: str | None) -> tzinfo | None:
    if name in (None, "local"):
        return None
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo("UTC" if name == "utc" else name or "")
    except (KeyError, ValueError, OSError):
        raise UserError(f"unknown time zone {name!r}: expected a name such as Europe/Paris or UTC") from None


def _day(name: str, text: str | None) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError:
        raise UserError(f"{name}: expected a day such as 2027-01-31, but got {text!r}") from None


class Period:
    def __init__(self, since: str | None, until: str | None, timezone: str | None) -> None:
        self.zone, self._since, self._until = _zone(timezone), _day("since", since), _day("until", until)
        if self._since and self._until and self._since > self._until:
            raise UserError(f"since ({self._since}) is after until ({self._until})")
        self.is_bounded = bool(self._since or self._until)
        self._days: dict[int, date] = {}

    def day_of(self, time: int) -> date | None:
        """None for a call that has no time."""
        quarter = time // QUARTER_HOUR
        if time and quarter not in self._days:
            self._days[quarter] = datetime.fromtimestamp(max(time // 1000, 86_400), self.zone).date()
        return self._days.get(quarter) if time else None

    def includes(self, time: int) -> bool:
        if not self.is_bounded:
            return True
        day = self.day_of(time)
        return day is not None and (self._since or day) <= day <= (self._until or day)

    def begins_by(self, time: int) -> bool:
        day = self.day_of(time)
        return self._since is None or day is None or self._since <= day

"""The result of costline/prices."""

from typing import Literal

from msgspec import field

from costline.protocol.wire import Wire


class Rates(Wire):
    """USD per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float | None = field(name="cacheWrite1h")


class LongContext(Wire):
    above: int  # A longer prompt reprices the whole call.
    rates: Rates
    unpriced: list[str]  # Tiers with no rate at this length.


class PeakHours(Wire):
    times: float
    hours: list[int]  # UTC.
    off_days: list[str]  # Days, and "weekend".


class Price(Wire):
    model: str
    since: str  # A UTC day, YYYY-MM-DD.
    rates_since: str  # Earlier than `since` if only tiers or fees changed then.
    origin: Literal["bundled", "user"]
    providers: list[str] | None  # The Pi providers that it holds for; None is all.
    rates: Rates
    long_context: LongContext | None
    tiers: dict[str, float]  # Multipliers.
    regional: float | None
    web_search: float | None  # USD per thousand searches.
    peak: PeakHours | None
    window: int | None  # Today's in a listing; in a history, that of the first day.


class Prices(Wire):
    date: str  # Of the bundled table.
    user_file: str
    prices: list[Price]
    text: str

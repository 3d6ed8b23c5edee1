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
    same_as: str | None  # The model whose prices the user's entry takes.
    factor: float | None  # What they are multiplied by; the rates here include it.
    providers: list[str] | None  # The providers that it holds for; None is all.
    rates: Rates
    long_context: LongContext | None
    longer_contexts: list[LongContext]  # Further thresholds, shortest first.
    tiers: dict[str, float]  # Multipliers.
    regional: float | None
    clouds: dict[str, dict[str, float]]  # Multipliers by cloud and region; "regional" is any other but "us-gov".
    web_search: float | None  # USD per thousand searches.
    peak: PeakHours | None
    window: int | None  # Today's in a listing; in a history, that of the first day.


class Prices(Wire):
    date: str  # Of the bundled table, or of the newer one that is in use.
    updated: bool  # Whether that table came from `costline prices --update`.
    premiums: dict[str, float]  # The user's multiplier for each cloud, for calls whose region is not known.
    user_file: str
    prices: list[Price]
    text: str

"""What a price table holds, whichever file it came from.

Amounts are whole millionths, so a rate in USD per million tokens is also picodollars per token.
Days are ISO strings in UTC, which sort as dates do.
"""

from time import struct_time
from typing import Any

from msgspec import Struct

ONE = 10**6
REQUIRED_RATES = ("input", "output", "cache_read", "cache_write")
RATES = (*REQUIRED_RATES, "cache_write_1h")
TIERS = ("fast", "priority", "ultrafast", "flex", "batch")

# A valid TOML table. Its scalars are only ever read through str(), so they may be left as text.
Fields = dict[str, Any]


class Rates(Struct):
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int | None = None


class LongContext(Struct):
    above: int
    rates: Rates
    unpriced: list[str]  # Tiers with no published rate at this length.


class Peak(Struct):
    times: int
    hours: list[int]
    off_days: list[str]  # Days, and "weekend".

    def covers(self, day: str, moment: struct_time) -> bool:
        is_off = day in self.off_days or (moment.tm_wday >= 5 and "weekend" in self.off_days)
        return moment.tm_hour in self.hours and not is_off


class Price(Struct):
    start: str
    rates: Rates
    long_context: LongContext | None
    tiers: dict[str, int]
    regional: int | None
    web_search: int | None  # Per thousand searches.
    peak: Peak | None


class Entry(Struct):
    """One `[[model]]` or `[[context]]`, with its history oldest first."""

    ids: list[str]
    providers: list[str] | None
    prices: list[Price]
    windows: list[tuple[str, int]]

    def price_on(self, day: str) -> Price | None:
        return next((price for price in reversed(self.prices) if price.start <= day), None)

    def window_on(self, day: str) -> int | None:
        return next((tokens for start, tokens in reversed(self.windows) if start <= day), None)

    def serves(self, provider: str | None) -> bool:
        return provider is None or self.providers is None or provider in self.providers


def millionths(number: object) -> int:
    whole, _, decimals = str(number).replace("_", "").partition(".")
    return int(whole + decimals.ljust(6, "0"))


def _rates(fields: Fields) -> Rates:
    return Rates(**{name: millionths(fields[name]) for name in RATES if name in fields})


def _price(fields: Fields) -> Price:
    long, peak = fields.get("long_context"), fields.get("peak")
    return Price(
        start=str(fields["from"]),
        rates=_rates(fields),
        long_context=long and LongContext(int(long["above"]), _rates(long), long.get("unpriced", [])),
        tiers={name: millionths(fields[name]) for name in TIERS if name in fields},
        regional=millionths(fields["regional"]) if "regional" in fields else None,
        web_search=millionths(fields["web_search"]) if "web_search" in fields else None,
        peak=peak and _peak(peak),
    )


def _peak(fields: Fields) -> Peak:
    off_days = [str(day) for day in fields.get("off_days", ())]
    return Peak(millionths(fields["times"]), [int(hour) for hour in fields["hours"]], off_days)


def entry(fields: Fields) -> Entry:
    return Entry(
        ids=fields["ids"],
        providers=fields.get("providers"),
        prices=[_price(price) for price in fields.get("price", ())],
        windows=[(str(window["from"]), int(window["tokens"])) for window in fields.get("window", ())],
    )

"""What a price table holds, whichever file it came from.

Amounts are whole millionths, so a rate in USD per million tokens is also picodollars per token.
Days are ISO strings in UTC, which sort as dates do.
"""

from time import struct_time
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

ONE = 10**6
REQUIRED_RATES = ("input", "output", "cache_read", "cache_write")
RATES = (*REQUIRED_RATES, "cache_write_1h")
SURCHARGED_TIERS = ("fast", "priority", "ultrafast")  # These never cost less than the standard tier.
TIERS = (*SURCHARGED_TIERS, "flex", "batch")
CLOUDS = ("bedrock", "vertex", "azure")

Section = Literal["model", "context"]

# A valid table of a TOML or JSON file. Its amounts and days are only ever read through str(), so they may be text.
Fields = dict[str, Any]


def scaled(amount: int, times: int, per: int = ONE) -> int:
    """`amount` × `times` / `per`, to the nearest whole number."""
    return (amount * times + per // 2) // per


class Rates(Struct):
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int | None = None

    def scaled(self, times: int, per: int = ONE) -> "Rates":
        return Rates(
            input=scaled(self.input, times, per),
            output=scaled(self.output, times, per),
            cache_read=scaled(self.cache_read, times, per),
            cache_write=scaled(self.cache_write, times, per),
            cache_write_1h=None if self.cache_write_1h is None else scaled(self.cache_write_1h, times, per),
        )


class LongContext(Struct):
    """The rates of a whole call whose prompt has more than `above` tokens."""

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
    """What a model costs from the day `start` until its next price."""

    start: str
    rates: Rates
    long_contexts: list[LongContext]  # Shortest first.
    tiers: dict[str, int]
    regional: int | None  # Anthropic's US-only inference.
    web_search: int | None  # Per thousand searches.
    peak: Peak | None

    def scaled(self, factor: int) -> "Price":
        """With every rate and fee multiplied."""
        return replace(
            self,
            rates=self.rates.scaled(factor),
            long_contexts=[replace(long, rates=long.rates.scaled(factor)) for long in self.long_contexts],
            web_search=None if self.web_search is None else scaled(self.web_search, factor),
        )


class Entry(Struct):
    """One `[[model]]` or `[[context]]`, with its history oldest first."""

    ids: list[str]
    providers: list[str] | None  # None is every provider.
    prices: list[Price]
    windows: list[tuple[str, int]]
    clouds: dict[str, dict[str, int]]  # The multipliers of regional endpoints; see `clouds.py`.
    same_as: str | None  # In place of prices of its own, those of this model...
    factor: int  # ...multiplied by this.

    def price_on(self, day: str) -> Price | None:
        for price in reversed(self.prices):
            if price.start <= day:
                return price
        return None

    def window_on(self, day: str) -> int | None:
        for start, tokens in reversed(self.windows):
            if start <= day:
                return tokens
        return None


def millionths(number: object) -> int:
    whole, _, decimals = str(number).replace("_", "").partition(".")
    return int(whole + decimals.ljust(6, "0"))


def multipliers(fields: Fields) -> dict[str, int]:
    return {name: millionths(times) for name, times in fields.items()}


def _rates(fields: Fields) -> Rates:
    return Rates(**{name: millionths(fields[name]) for name in RATES if name in fields})


def _long_contexts(written: Fields | list[Fields]) -> list[LongContext]:
    steps = written if isinstance(written, list) else [written]
    return [LongContext(above=step["above"], rates=_rates(step), unpriced=step.get("unpriced", [])) for step in steps]


def _peak(fields: Fields) -> Peak:
    off_days = [str(day) for day in fields.get("off_days", ())]
    return Peak(times=millionths(fields["times"]), hours=fields["hours"], off_days=off_days)


def _price(fields: Fields) -> Price:
    return Price(
        start=str(fields["from"]),
        rates=_rates(fields),
        long_contexts=_long_contexts(fields.get("long_context", [])),
        tiers={name: millionths(fields[name]) for name in TIERS if name in fields},
        regional=millionths(fields["regional"]) if "regional" in fields else None,
        web_search=millionths(fields["web_search"]) if "web_search" in fields else None,
        peak=_peak(fields["peak"]) if "peak" in fields else None,
    )


def entry_of(fields: Fields) -> Entry:
    return Entry(
        ids=fields["ids"],
        providers=fields.get("providers"),
        prices=[_price(price) for price in fields.get("price", ())],
        windows=[(str(window["from"]), window["tokens"]) for window in fields.get("window", ())],
        clouds={cloud: multipliers(regions) for cloud, regions in fields.get("clouds", {}).items()},
        same_as=fields.get("same_as"),
        factor=millionths(fields.get("factor", 1)),
    )

"""The price of one call."""

from msgspec import Struct

from costline.model.rows import Call
from costline.pricing.entries import ONE, Price, Rates

_NEVER = 2**63


class Tariff(Struct, gc=False):
    """Picodollars per token and per search, with every multiplier already applied."""

    rates: Rates
    above: int
    long_rates: Rates | None
    search: int | None

    def cost(self, call: Call) -> int | None:
        """Picodollars, or None if the call used something that has no rate."""
        rates = self.rates
        if call.input + call.cache_read + call.cache_write > self.above:
            # A sum of several requests does not say which of them were long.
            if self.long_rates is None or call.count > 1:
                return None
            rates = self.long_rates
        cost = (
            call.input * rates.input
            + call.output * rates.output
            + call.cache_read * rates.cache_read
            + call.cache_write * rates.cache_write
        )
        if call.cache_write_1h and call.cache_write:
            if rates.cache_write_1h is None:
                return None
            cost += min(call.cache_write_1h, call.cache_write) * (rates.cache_write_1h - rates.cache_write)
        if call.searches:
            if self.search is None:
                return None
            cost += call.searches * self.search
        return cost


def tariff(price: Price, tier: str | None, regional: bool, peak: bool) -> Tariff | None:
    """None if the price has no multiplier for the tier or the region."""
    multipliers = (
        ONE if tier is None else price.tiers.get(tier),
        price.regional if regional else ONE,
        price.peak.times if peak and price.peak else ONE,
    )
    times = per = 1
    for multiplier in multipliers:
        if multiplier is None:
            return None
        times, per = times * multiplier, per * ONE
    long = price.long_context
    return Tariff(
        rates=_scaled(price.rates, times, per),
        above=long.above if long else _NEVER,
        long_rates=_scaled(long.rates, times, per) if long and tier not in long.unpriced else None,
        search=None if price.web_search is None else price.web_search * 1000,
    )


def _scaled(rates: Rates, times: int, per: int) -> Rates:
    def scale(rate: int) -> int:
        return (rate * times + per // 2) // per

    hourly = None if rates.cache_write_1h is None else scale(rates.cache_write_1h)
    return Rates(scale(rates.input), scale(rates.output), scale(rates.cache_read), scale(rates.cache_write), hourly)

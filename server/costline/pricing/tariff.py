"""The price of one call."""

from msgspec import Struct

from costline.model.rows import Call
from costline.model.spend import AtLeast
from costline.pricing.entries import ONE, SURCHARGED_TIERS, Price, Rates

_NEVER = 2**63


class Band(Struct, gc=False):
    """Picodollars per token, with every multiplier applied, for prompts of some range of lengths."""

    rates: Rates
    is_floor: bool  # A multiplier that can only add to the price is not known, and was left out.


class Tariff(Struct, gc=False):
    """What calls cost for one model, hour, tier and place. Whatever is not known makes a floor, never a guess."""

    standard: Band
    long: list[tuple[int, Band | None]]  # By threshold, longest first. None: there is no rate, and no floor either.
    shortest_threshold: int
    search: int | None  # Picodollars per search.

    def band(self, call: Call) -> Band | None:
        """The rates that apply to a call of this length."""
        prompt = call.input + call.cache_read + call.cache_write
        if prompt <= self.shortest_threshold:
            return self.standard
        if call.count > 1:
            # A sum of several requests does not say which of them were long.
            return Band(rates=self.standard.rates, is_floor=True)
        return next(band for above, band in self.long if prompt > above)

    def cost(self, call: Call) -> int | None:
        """Picodollars, as an `AtLeast` if some part of the price is not known. None if nothing is known."""
        band = self.band(call)
        if band is None:
            return None
        rates, is_floor = band.rates, band.is_floor
        cost = (
            call.input * rates.input
            + call.output * rates.output
            + call.cache_read * rates.cache_read
            + call.cache_write * rates.cache_write
        )
        if call.cache_write_1h and call.cache_write:
            if rates.cache_write_1h is None:
                is_floor = True
            else:
                cost += min(call.cache_write_1h, call.cache_write) * (rates.cache_write_1h - rates.cache_write)
        if call.searches:
            if self.search is None:
                is_floor = True
            else:
                cost += call.searches * self.search
        return AtLeast(cost) if is_floor else cost


def tariff_of(price: Price, tier: str | None, surcharges: list[int | None]) -> Tariff | None:
    """`surcharges` are the multipliers that apply besides the tier's, with None for one that is not known."""
    standard = _band(price.rates, tier, price.tiers, surcharges)
    if standard is None:
        return None
    long = []
    for step in reversed(price.long_contexts):
        tiers = {name: times for name, times in price.tiers.items() if name not in step.unpriced}
        long.append((step.above, _band(step.rates, tier, tiers, surcharges)))
    return Tariff(
        standard=standard,
        long=long,
        shortest_threshold=price.long_contexts[0].above if price.long_contexts else _NEVER,
        search=None if price.web_search is None else price.web_search * 1000,
    )


def _band(rates: Rates, tier: str | None, tiers: dict[str, int], surcharges: list[int | None]) -> Band | None:
    if tier is not None and tier not in tiers and tier not in SURCHARGED_TIERS:
        # Flex, batch or a tier that we have never heard of may cost any amount less, so nothing is a safe floor.
        return None
    multipliers = [ONE if tier is None else tiers.get(tier), *surcharges]
    times = per = 1
    for multiplier in multipliers:
        if multiplier is not None:
            times *= multiplier
            per *= ONE
    return Band(rates=rates.scaled(times, per), is_floor=None in multipliers)

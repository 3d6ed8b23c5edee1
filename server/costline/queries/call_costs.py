"""Takes one call's cost apart: by kind of token, and what it paid for missing the cache. All in picodollars."""

from costline.model.mutable_struct import MutableStruct
from costline.model.rows import Call
from costline.pricing.table import PriceTable

_ROUNDING = 1000  # Agents work out costs in floats, so their figures can be off by this much.


class KindCosts(MutableStruct):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    fees: int = 0

    def add(self, other: "KindCosts") -> None:
        self.input += other.input
        self.output += other.output
        self.cache_read += other.cache_read
        self.cache_write += other.cache_write
        self.fees += other.fees

    @property
    def sum(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write + self.fees


def split(call: Call, table: PriceTable) -> KindCosts | None:
    """As the agent recorded it, or else at the rates that give the call's cost. None if neither is known.

    Recorded parts can add up to less than the recorded cost. What the rest paid for is not known.
    """
    cost, recorded = call.picodollars, call.recorded_costs
    if cost is None:
        return _at_table_rates(call, table)
    if recorded:
        costs = KindCosts(recorded.input, recorded.output, recorded.cache_read, recorded.cache_write)
        missing = cost - costs.sum
        return _without_rounding(costs, missing) if missing >= -_ROUNDING else None
    listed = _at_table_rates(call, table)
    return _without_rounding(listed, cost - listed.sum) if listed and abs(listed.sum - cost) <= _ROUNDING else None


def _without_rounding(costs: KindCosts, missing: int) -> KindCosts:
    if 0 < abs(missing) <= _ROUNDING:
        largest = max(costs.__struct_fields__, key=lambda kind: getattr(costs, kind))
        setattr(costs, largest, getattr(costs, largest) + missing)
    return costs


def _at_table_rates(call: Call, table: PriceTable) -> KindCosts | None:
    tariff = table.tariff(call)
    band = tariff.band(call) if tariff else None
    if tariff is None or band is None:
        return None
    rates = band.rates
    uncached, output, read = call.input * rates.input, call.output * rates.output, call.cache_read * rates.cache_read
    fees = call.searches * (tariff.search or 0)
    # What is written can be at two rates, by how long it is kept.
    written = (tariff.cost(call) or 0) - (uncached + output + read + fees)
    return KindCosts(uncached, output, read, written, fees)


def cost_of_miss(call: Call, lost_tokens: int, previous: Call | None, table: PriceTable) -> int | None:
    """What a call paid for the tokens that it lost, beyond reading them from the cache. None if a rate is unknown."""
    costs = split(call, table)
    read_rate = _cache_read_rate(call, costs, previous, table) if costs else None
    if costs is None or read_rate is None:
        return None
    # The lost tokens begin the prompt, and what is written to the cache comes before what is not.
    written = min(lost_tokens, call.cache_write)
    uncached = min(lost_tokens - written, call.input)
    paid = costs.cache_write * written // (call.cache_write or 1) + costs.input * uncached // (call.input or 1)
    return max(paid - round((written + uncached) * read_rate), 0)


def _cache_read_rate(call: Call, costs: KindCosts, previous: Call | None, table: PriceTable) -> float | None:
    if call.cache_read:
        return costs.cache_read / call.cache_read
    tariff = table.tariff(call)
    band = tariff.band(call) if tariff else None
    if tariff and band and abs((tariff.cost(call) or 0) - costs.sum) <= _ROUNDING:
        return band.rates.cache_read
    # The agent has rates of its own. The reply before this one shows them, if it paid the same for its output.
    if previous and previous.model == call.model and previous.cache_read and previous.output and call.output:
        before = split(previous, table)
        if before and abs(before.output / previous.output - costs.output / call.output) <= _ROUNDING:
            return before.cache_read / previous.cache_read
    return None

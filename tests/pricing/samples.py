"""An invented model, and short ways to price a call."""

from datetime import UTC, datetime
from decimal import Decimal

from costline.model.rows import Call
from costline.model.spend import AtLeast
from costline.pricing.table import PriceTable

ACME = """\
[[model]]
ids = ["acme-large", "acme-large[1m]"]
[[model.price]]             # a comment
from = 2026-03-01
input = 2.00
output = 10.00
cache_read = 0.20
cache_write = 2.50
cache_write_1h = 4.00
fast = 2
[model.price.long_context]
above = 200_000
input = 4.00
output = 15.00
cache_read = 0.40
cache_write = 5.00

[[context]]
ids = ["acme-large"]
[[context.window]]
from = 2026-03-01
tokens = 1_000_000
"""
MILLION = 1_000_000


def load(home, content=None):
    file = home / "prices.toml"
    if content is not None:
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return PriceTable.load(str(file))


def at(moment):
    return round(datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() * 1000)


def call(model, when="2027-01-02", **fields):
    counts = {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0}
    return Call("key", at(when) if isinstance(when, str) else when, model, **counts | fields)


def usd(table, model, when="2027-01-02", **fields):
    """A price that is known in full as a Decimal, a floor as `at_least(...)`, and None for an unpriced call."""
    cost = table.price(call(model, when, **fields))
    if cost is None:
        return None
    dollars = Decimal(int(cost)) / 10**12
    return at_least(dollars) if type(cost) is AtLeast else dollars


def at_least(dollars):
    return "at least", Decimal(dollars)

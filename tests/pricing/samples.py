"""An invented model, and short ways to price a call."""

from datetime import UTC, datetime
from decimal import Decimal

from costline.model.rows import Call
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


def usd(table, model, when="2027-01-02", **fields):
    counts = {"input": 0, "output": 0, "cache_read": 0, "cache_write": 0}
    call = Call("key", at(when) if isinstance(when, str) else when, model, **counts | fields)
    tariff = table.tariff(call)
    cost = tariff and tariff.cost(call)
    return None if cost is None else Decimal(cost) / 10**12

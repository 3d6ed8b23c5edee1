"""When a session's prompt cache runs out, and what writing it again would cost."""

from typing import NamedTuple

from msgspec.structs import replace

from costline.model.spend import Spend, spend_of
from costline.queries.context import SessionContext

_FIVE_MINUTES = 300_000
_ONE_HOUR = 3_600_000


class CacheExpiry(NamedTuple):
    time: int
    rewrite: Spend  # The cached tokens as one cache write, priced from the table.


def cache_expiry(context: SessionContext) -> CacheExpiry | None:
    """None unless the latest reply wrote to the cache, since only a write says how long the cache is kept."""
    reply = context.last_reply()
    if not (reply and reply.tokens and context.tree and context.node and context.node.main):
        return None
    call = context.tree.sums(context.node.main).last_call
    if call is None or call.time != reply.time or not (call.time and call.cache_write):
        return None
    is_kept_an_hour = call.cache_write_1h > 0
    cached = call.cache_read + call.cache_write
    rewrite = replace(
        call,
        input=0,
        output=0,
        cache_read=0,
        cache_write=cached,
        cache_write_1h=cached if is_kept_an_hour else 0,
        searches=0,
        picodollars=None,
        recorded_costs=None,
        partial=False,
    )
    lifetime = _ONE_HOUR if is_kept_an_hour else _FIVE_MINUTES
    return CacheExpiry(call.time + lifetime, spend_of([rewrite], [context.services.table.price(rewrite)]))

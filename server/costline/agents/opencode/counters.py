"""Spend that only an OpenCode 2 session's counters hold: titles, and turns that were undone before they were read."""

from functools import reduce

from msgspec.structs import replace

from costline.agents.usage import Usage, usage_of_call
from costline.model.rows import Call


def remainder_call(key: str, time: int, usage: Usage, since: int) -> Call:
    """It counts in tokens and dollars, and not in calls. The counters cover no call from before `since`."""
    return Call(
        key=key,
        time=time,
        model="unknown",
        input=usage.input,
        output=usage.output,
        cache_read=usage.cache_read,
        cache_write=usage.cache_write,
        # The counters are sums of binary floats, whose last digits are noise.
        picodollars=round(usage.picodollars, -2) or None,
        began=since,
        provider="",
        kind="side",
        count=0,
    )


def _overlap(remainders: list[Call], calls: list[Call]) -> Usage:
    """How much of the remainders these calls account for. Some of them can be the remainders of another reading."""
    since = min((row.began for row in remainders), default=0)
    room = reduce(Usage.plus, map(usage_of_call, remainders), Usage())
    overlap = Usage()
    for call in sorted(calls, key=lambda call: (not call.count, call.time)):
        with_it = overlap.plus(usage_of_call(call))
        # The counters hold a call whole or not at all. An older copy of the database never knew the later ones.
        if call.time >= since and not (call.count and with_it.excess_over(room).tokens):
            overlap = with_it
    return overlap


def remainders_without(remainders: list[Call], calls: list[Call]) -> list[Call]:
    """Take out of the remainders what these calls already account for."""
    to_take, keys = _overlap(remainders, calls), {call.key for call in calls}
    left: dict[str, Usage] = {}
    # First from those that the other reading has too, and then from the latest.
    for row in sorted(remainders, key=lambda row: (row.key in keys, row.time), reverse=True):
        left[row.key] = usage_of_call(row).excess_over(to_take)
        to_take = to_take.excess_over(usage_of_call(row))
    return [
        replace(remainder_call(row.key, row.time, left[row.key], since=row.began), branch=row.branch)
        for row in remainders
        if left[row.key].tokens
    ]

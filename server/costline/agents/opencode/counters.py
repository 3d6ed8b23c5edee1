"""Spend that only an OpenCode 2 session's counters hold: titles, and turns that were undone before they were read."""

from functools import reduce

from costline.agents.opencode.records import Usage
from costline.model.rows import Call, Row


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


def _usage_of(call: Call) -> Usage:
    return Usage(call.input, call.output, call.cache_read, call.cache_write, call.picodollars or 0)


def remainders_without(remainders: list[Row], calls: list[Call]) -> list[Row]:
    """Take out of the remainders, the latest first, what these calls already account for."""
    since = min((row.began for row in remainders if type(row) is Call), default=0)
    to_take = reduce(Usage.plus, (_usage_of(call) for call in calls if call.time >= since), Usage())
    reduced: list[Row] = []
    for row in reversed(remainders):
        if type(row) is not Call:
            reduced.append(row)
            continue
        left = _usage_of(row).excess_over(to_take)
        to_take = to_take.excess_over(_usage_of(row))
        if left.tokens:
            call = remainder_call(row.key, row.time, left, since=row.began)
            call.branch = row.branch
            reduced.append(call)
    return reduced[::-1]

"""Sums of calls, and the label that says how far a sum can be trusted."""

from collections.abc import Iterable
from operator import sub
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from costline.model.rows import Call

PICO = 10**12  # Money is summed as whole picodollars, so the order of calls cannot change a total.

Label = Literal["reported", "estimate", "floor", "estimatedFloor", "unpriced", "absent"]


class Spend(Struct, array_like=True, gc=False):
    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    picodollars: int = 0
    reported: int = 0  # Records whose cost the agent wrote.
    estimated: int = 0  # Records priced from the table.
    unpriced: int = 0
    gaps: int = 0  # Known reasons to think that more was spent.

    def add(self, other: "Spend") -> None:
        self.calls += other.calls
        self.input += other.input
        self.output += other.output
        self.cache_read += other.cache_read
        self.cache_write += other.cache_write
        self.picodollars += other.picodollars
        self.reported += other.reported
        self.estimated += other.estimated
        self.unpriced += other.unpriced
        self.gaps += other.gaps

    def minus(self, other: "Spend") -> "Spend":
        return Spend(*map(sub, astuple(self), astuple(other)))

    @property
    def label(self) -> Label:
        if not (self.reported or self.estimated):
            return "unpriced" if self.unpriced else "absent"
        if self.unpriced or self.gaps:
            return "estimatedFloor" if self.estimated else "floor"
        return "estimate" if self.estimated else "reported"

    @property
    def usd(self) -> float | None:
        return self.picodollars / PICO if self.reported or self.estimated else None


def spend_of(calls: Iterable[Call], costs: Iterable[int | None]) -> Spend:
    """A cost of None is an unpriced call."""
    # Summed in locals, as this runs for every call of a scan and a Struct's fields are slow to set.
    count = fresh = output = read = written = picodollars = reported = estimated = unpriced = gaps = 0
    for call, cost in zip(calls, costs, strict=True):
        count += call.count
        fresh += call.input
        output += call.output
        read += call.cache_read
        written += call.cache_write
        if call.partial:
            gaps += 1
        if cost is None:
            unpriced += call.count or 1
        elif call.picodollars is None:
            picodollars += cost
            estimated += 1
        else:
            picodollars += cost
            reported += 1
    return Spend(count, fresh, output, read, written, picodollars, reported, estimated, unpriced, gaps)


def total(parts: Iterable[Spend]) -> Spend:
    result = Spend()
    for part in parts:
        result.add(part)
    return result

"""Sums of calls, and the label that says how far a sum can be trusted."""

from collections.abc import Iterable
from operator import sub
from typing import Literal

from msgspec.structs import astuple

from costline.model.mutable_struct import MutableStruct
from costline.model.rows import Call

PICO = 10**12  # Money is summed as whole picodollars, so the order of calls cannot change a total.

Label = Literal["reported", "estimate", "floor", "estimatedFloor", "unpriced", "absent"]


class AtLeast(int):
    """The known part of a call's price, in picodollars. A fee, tier or region with no known rate may add to it."""

    __slots__ = ()


class Spend(MutableStruct, array_like=True):
    """The sum of some calls. Sums add and subtract field by field, and the label follows from the counts."""

    calls: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    picodollars: int = 0
    reported: int = 0  # Records whose cost the agent wrote.
    estimated: int = 0  # Records priced from the table.
    unpriced: int = 0
    unfinished: int = 0  # Priced records whose final token count never came.
    underpriced: int = 0  # Finished records whose price is only a floor.
    gaps: int = 0  # Other known reasons to think that more was spent.

    def add(self, other: "Spend") -> None:
        self.calls += other.calls
        self.input += other.input
        self.output += other.output
        self.cache_read += other.cache_read
        self.cache_write += other.cache_write
        self.picodollars += other.picodollars
        self.reported += other.reported
        self.estimated += other.estimated
        if other.unpriced or other.unfinished or other.underpriced or other.gaps:
            self.unpriced += other.unpriced
            self.unfinished += other.unfinished
            self.underpriced += other.underpriced
            self.gaps += other.gaps

    def minus(self, other: "Spend") -> "Spend":
        return Spend(*map(sub, astuple(self), astuple(other)))

    @property
    def doubtful(self) -> int:
        """How many calls may have cost more than this sum says."""
        return self.unpriced + self.unfinished + self.underpriced

    @property
    def label(self) -> Label:
        if not (self.reported or self.estimated):
            return "unpriced" if self.unpriced else "absent"
        if self.doubtful or self.gaps:
            return "estimatedFloor" if self.estimated else "floor"
        return "estimate" if self.estimated else "reported"

    @property
    def usd(self) -> float | None:
        return self.picodollars / PICO if self.reported or self.estimated else None


def spend_of(calls: Iterable[Call], costs: Iterable[int | None]) -> Spend:
    """A cost of None is an unpriced call."""
    # Summed in locals, as this runs for every call of a scan.
    count = uncached = output = read = written = picodollars = 0
    reported = estimated = unpriced = unfinished = underpriced = 0
    for call, cost in zip(calls, costs, strict=True):
        count += call.count
        uncached += call.input
        output += call.output
        read += call.cache_read
        written += call.cache_write
        if cost is None:
            unpriced += call.count or 1
            continue
        picodollars += cost
        if call.picodollars is None:
            estimated += 1
        else:
            reported += 1
        if call.partial:
            unfinished += 1
        elif type(cost) is AtLeast:
            underpriced += 1
    return Spend(
        count, uncached, output, read, written, picodollars, reported, estimated, unpriced, unfinished, underpriced
    )


def total(parts: Iterable[Spend]) -> Spend:
    result = Spend()
    for part in parts:
        result.add(part)
    return result

"""Sums of calls, and the label that says how far a sum can be trusted."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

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

    def add_call(self, call: Call, cost: int | None, sign: int = 1) -> None:
        """Count a call at `cost`, or with a `sign` of -1 take it back."""
        self.calls += sign * call.count
        self.input += sign * call.input
        self.output += sign * call.output
        self.cache_read += sign * call.cache_read
        self.cache_write += sign * call.cache_write
        if call.partial:
            self.gaps += sign
        if cost is None:
            self.unpriced += sign * (call.count or 1)
            return
        self.picodollars += sign * cost
        if call.picodollars is None:
            self.estimated += sign
        else:
            self.reported += sign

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
        return Spend(*(getattr(self, name) - getattr(other, name) for name in Spend.__struct_fields__))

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


def total(parts: Iterable[Spend]) -> Spend:
    result = Spend()
    for part in parts:
        result.add(part)
    return result

"""Arithmetic on usage, for agents that record running totals beside their calls."""

from msgspec import Struct

from costline.model.rows import Call


class Usage(Struct, array_like=True, frozen=True, gc=False):
    input: int = 0
    output: int = 0  # With reasoning.
    cache_read: int = 0
    cache_write: int = 0
    picodollars: int = 0  # 0 means that the agent had no price.

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            picodollars=self.picodollars + other.picodollars,
        )

    def excess_over(self, other: "Usage") -> "Usage":
        """Field by field, and never below zero."""
        return Usage(
            input=max(self.input - other.input, 0),
            output=max(self.output - other.output, 0),
            cache_read=max(self.cache_read - other.cache_read, 0),
            cache_write=max(self.cache_write - other.cache_write, 0),
            picodollars=max(self.picodollars - other.picodollars, 0),
        )


def usage_of_call(call: Call) -> Usage:
    return Usage(call.input, call.output, call.cache_read, call.cache_write, call.picodollars or 0)

"""Says which calls and which summaries can be the same spend, since they share no id.

One machine can have a subagent's file while another has only the parent's summary of it. Both then give those rows the
same part, and a team's database counts one account of each part.
"""

from typing import ClassVar, NamedTuple
from zlib import crc32

from costline.model.tree import Node, SessionStream

ANY_PART = 0  # It is not known which, so the chat's parts are taken as one.


class Place(NamedTuple):
    part: int | None = None  # None for a call that no summary can stand for.
    is_summary: bool = False


class Parts:
    """Of one chat. This base is for an agent that records no summaries."""

    go_by_key: ClassVar[bool] = False  # If so, `of_key` says more than `of_stream`.

    def of_stream(self, node: Node, stream: SessionStream) -> Place:
        return Place()

    def of_key(self, key: str) -> Place:
        return Place()

    def of_missing_calls(self, node: Node) -> Place:
        """For a session whose spend is in no record here."""
        return Place()


def part_named(name: str) -> int:
    return 1 + crc32(name.encode(errors="backslashreplace"))

"""Says which calls and which summaries can be the same spend, since they share no id.

One machine can have a subagent's file while another has only the parent's summary of it. Both then give those rows the
same part, and a team's database counts one account of each part.
"""

from zlib import crc32

from msgspec import Struct

from costline.model.tree import Node, SessionStream

ANY_PART = 0  # It is not known which, so the chat's parts are taken as one.


class Membership(Struct, frozen=True, gc=False):
    """Which part a row belongs to, and whether it is a call or a summary."""

    part: int | None = None  # None for a call that no summary can stand for.
    is_summary: bool = False


class Parts:
    """Of one chat. This base is for an agent that records no summaries."""

    def of_call(self, node: Node, stream: SessionStream, key: str) -> Membership:
        return Membership()

    def of_missing_calls(self, node: Node) -> Membership:
        """For a session whose spend is in no record here."""
        return Membership()


def part_named(name: str) -> int:
    return 1 + crc32(name.encode(errors="backslashreplace"))

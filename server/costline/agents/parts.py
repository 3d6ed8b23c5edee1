"""Says which calls and which summaries can be the same spend on two machines, though they share no id.

One machine can have a subagent's file while another has only the parent's summary of it. Both then give those rows the
same part, and a team's database counts one account of each part. A call's id can also depend on which other files a
machine has. The database then looks for the same call under other ids.
"""

from zlib import crc32

from msgspec import Struct

from costline.model.history import History
from costline.model.rows import Call
from costline.model.tree import Node, SessionStream

ANY_PART = 0  # It is not known which, so the chat's parts are taken as one.


class Membership(Struct, frozen=True, gc=False):
    """Which part a row belongs to, and whether it is a call or a summary."""

    part: int | None = None  # None for a call that no summary can stand for.
    is_summary: bool = False
    parent_chat: str | None = None  # The session that the part is of, if this machine lacks that session's file.
    # Set only if this copy of a call is in doubt: the session that may have made it, which can be the one it is in.
    possible_owner: str | None = None


class Parts:
    """Of one chat. This base is for an agent that records no summaries."""

    def of_call(self, node: Node, stream: SessionStream, history: History, call: Call) -> Membership:
        return Membership()

    def of_missing_calls(self, node: Node) -> Membership:
        """For a session whose spend is in no record here."""
        return Membership()

    def name_of_subagent(self, node: Node) -> str | None:
        """The chat or parent chat that its rows, or its children's, have on a machine without the files above it."""
        return None


def part_named(name: str) -> int:
    return 1 + crc32(name.encode(errors="backslashreplace"))

"""The records that a session's source gives its reader. They are the same for every version of OpenCode.

A source makes them from the agent's rows or files, and leaves out all conversation text.
"""

from typing import Literal
from zlib import crc32

from msgspec import Struct
from msgspec.json import encode

from costline.agents.usage import Usage
from costline.model.rows import Outcome


class ToolResult(Struct, array_like=True, gc=False):
    name: str
    outcome: Outcome
    size: int | None
    time: int


class Step(Struct, array_like=True, gc=False):
    """One request whose usage was recorded."""

    number: int  # Within its message, from 1.
    time: int
    usage: Usage
    tools: list[ToolResult]


class Session(Struct, tag="session", omit_defaults=True, gc=False):
    """It comes first in every read."""

    id: str
    created: int
    parent: str | None = None
    directory: str | None = None
    role: str | None = None
    title_position: int | None = None
    children: list[str] = []


class Message(Struct, tag="message", omit_defaults=True, gc=False):
    """One that `is_open` will be given again, with whatever it has gained."""

    id: str
    created: int
    kind: Literal["prompt", "other user message", "reply", "compaction"]
    has_ended: bool = False  # It was completed, or the session has gone on without it.
    is_open: bool = False
    model: str | None = None
    provider: str | None = None
    effort: str | None = None
    steps: list[Step] = []
    other_tools: list[ToolResult] = []  # Those of no step.
    unrecorded_requests: int = 0
    is_in_counters: bool = False
    is_damaged: bool = False

    @property
    def is_from_model(self) -> bool:
        return self.kind in ("reply", "compaction")


class Undo(Struct, tag="undo", gc=False):
    """The messages after this one were deleted. None means all of them."""

    last_kept: str | None


class Counters(Struct, tag="counters", gc=False):
    """All that an OpenCode 2 session has spent, as of the messages before this record."""

    total: Usage
    time: int
    imported_at: int  # When the session came from OpenCode 1, or 0.
    imported: Usage | None  # What the counters began with. Only the first such record has it.


Record = Session | Message | Undo | Counters


def title_position(title: str | None) -> int | None:
    """A title's position is negative, and differs for each title so that a renamed chat's is read again."""
    if not title or title.startswith(("New session - ", "Child session - ")):
        return None  # OpenCode's placeholders say less than the first prompt does.
    return -1 - crc32(title.encode(errors="replace"))


def split_title(title: str | None) -> tuple[str | None, str | None]:
    """The title itself and the kind of subagent, from one like "Find the bug (@explore subagent)"."""
    if title and title.endswith(" subagent)") and " (@" in title:
        words, _, role = title.removesuffix(" subagent)").rpartition(" (@")
        return words, role
    return title, None


def with_position(record: Record) -> tuple[int, bytes]:
    """A message's position is the time at which it was created: row numbers are used again after an undo."""
    return record.created if isinstance(record, Message) else 0, encode(record)


def text_record(text: str | None) -> bytes:
    """What `records_at` gives for a title or a prompt."""
    return encode({"text": text})

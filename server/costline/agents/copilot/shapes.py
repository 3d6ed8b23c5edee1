"""The parts of Copilot's events that are read. A row of its database comes as an event too."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Raw
from msgspec.json import Decoder

from costline.agents.decoding import DECODE_ERRORS, NO_TEXT, Count, Name, Shape, Time, milliseconds

_PICODOLLARS_PER_NANO_UNIT = 10  # A credit is a cent.

NanoUnits = Annotated[float, Meta(ge=0, le=10**16)]


class Charge(Shape, rename="camel"):
    total_nano_aiu: NanoUnits | None = None


def picodollars(nano_units: float | None) -> int | None:
    """GitHub's own price. With the user's own provider it is zero, which is no price."""
    return round(nano_units * _PICODOLLARS_PER_NANO_UNIT) if nano_units else None


class Usage(Shape, rename="camel"):
    model: Name = "unknown"
    input_tokens: Count = 0  # With cache reads and writes.
    output_tokens: Count = 0  # With reasoning.
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    total_nano_aiu: NanoUnits | None = None
    copilot_usage: Charge | None = None
    initiator: str | None = None
    duration: float = 0
    reasoning_effort: Name | None = None
    max_prompt_tokens: Count | None = None
    turn_index: int | None = None

    @property
    def uncached_tokens(self) -> int:
        return max(self.input_tokens - self.cache_read_tokens - self.cache_write_tokens, 0)


class Requests(Shape):
    count: Count = 0


class ModelTotal(Shape, rename="camel"):
    requests: Requests | None = None
    usage: Usage | None = None
    total_nano_aiu: NanoUnits | None = None


class Place(Shape):
    cwd: str | None = None
    branch: Name | None = None


class Result(Shape):
    content: Raw = NO_TEXT


class Failure(Shape):
    code: str | None = None


class Data(Shape, rename="camel"):
    """The fields of all the kinds of event that are read."""

    session_id: Name | None = None
    start_time: Time | None = None
    copilot_version: str | None = None
    context: Place | None = None
    branch: Name | None = None
    source: str | None = None
    usage: Usage | None = None
    compaction_tokens_used: Usage | None = None
    success: bool = True
    model: Name = "unknown"
    output_tokens: Count = 0
    tool_requests: list[Raw] = []
    tool_call_id: Name = ""
    tool_name: Name = "unknown"
    result: Result | None = None
    error: Failure | str | None = None
    agent_name: Name | None = None
    agent_display_name: Name | None = None
    parent_id: Name | None = None
    info_type: str | None = None
    model_metrics: dict[str, ModelTotal] = {}
    events_file_size_bytes: int | None = None  # Only totals that are cumulative have it.
    problem: str | None = None
    has_table: bool = True


class Event(Shape, rename="camel"):
    type: str = ""
    id: Name = ""
    timestamp: Time | None = None
    agent_id: Name | None = None
    data: Raw = NO_TEXT


decode_event = Decoder(Event)

# The events whose meaning depends on which calls came before them.
_ORDERED = frozenset(
    {
        "abort",
        "assistant.message",
        "session.compaction_complete",
        "session.context_changed",
        "session.info",
        "session.resume",
        "session.shutdown",
        "session.start",
        "tool.execution_complete",
        "user.message",
    }
)
_OFTEN_UNORDERED = (b'{"type":"assistant.turn_', b'{"type":"tool.execution_start"', b'{"type":"session.usage_record"')
_TOOL_END = b'{"type":"tool.execution_complete"'


def time_of_event(line: bytes) -> int:
    """0 for an event that may come on either side of a row."""
    # Copilot writes the type first and the time nearly last, so most lines need not be decoded whole.
    if line.startswith(_OFTEN_UNORDERED):
        return 0
    if line.startswith(_TOOL_END):
        with suppress(*DECODE_ERRORS):
            return milliseconds(decode_event.decode(b"{" + line[line.rindex(b'"timestamp"') :]).timestamp)
    try:
        event = decode_event.decode(line)
    except DECODE_ERRORS:
        return 0
    return milliseconds(event.timestamp) if event.type in _ORDERED else 0

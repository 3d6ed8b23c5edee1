"""Pi's entries, and the calls and tool results in them."""

from math import floor

from msgspec import Raw, field

from costline.agents.decoding import NO_TEXT, Count, Dollars, Name, Shape, Time
from costline.model.rows import Call, Outcome, RecordedCosts, Tool

UNKNOWN_MODEL = "unknown"

_PICO = 1e12
_ROUNDING = 1e-9  # Dollars. Pi adds up binary floats.


class Cost(Shape, rename="camel"):
    # Only the total must be sound for a call to count.
    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    total: Dollars = 0


class Usage(Shape, rename="camel"):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = field(default=0, name="cacheWrite1h")
    cost: Cost | Dollars = 0  # A plain number in a child's summary.
    turns: Count = 1


class Block(Shape):
    type: str = ""
    text: Raw = NO_TEXT


class Message(Shape, rename="camel"):
    role: str = ""
    content: list[Block] | str = ""
    provider: Name | None = None
    model: Name | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    thinking_level: Name | None = None
    response_model: Name | None = None
    tool_name: Name = "unknown"
    details: Raw = NO_TEXT
    is_error: bool = False
    duration_ms: float | None = None
    timestamp: int = 0  # Of a reply, when its request was sent.


class Entry(Shape, rename="camel"):
    type: str = ""
    id: Name | None = None
    parent_id: Name | None = ""  # Empty in version 1, where each entry follows the one before.
    timestamp: Time | None = None
    message: Message | None = None
    usage: Usage | None = None


class RareFields(Shape, rename="camel"):
    """The fields of the rarer entries."""

    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None
    provider: Name | None = None
    model: Name | None = None
    model_id: Name | None = None
    thinking_level: Name | None = None
    name: str | None = None
    kind: str = ""
    summary: str = ""
    custom_type: str = ""
    content: Raw = NO_TEXT
    details: Raw = NO_TEXT


def call_of(usage: Usage | None, key: str, time: int, provider: str | None, model: str | None) -> Call | None:
    """None if nothing was billed."""
    if usage is None:
        return None
    cost = usage.cost
    if isinstance(cost, Cost):
        dollars, by_kind = cost.total, _by_kind(cost)
    else:
        dollars, by_kind = cost, None
    if not (usage.input or usage.output or usage.cache_read or usage.cache_write or dollars):
        return None
    # Keywords would make this four times as slow.
    call = Call(key, time, model or UNKNOWN_MODEL, usage.input, usage.output, usage.cache_read, usage.cache_write)
    call.picodollars, call.recorded_costs = floor(dollars * _PICO + 0.5) or None, by_kind
    call.provider = provider or ""  # No vendor's name, so the table will not guess.
    if usage.cache_write_1h:
        call.cache_write_1h = min(usage.cache_write_1h, usage.cache_write)
    return call


def _by_kind(cost: Cost) -> RecordedCosts | None:
    """None unless the four costs are a split of the total. They can be estimates beside a provider's own total."""
    uncached, output, read, written = cost.input, cost.output, cost.cache_read, cost.cache_write
    if uncached < 0.0 or output < 0.0 or read < 0.0 or written < 0.0:
        return None
    if not 0.0 < uncached + output + read + written <= cost.total + _ROUNDING:
        return None
    return RecordedCosts(
        floor(uncached * _PICO + 0.5),
        floor(output * _PICO + 0.5),
        floor(read * _PICO + 0.5),
        floor(written * _PICO + 0.5),
    )


def reply_of(message: Message, key: str, time: int, began: int) -> Call | None:
    call = call_of(message.usage, key, time, message.provider, message.response_model or message.model)
    if call:
        call.effort = message.thinking_level
        call.began = began
        if message.stop_reason in ("error", "aborted"):
            call.partial = True  # The closing count of output never came.
        if not isinstance(message.content, str):
            for block in message.content:
                if block.type == "toolCall":
                    call.tools += 1
    return call


def tool_of(message: Message, time: int, inherited: bool = False) -> Tool:
    outcome: Outcome = "ok"
    if message.is_error:
        # With no duration the tool never ran, but a blocked tool and an unknown one look the same.
        outcome = "failedOrDenied" if message.duration_ms is None else "failed"
    if isinstance(message.content, str):
        size = len(message.content.encode())
    else:
        size = 0
        for block in message.content:
            if block.text:
                size += len(block.text) - 2  # Without its quotation marks.
    return Tool(message.tool_name, outcome, size, time, inherited)

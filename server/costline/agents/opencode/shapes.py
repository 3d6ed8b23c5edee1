"""The JSON that OpenCode stores, and how one of its messages becomes a record."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple, TypeVar

from msgspec import Meta, Raw, field
from msgspec.structs import replace

from costline.agents.decoding import (
    LATEST,
    NO_TEXT,
    Count,
    Dollars,
    Name,
    Shape,
    decode_or_salvage,
    parse,
    stored_size,
    string_in,
)
from costline.agents.opencode.records import Message, Step, ToolResult
from costline.agents.usage import Usage
from costline.model.rows import Outcome
from costline.model.spend import PICO

T = TypeVar("T")

Milliseconds = Annotated[int, Meta(ge=0, lt=LATEST)]

_DENIALS = ("The user rejected", "The user has specified a rule", "The user declined")
_FIELDS_THAT_BILL = (".tokens", ".cost", ".type", ".role", ".time.created")


class Cache(Shape):
    read: Count = 0
    write: Count = 0


class Tokens(Shape):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = field(default_factory=Cache)
    total: Count | None = None

    @property
    def output_has_reasoning(self) -> bool:
        """As in 1.1.65 and 1.2.27."""
        return self.total == self.input + self.output + self.cache.read + self.cache.write


class Times(Shape):
    created: Milliseconds = 0
    streamed: Milliseconds = 0
    completed: Milliseconds = 0
    end: Milliseconds = 0


class ToolError(Shape):
    type: str = ""
    message: str = ""


class ToolState(Shape):
    status: str = ""
    output: Raw = NO_TEXT  # Version 1.
    content: Raw = NO_TEXT  # Version 2.
    error: str | ToolError | None = None
    time: Times | None = None


class Part(Shape):
    """A part of a version 1 message, or an item in the content of a version 2 message."""

    type: str = ""
    text: Raw = NO_TEXT
    synthetic: bool = False
    tool: Name | None = None  # Version 1.
    name: Name | None = None  # Version 2.
    state: ToolState | None = None
    time: Times | None = None
    tokens: Tokens | None = None
    cost: Dollars = 0


class Paths(Shape):
    cwd: str | None = None


class MessageV1(Shape, rename={"model": "modelID", "provider": "providerID"}):
    role: str = ""
    time: Times = field(default_factory=Times)
    model: Name | None = None
    provider: Name | None = None
    variant: Name | None = None
    summary: Raw = NO_TEXT  # True for a compaction. A user's message has an object here.
    path: Paths | None = None
    tokens: Tokens | None = None
    cost: Dollars = 0


class Model(Shape, rename={"provider": "providerID"}):
    id: Name | None = None
    provider: Name | None = None
    variant: Name | None = None


class MessageV2(Shape):
    time: Times = field(default_factory=Times)
    text: Raw = NO_TEXT
    status: str = ""  # Of a compaction.
    model: Model = field(default_factory=Model)
    content: list[Part] = []
    tokens: Tokens | None = None
    cost: Dollars = 0


class StoredPart(NamedTuple):
    data: bytes
    written: int = 0  # When its row was made, if it has one.


def usage_of(tokens: Tokens | None, cost: float) -> Usage:
    if tokens is None:
        return Usage()
    return Usage(
        input=tokens.input,
        output=tokens.output if tokens.output_has_reasoning else tokens.output + tokens.reasoning,
        cache_read=tokens.cache.read,
        cache_write=tokens.cache.write,
        picodollars=round(cost * PICO),
    )


def _decoded(data: bytes, kind: type[T]) -> tuple[T, bool]:
    """What is sound in the data, and whether the rest may have held usage."""
    found, lost = decode_or_salvage(data, kind)
    if found is None:
        return kind(), True
    return found, bool(lost) and any(path.startswith(_FIELDS_THAT_BILL) for path in lost)


def _effort(variant: str | None) -> str | None:
    return None if variant == "default" else variant


def _tool_result(part: Part) -> ToolResult | None:
    """None unless the part is a tool that has finished."""
    state = part.state
    if part.type != "tool" or state is None or state.status not in ("completed", "error"):
        return None
    outcome: Outcome = "ok"
    if state.status == "error":
        error = state.error if isinstance(state.error, ToolError) else ToolError(message=state.error or "")
        is_denied = error.type == "permission.rejected" or error.message.startswith(_DENIALS)
        outcome = "denied" if is_denied else "failed"
    times = state.time or part.time or Times()
    return ToolResult(
        name=part.tool or part.name or "unknown",
        outcome=outcome,
        size=stored_size(state.output or state.content),
        time=times.end or times.completed,
    )


def _is_typed(part: Part) -> bool:
    return part.type == "text" and not part.synthetic


def typed_text(parts: Iterable[StoredPart]) -> str | None:
    """What the user typed in a version 1 message."""
    decoded = (parse(part.data, Part) for part in parts)
    return next((string_in(part.text) for part in decoded if part and _is_typed(part)), None)


def message_v1(message_id: str, created: int, data: bytes, parts: Iterable[StoredPart], release: str) -> Message:
    """Calls come from the parts alone: the message's own figures can span several calls, or include subagents.

    `created` serves if the data has no time. `release` is the version of OpenCode that began the session.
    """
    info, is_damaged = _decoded(data, MessageV1)
    created = info.time.created or created
    if info.role == "user":
        is_prompt = any(_is_typed(_decoded(part.data, Part)[0]) for part in parts)
        return Message(message_id, created, kind="prompt" if is_prompt else "other user message")
    message = Message(
        message_id,
        created,
        kind="compaction" if bytes(info.summary) == b"true" else "reply",
        has_ended=bool(info.time.completed) or is_damaged,
        model=info.model,
        provider=info.provider,
        effort=_effort(info.variant),
        is_damaged=is_damaged,
    )
    requests = 0
    for stored in parts:
        part, is_damaged = _decoded(stored.data, Part)
        message.is_damaged |= is_damaged
        if part.type == "step-start":
            requests += 1
        elif part.type == "step-finish":
            usage = _step_usage(part, info.provider, release)
            if usage.tokens:
                # A part that was imported or copied has the time of that, which is after its message was completed.
                is_original = created <= stored.written <= (info.time.completed or LATEST)
                time = stored.written if is_original else info.time.completed or created
                message.steps.append(Step(len(message.steps) + 1, time, usage, tools=message.other_tools))
                message.other_tools = []
        elif result := _tool_result(part):
            message.other_tools.append(result)
    message.unrecorded_requests = max(requests - len(message.steps), 0)
    return message


def _step_usage(part: Part, provider: str | None, release: str) -> Usage:
    """Where an old release charged some of OpenAI's tokens twice, its cost is dropped for that of the price table."""
    usage, tokens = usage_of(part.tokens, part.cost), part.tokens
    if tokens is None or provider != "openai":
        return usage
    if tokens.total is None and release.startswith("0.") and 0 < usage.cache_read <= usage.input:
        return replace(usage, input=usage.input - usage.cache_read, picodollars=0)
    if tokens.reasoning and tokens.output_has_reasoning:
        return replace(usage, picodollars=0)
    return usage


def message_v2(message_id: str, created: int, kind: str, data: bytes, moved_content: Iterable[bytes]) -> Message:
    """`moved_content` is read only if the message holds none itself."""
    if kind == "user":
        return Message(message_id, created, kind="prompt", is_in_counters=True)
    info, is_damaged = _decoded(data, MessageV2)
    content = info.content or [_decoded(item, Part)[0] for item in moved_content]
    is_compaction = kind == "compaction"
    message = Message(
        message_id,
        created,
        kind="compaction" if is_compaction else "reply",
        has_ended=info.status != "running" if is_compaction else bool(info.time.completed) or is_damaged,
        model=info.model.id,
        provider=info.model.provider,
        effort=_effort(info.model.variant),
        is_in_counters=True,
        is_damaged=is_damaged,
    )
    tools = [result for result in map(_tool_result, content) if result]
    usage = usage_of(info.tokens, info.cost)
    if usage.tokens:
        message.steps = [Step(1, info.time.streamed or info.time.completed or created, usage, tools)]
    else:
        message.other_tools = tools
        # A request that was refused has no content, and costs nothing.
        message.unrecorded_requests = int(bool(content or info.time.streamed))
    return message

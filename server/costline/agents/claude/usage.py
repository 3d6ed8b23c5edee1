"""Turns the Messages API's usage, as Claude Code records it, into calls."""

from msgspec import Raw

from costline.agents.decoding import NO_TEXT, Count, Name, Shape, parse
from costline.model.rows import Call

_LARGEST_PLACEHOLDER = 32  # The output count that a stream announces before any text.


class CacheCreation(Shape):
    ephemeral_1h_input_tokens: Count = 0


class ServerTools(Shape):
    web_search_requests: Count = 0


class Usage(Shape):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation: CacheCreation | None = None
    server_tool_use: ServerTools | None = None
    service_tier: Name | None = None
    inference_geo: str | None = None
    iterations: Raw = NO_TEXT
    speed: str | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens + self.output_tokens


class Iteration(Usage):
    type: str = ""
    model: Name | None = None


def set_usage(call: Call, usage: Usage) -> list[Iteration]:
    """Set a call's counts and price modifiers. Returns its advisor iterations, which the counts leave out."""
    call.input, call.output = usage.input_tokens, usage.output_tokens
    call.cache_read, call.cache_write = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
    call.searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
    call.regional = usage.inference_geo == "us"
    call.tier = "fast" if usage.speed == "fast" else None if usage.service_tier == "standard" else usage.service_tier
    advisors = []
    if usage.iterations and bytes(usage.iterations).count(b'"type"') > 1:
        iterations = parse(usage.iterations, list[Iteration]) or []
        advisors = [iteration for iteration in iterations if iteration.type == "advisor_message"]
        # The top-level split can come from the opening event alone.
        splits = [iteration.cache_creation for iteration in iterations if iteration.type == "message"]
        hour = max(hour, sum(split.ephemeral_1h_input_tokens for split in splits if split))
    call.cache_write_1h = min(hour, call.cache_write) if hour else 0
    return advisors


def was_cut(usage: Usage) -> bool:
    """Whether the stream broke and the output count is still the one it opened with."""
    return usage.output_tokens <= _LARGEST_PLACEHOLDER and bytes(usage.iterations).translate(None, b" \t") == b"[]"


def advisor_part(reply: Call, advisor: Iteration, number: int) -> Call:
    part = Call(f"{reply.key}:advisor{number}", reply.time, advisor.model or "unknown", 0, 0, 0, 0)
    set_usage(part, advisor)
    part.kind, part.count, part.inherited, part.regional = "part", 0, reply.inherited, reply.regional
    return part

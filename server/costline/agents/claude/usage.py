"""Turns the Messages API's usage, as Claude Code records it, into calls."""

from msgspec import Raw

from costline.agents.decoding import NO_TEXT, Count, Name, Shape, parse
from costline.model.rows import Call

_PLATFORMS_BY_ID = {"msg_bdrk_": "bedrock", "msg_vrtx_": "vertex"}  # Foundry leaves no sign, and charges list prices.
PLATFORM_IDS = tuple(_PLATFORMS_BY_ID)
_LONGEST_EMPTY_LIST = 16  # Bytes, with room for white space.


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

    @property
    def prompt_size(self) -> int:
        return self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens

    def has_iterations(self) -> bool:
        return b"{" in bytes(self.iterations)

    def has_empty_iterations(self) -> bool:
        """False if the field is absent or null."""
        return len(self.iterations) <= _LONGEST_EMPTY_LIST and b"".join(bytes(self.iterations).split()) == b"[]"


class Iteration(Usage):
    type: str = ""
    model: Name | None = None


def empty_call(key: str, time: int, model: str, git_branch: str | None) -> Call:
    call = Call(key, time, model, 0, 0, 0, 0)
    if git_branch and git_branch != "HEAD":
        call.branch = git_branch
    return call


def set_usage(call: Call, usage: Usage) -> list[Iteration]:
    """Set a call's counts and price modifiers. Returns its advisor iterations, which the counts leave out."""
    call.input, call.output = usage.input_tokens, usage.output_tokens
    call.cache_read, call.cache_write = usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
    if usage.server_tool_use and usage.server_tool_use.web_search_requests:
        call.searches = usage.server_tool_use.web_search_requests
    if usage.inference_geo == "us":
        call.regional = True
    if usage.speed == "fast":
        call.tier = "fast"
    elif call.tier or usage.service_tier != "standard":
        call.tier = None if usage.service_tier == "standard" else usage.service_tier
    advisors = []
    # A lone iteration only restates the counts, and is not worth decoding.
    if usage.iterations and bytes(usage.iterations).count(b'"type"') > 1:
        iterations = parse(usage.iterations, list[Iteration]) or []
        advisors = [iteration for iteration in iterations if iteration.type == "advisor_message"]
        # The top-level split can come from the opening event alone.
        splits = [iteration.cache_creation for iteration in iterations if iteration.type == "message"]
        hour = max(hour, sum(split.ephemeral_1h_input_tokens for split in splits if split))
    if hour or call.cache_write_1h:
        call.cache_write_1h = min(hour, call.cache_write)
    return advisors


def set_platform(call: Call, requested_model: str | None) -> None:
    """A reply names its model as Anthropic does. Only its id and the model that was asked for show the cloud."""
    if call.key.startswith(PLATFORM_IDS):
        call.platform = next(name for prefix, name in _PLATFORMS_BY_ID.items() if call.key.startswith(prefix))
    if requested_model and "anthropic.claude" in requested_model:
        # Such as `eu.anthropic.claude-sonnet-4-6`, alone or at the end of an ARN.
        prefix = requested_model.rpartition("/")[2].partition("anthropic.")[0]
        call.platform, call.region = "bedrock", prefix.removesuffix(".") or None


def advisor_part(reply: Call, advisor: Iteration, number: int) -> Call:
    part = empty_call(f"{reply.key}:advisor{number}", reply.time, advisor.model or "unknown", reply.branch)
    set_usage(part, advisor)
    part.kind, part.count, part.inherited = "part", 0, reply.inherited
    part.regional, part.platform, part.region = reply.regional, reply.platform, reply.region
    return part

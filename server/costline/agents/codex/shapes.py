"""The lines of a Codex rollout file."""

from typing import Annotated

from msgspec import Meta, Raw, field

from costline.agents.decoding import NO_TEXT, Count, Name, Shape, Time


class Usage(Shape):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class RunningTotal(Shape):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class Info(Shape):
    total_token_usage: RunningTotal = field(default_factory=RunningTotal)
    last_token_usage: Usage = field(default_factory=Usage)
    model_context_window: Count | None = None


class Window(Shape):
    used_percent: Annotated[float, Meta(ge=0, le=10**6)] | None = None
    window_minutes: Count | None = None
    resets_at: Annotated[int, Meta(ge=0, le=2**32)] | None = None


class RateLimits(Shape):
    limit_id: Name | None = None
    limit_name: Name | None = None
    primary: Window | None = None
    secondary: Window | None = None


class Item(Shape):
    type: str = ""
    status: str | None = None
    kind: str | None = None
    agent_thread_id: Name | None = None


class Payload(Shape):
    """The fields of the common lines."""

    type: str = ""
    thread_id: Name | None = None
    turn_id: Name | None = None
    item: Item | None = None
    name: Name = "unknown"
    call_id: Name = ""
    output: Raw = NO_TEXT
    response_id: Name | None = None
    model: Name | None = None
    usage: Usage | None = None
    info: Raw = NO_TEXT
    rate_limits: RateLimits | None = None
    root_turn_id: Name | None = None
    model_context_window: Count | None = None
    effort: Name | None = None
    comp_hash: Name | None = None


class Line(Shape):
    timestamp: Time | None = None
    ordinal: Count | None = None
    type: str = ""
    payload: Payload | None = None


class HistoryBase(Shape):
    thread_id: Name = ""
    end_ordinal_exclusive: Count = 0


class TurnSettings(Shape):
    model: Name | None = None
    comp_hash: Name | None = None
    service_tier: Name | None = None


class Resume(Shape):
    previous_turn_settings: TurnSettings | None = None


class Git(Shape):
    branch: Name | None = None
    repository_url: str | None = None


class RareFields(Shape):
    """The fields of the rarer payloads."""

    id: Name | None = None
    timestamp: Time | None = None
    cwd: str | None = None
    git: Git | None = None
    model_provider: Name | None = None
    cli_version: str | None = None
    source: str | dict[str, object] | None = None
    parent_thread_id: Name | None = None
    forked_from_id: Name | None = None
    agent_nickname: Name | None = None
    history_base: HistoryBase | None = None
    thread_settings: TurnSettings | None = None
    compaction_response_id: Name | None = None
    resume_metadata: Resume | None = None
    message: Raw = NO_TEXT
    action: Item | None = None


class RareLine(Shape):
    payload: RareFields = field(default_factory=RareFields)

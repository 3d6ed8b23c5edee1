"""The fields of a transcript's lines that costline reads."""

from msgspec import UNSET, Raw, UnsetType, field

from costline.agents.claude.usage import Usage
from costline.agents.decoding import NO_TEXT, Dollars, Name, Shape, Time


class Block(Shape):
    type: str = ""
    text: Raw = NO_TEXT
    id: Name = ""
    name: Name = "unknown"
    tool_use_id: Name = ""
    content: Raw = NO_TEXT
    is_error: bool = False


class Message(Shape):
    id: Name | None = None
    model: Name = "unknown"
    content: list[Block] | str = ""
    stop_reason: str | UnsetType | None = UNSET
    usage: Usage | None = None


class Attachment(Shape):
    type: str = ""


class Progress(Shape, rename="camel"):
    """Some releases repeat each line of a running subagent in its parent's file."""

    agent_id: Name | None = None
    line: "Line | str | None" = field(default=None, name="message")


class Line(Shape, rename="camel"):
    """What is decoded of every line. The other shapes are for a second look at the few lines that need one."""

    parent_uuid: Name | UnsetType | None = UNSET
    is_sidechain: bool = False
    agent_id: Name | None = None
    message: Message | None = None
    request_id: Name | None = None
    requested_model: Name | None = None
    type: str = ""
    uuid: Name | None = None
    timestamp: Time | None = None
    effort: Name | None = None
    session_id: Name | None = None
    git_branch: Name | None = None
    attachment: Attachment | None = None
    data: Progress | None = None
    request_session_id: Name | None = None
    forked_from: Raw = NO_TEXT
    tool_denial_kind: str | None = None
    is_api_error_message: bool = False
    costUSD: Dollars | None = None


class Details(Shape, rename="camel"):
    cwd: str | None = None
    version: str | None = None
    team_name: Name | None = None
    agent_name: Name | None = None
    subtype: str = ""
    logical_parent_uuid: str | None = None
    turn_origin: str | None = None
    prompt_id: Name | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    relocated_cwd: str | None = None
    totalCostUSD: Dollars | None = None
    has_unknown_model_cost: bool = False
    start_time: int = 0


class ForkedFrom(Shape, rename="camel"):
    session_id: Name | None = None


class QueuedCommand(Shape, rename="camel"):
    prompt: list[Block] | str = ""
    command_mode: str = "prompt"
    is_meta: bool = False


class QueuedLine(Shape):
    attachment: QueuedCommand = field(default_factory=QueuedCommand)


class Spawned(Shape):
    """The result of a tool that starts a subagent, a workflow or a teammate."""

    status: str = ""
    subagent_id: Name | None = field(default=None, name="agentId")
    workflow_run: Name | None = field(default=None, name="runId")
    teammate_id: Name | None = field(default=None, name="agent_id")
    name: Name | None = None
    team_name: Name | None = None
    tmux_pane_id: str | None = None


class SpawnLine(Shape, rename="camel"):
    tool_use_result: Spawned | str | None = None
    team_name: Name | None = None

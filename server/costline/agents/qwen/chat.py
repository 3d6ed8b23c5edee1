"""Reads a Qwen Code chat. Its telemetry lines are the only ones that hold every call, and hold each once."""

import re
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from costline.agents.decoding import NO_TEXT, Count, Name, Shape, Time, dig, milliseconds, words_in
from costline.agents.reader import Batch, Reader, remember
from costline.model.facts import MAIN, Facts, Link
from costline.model.rows import Call, CallKind, Compaction, Jump, Outcome, Prompt, Tool, Unrecorded

_ID_LENGTH = 13  # This much of a uuid's random end is unique within one file.
_HOUSEKEEPING = "managed-"  # Begins the names of the CLI's own agents, such as the one that extracts memories.
_THINKING_BESIDE_OUTPUT = ("gemini", "vertex-ai")


class Event(Shape):
    name: str = msgspec.field(name="event.name", default="")
    prompt_id: Name = ""
    model: Name = "unknown"
    auth_type: Name | None = None
    duration_ms: float = 0
    input_token_count: Count = 0  # With the cached.
    output_token_count: Count = 0
    cached_content_token_count: Count = 0
    thoughts_token_count: Count = 0
    subagent_id: Name | None = None
    subagent_name: Name | None = None
    function_name: Name = "unknown"
    status: str = ""
    decision: str | None = None
    error_type: str | None = None
    content_length: Count | None = None


class Payload(Shape, rename="camel"):
    ui_event: Event | None = None


class ModelTotal(Shape):
    requests: Count = 0


class ExitTotal(Shape):
    models: dict[str, ModelTotal] = {}


class Line(Shape, rename="camel"):
    uuid: Name = ""
    parent_uuid: Name | None = None
    session_id: Name | None = None
    timestamp: Time | None = None
    type: str = ""
    subtype: str | None = None
    provenance: str = "real_user"
    cwd: str | None = None
    git_branch: Name | None = None
    forked_from: Raw = NO_TEXT
    context_window_size: Count | None = None
    system_payload: Payload | None = None
    exit_total: ExitTotal | None = None  # From the file of totals.


class ChatReader(Reader[Line]):
    decoder = Decoder(Line)
    usage_fields = ("token_count", "systemPayload")
    tool_output = rb'\{"uuid":[^{]*?"type":"tool_result"'
    key_counts = ((b'"parentUuid"', 1),)

    replies: dict[str, Call] = {}  # The last of each stream.
    requests: int = 0  # As the CLI counts them: with those that failed, and those that a fork copied.

    def bills(self, entry: Line) -> bool:
        return entry.type in ("", "system") and entry.subtype in (None, "ui_telemetry") and not entry.exit_total

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        payload = entry.get("systemPayload")
        named = dig(payload, "customTitle") or dig(payload, "uiEvent", "subagent_task_name")
        return words_in(named or dig(entry, "message", "parts"))

    def pass_over(self, opening: re.Match[bytes], facts: Facts) -> bool:
        # No detail is lost, since what is known of a tool comes from another line.
        return bool(facts.id and facts.cwd)

    def take(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        if entry.exit_total:
            # Suggestions and side questions are counted only by the process that made them.
            missing = sum(model.requests for model in entry.exit_total.models.values()) - self.requests
            if missing > 0:
                out.rows.append(Unrecorded("side request", missing))
            return
        facts, time = out.facts, milliseconds(entry.timestamp)
        inherited = bool(entry.forked_from) and bytes(entry.forked_from) != b"null"
        if facts.id is None and entry.session_id:
            facts.id, facts.started, out.relink = entry.session_id, time, True
        facts.cwd = facts.cwd or entry.cwd
        if entry.system_payload and (event := entry.system_payload.ui_event):
            self._take_event(entry, event, time, position, inherited, out)
        elif entry.type == "assistant":
            reply = self.replies.get(MAIN)
            if reply and entry.context_window_size and reply.window is None:
                reply = self.replies[MAIN] = out.revisable(reply, out.rows)
                reply.window = entry.context_window_size
        elif entry.type == "user" and entry.provenance == "real_user" and not entry.subtype:
            if entry.parent_uuid:
                out.rows.append(entry.parent_uuid[-_ID_LENGTH:])  # A rewind goes back to the line before a prompt.
            out.rows.append(Prompt(time, position, inherited))
        elif entry.subtype == "rewind":
            out.rows.append(Jump(entry.parent_uuid and entry.parent_uuid[-_ID_LENGTH:]))
        elif entry.subtype == "chat_compression":
            out.rows.append(Compaction(owed=False))
        elif entry.subtype == "custom_title":
            facts.title = position

    def _take_event(self, entry: Line, event: Event, time: int, position: int, inherited: bool, out: Batch) -> None:
        is_response = event.name == "qwen-code.api_response"
        self.requests += is_response or event.name == "qwen-code.api_error"
        agent = event.subagent_id or _agent_in(event.prompt_id)
        is_housekeeping = (event.subagent_name or agent).startswith(_HOUSEKEEPING)
        if inherited and agent:
            return
        stream = MAIN if is_housekeeping else agent
        if is_response:
            call = _call(entry, event, time, inherited, kind="side" if is_housekeeping else _kind(event))
            if call.tokens:
                self._add_call(call, event, stream, position, out)
            elif not inherited:
                out.rows.append(Unrecorded("request"))  # Some gateways send no usage.
        elif event.name == "qwen-code.tool_call" and not is_housekeeping:
            rows = out.stream(stream)
            if stream in self.replies:
                reply = self.replies[stream] = out.revisable(self.replies[stream], rows)
                reply.tools += 1
            rows.append(Tool(event.function_name, _outcome(event), event.content_length, time, inherited))

    def _add_call(self, call: Call, event: Event, stream: str, position: int, out: Batch) -> None:
        rows = out.stream(stream)
        if stream != MAIN and Link(stream, 0).key not in (out.facts.links or ()):
            out.link(Link(stream, 0, name=event.subagent_name))
            rows.append(Prompt(call.began or call.time, position))
        rows.append(call)
        out.open = call
        if call.kind == "reply":
            remember(self.replies, stream, call)
        if event.auth_type == "anthropic" and not call.inherited:
            out.set_shortfall("used Anthropic's API, whose cache writes Qwen Code records as cheaper plain input")


def _agent_in(prompt_id: str) -> str:
    """A subagent's prompt id is `<chat>#<agent>#<round>`. A chat's own has eight of these signs in a row."""
    parts = prompt_id.split("#")
    return parts[1] if len(parts) == 3 else MAIN


def _kind(event: Event) -> CallKind:
    if event.prompt_id.startswith("compress-"):
        return "compaction"
    return "side" if event.prompt_id.startswith("side-query") else "reply"


def _call(entry: Line, event: Event, time: int, inherited: bool, kind: CallKind) -> Call:
    cached = min(event.cached_content_token_count, event.input_token_count)
    thinking = event.thoughts_token_count if event.auth_type in _THINKING_BESIDE_OUTPUT else 0
    return Call(
        key=entry.uuid or f"{entry.session_id}:{time}",
        time=time,
        model=event.model,
        input=event.input_token_count - cached,
        output=event.output_token_count + thinking,
        cache_read=cached,
        cache_write=0,
        began=time - int(event.duration_ms) if 0 < event.duration_ms < time else 0,
        inherited=inherited,
        kind=kind,
        branch=entry.git_branch,
    )


def _outcome(event: Event) -> Outcome:
    if event.status == "success":
        return "ok"
    return "denied" if event.error_type == "execution_denied" or event.decision == "reject" else "failed"


class Description(Shape, rename="camel"):
    parent_agent_id: Name | None = None


class SubagentReader(Reader[Description]):
    """Of a subagent's files, only the name of the subagent that started it is needed."""

    decoder = Decoder(Description)

    def take(self, entry: Description, line: bytes, position: int, out: Batch) -> None:
        if entry.parent_agent_id:
            out.facts.parent, out.relink = entry.parent_agent_id, True

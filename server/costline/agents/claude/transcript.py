"""Reads a Claude Code chat or subagent file."""

from dataclasses import field
from typing import Any

from msgspec import UNSET, Raw, UnsetType
from msgspec.json import Decoder

from costline.agents.claude import names
from costline.agents.claude.usage import Usage, advisor_part, set_usage, was_cut
from costline.agents.decoding import (
    LATEST,
    NO_TEXT,
    Dollars,
    Name,
    Shape,
    Time,
    dig,
    milliseconds,
    parse,
    stored_size,
    string_in,
    version_of,
    words_in,
)
from costline.agents.reader import Batch, Reader, State, remember
from costline.model.facts import MAIN, Facts, Link
from costline.model.rows import AgentTotal, Call, Compaction, Jump, Outcome, Prompt, Row, Tool

_MARKS_FORKS = (2, 1, 358)  # The oldest release seen to mark the lines that a fork copies.
_NOT_PROMPTS = ("<command-name>", "<local-command-", "[Request interrupted", "<task-notification>")
_DENIALS = (b"Claude requested permissions to", b"The user doesn't want to proceed", b"Permission to use")
_SPAWNING_TOOLS = ("Agent", "Task")
_ID_LENGTH = 13  # This much of a uuid's random end is unique within one file, and a third of the size.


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


class Line(Shape, rename="camel"):
    parent_uuid: Name | UnsetType | None = UNSET
    is_sidechain: bool = False
    agent_id: Name | None = None
    message: Message | None = None
    type: str = ""
    uuid: Name | None = None
    timestamp: Time | None = None
    effort: Name | None = None
    session_id: Name | None = None
    request_session_id: str | None = None
    forked_from: Raw = NO_TEXT
    tool_denial_kind: str | None = None
    costUSD: Dollars | None = None


class Rest(Shape, rename="camel"):
    """The fields of the rarer lines."""

    cwd: str | None = None
    version: str | None = None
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


class Spawned(Shape, rename="camel"):
    agent_id: Name | None = None


class SpawnLine(Shape, rename="camel"):
    tool_use_result: Spawned | str | None = None


class Lane(State):
    """The state of one conversation. Old chat files hold their subagents' too."""

    last_id: str | None = None
    last_message: int = 0
    reply: Call | None = None
    advisors: int = 0


class TranscriptReader(Reader[Line]):
    decoder = Decoder(Line)

    session: str | None = None
    subagent: bool = False
    opened: bool = False
    forked: bool = False  # A fork subagent opens with a copy of the response that started it.
    copied_before: int = 0
    last_copied: int = 0
    renamed: bool = False
    lanes: dict[str, Lane] = field(default_factory=dict)
    sidechains: dict[str, str] = field(
        default_factory=dict
    )  # Lanes by recent uuid, for sidechain lines that have no agent id.
    tool_names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def start(cls, path: str, facts: Facts) -> "TranscriptReader":
        return cls(names.session_id(path), names.kind_of(path) == "subagent")

    def bills(self, entry: Line) -> bool:
        return entry.type in ("", "assistant")

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        text = words_in(entry.get("customTitle") or entry.get("aiTitle") or dig(entry, "message", "content"))
        if text and text.startswith("<command-") and "<command-name>" in text:
            parts = (text.partition(f"<command-{tag}>")[2].partition("</")[0] for tag in ("name", "args"))
            return " ".join(parts)
        return text

    def take(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        kind, uuid = entry.type, entry.uuid
        if uuid is None and kind != "assistant" and kind != "user":
            self._take_note(entry, line, position, out)
            return
        if not self.opened:
            self._open(entry, line, out)
        elif out.facts.cwd is None and b'"cwd"' in line:
            out.facts.cwd = (parse(line, Rest) or Rest()).cwd
        may_be_copy = self.subagent or self.copied_before or entry.request_session_id or entry.forked_from
        inherited = self._is_inherited(entry) if may_be_copy else False
        name = self._sidechain(entry) if entry.is_sidechain and not self.subagent else MAIN
        lane = self.lanes.get(name) or self.lanes.setdefault(name, Lane())
        rows = out.stream(name) if name else out.rows
        if kind == "system" and b"compact_boundary" in line:
            self._take_boundary(entry, line, lane, inherited, rows, out)
        elif (parent := entry.parent_uuid) != lane.last_id and parent is not UNSET:
            rows.append(Jump(parent and parent[-_ID_LENGTH:]))
        if message := entry.message:
            time = milliseconds(entry.timestamp)
            if kind == "assistant":
                self._take_reply(entry, message, time, lane, inherited, rows, out)
            elif kind == "user" and (self.forked or not self._take_results(entry, line, time, inherited, rows, out)):
                # A fork subagent gets its task in the result of the call that started it.
                if prompt := _prompt(message, line, time, position, inherited):
                    rows.append(prompt)
                self.forked = False
            lane.last_message = time
        if uuid:
            rows.append(uuid[-_ID_LENGTH:])
            lane.last_id = uuid

    def _open(self, entry: Line, line: bytes, out: Batch) -> None:
        self.opened = out.relink = True
        rest, facts = parse(line, Rest) or Rest(), out.facts
        self.session = self.session or entry.session_id
        facts.id, facts.cwd = self.session, facts.cwd or rest.cwd
        facts.started = milliseconds(entry.timestamp)
        if not self.subagent and entry.uuid and version_of(rest.version) < _MARKS_FORKS:
            out.mark(names.ANCHOR + entry.uuid)
            facts.parent = names.ANCHOR if rest.subtype == "compact_boundary" else entry.uuid
            # It may be a fork that only its likeness to another chat gives away.
            facts.source = None if self.copied_before else entry.uuid

    def _is_inherited(self, entry: Line) -> bool:
        if self.subagent:
            if entry.session_id != self.session and entry.session_id is not None:
                return True
            if self.forked and entry.type == "assistant":
                return True
        copied = entry.request_session_id not in (None, entry.session_id)
        if entry.forked_from and bytes(entry.forked_from) != b"null":
            copied = True
        elif self.copied_before:
            copied = copied or 0 < milliseconds(entry.timestamp) < self.copied_before
        if copied:
            self.last_copied = max(self.last_copied, milliseconds(entry.timestamp))
        return copied

    def _sidechain(self, entry: Line) -> str:
        if entry.agent_id:
            return entry.agent_id
        known = self.sidechains.get(entry.parent_uuid or "")
        name = known or (entry.uuid or "sidechain")[-_ID_LENGTH:]
        remember(self.sidechains, entry.uuid or "-", name)
        return name

    def _take_note(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        kind = entry.type
        if kind == "queue-operation" and not (self.opened or self.copied_before or self.subagent):
            self.copied_before = milliseconds(entry.timestamp)
        elif kind == "fork-context-ref":
            self.forked = True
        elif kind == "custom-title" or (kind == "ai-title" and not self.renamed):
            out.facts.title, self.renamed = position, kind == "custom-title"
        elif kind == "relocated":
            out.facts.cwd = (parse(line, Rest) or Rest()).relocated_cwd or out.facts.cwd
        elif kind == "cost-state":
            rest = parse(line, Rest) or Rest()
            # A total that began before the last copied line includes what another chat spent.
            if rest.totalCostUSD and not rest.has_unknown_model_cost and self.last_copied < rest.start_time < LATEST:
                out.rows.append(AgentTotal(rest.start_time, round(rest.totalCostUSD * 1e12)))

    def _take_boundary(
        self, entry: Line, line: bytes, lane: Lane, inherited: bool, rows: list[Row], out: Batch
    ) -> None:
        rest = parse(line, Rest) or Rest()
        if rest.subtype != "compact_boundary":
            return
        if rest.logical_parent_uuid and rest.logical_parent_uuid != lane.last_id:
            rows.append(Jump(rest.logical_parent_uuid[-_ID_LENGTH:]))
        rows.append(Compaction(owed=not inherited))
        if entry.uuid and not self.subagent and version_of(rest.version) < _MARKS_FORKS:
            out.mark(names.ANCHOR + entry.uuid)

    def _take_reply(
        self, entry: Line, message: Message, time: int, lane: Lane, inherited: bool, rows: list[Row], out: Batch
    ) -> None:
        usage, call = message.usage, lane.reply
        tokens = usage.tokens if usage else 0
        if call and call.key == message.id:
            call = lane.reply = out.revisable(call, rows)
            call.time = time or call.time
            grew = tokens >= call.tokens + (not call.partial)
        elif tokens and message.model != "<synthetic>":
            key = message.id or entry.uuid or f"{self.session}:{time}:{tokens}"
            call = Call(key, time, message.model, 0, 0, 0, 0, 0, None, entry.effort, 0, lane.last_message, inherited)
            rows.append(call)
            lane.reply = out.open = call
            lane.advisors, grew = 0, True
        else:
            return
        if grew and usage:
            advisors = set_usage(call, usage)
            call.partial = message.stop_reason is None or was_cut(usage)
            if entry.costUSD:
                call.picodollars = round(entry.costUSD * 1e12)
            for advisor in advisors[lane.advisors :]:
                lane.advisors += 1
                rows.append(advisor_part(call, advisor, lane.advisors))
                out.open = None
        if not isinstance(message.content, str):
            for block in message.content:
                if block.type == "tool_use":
                    call.tools += 1
                    remember(self.tool_names, block.id, block.name)
                    if self.subagent and block.name in _SPAWNING_TOOLS and not inherited:
                        out.mark(block.id)

    def _take_results(self, entry: Line, line: bytes, time: int, inherited: bool, rows: list[Row], out: Batch) -> bool:
        """Returns whether the message has any."""
        found, content = False, entry.message.content if entry.message else ""
        for block in () if isinstance(content, str) else content:
            if block.type == "tool_result":
                found = True
                name = self.tool_names.pop(block.tool_use_id, "unknown")
                outcome = _failure(entry, block) if block.is_error else "ok"
                rows.append(Tool(name, outcome, stored_size(block.content), time, inherited))
                if name in _SPAWNING_TOOLS and not inherited:
                    result = (parse(line, SpawnLine) or SpawnLine()).tool_use_result
                    if isinstance(result, Spawned) and result.agent_id:
                        out.link(Link(result.agent_id, 0))
        return found


def _prompt(message: Message, line: bytes, time: int, position: int, inherited: bool) -> Prompt | None:
    rest, text = parse(line, Rest) or Rest(), message.content
    if rest.turn_origin:
        typed = rest.turn_origin in ("human", "sdk")
    else:
        text = text if isinstance(text, str) else next((string_in(block.text) for block in text if block.text), "")
        typed = not text.startswith(_NOT_PROMPTS)
    return (
        Prompt(time, position, inherited, rest.prompt_id)
        if typed and not (rest.is_meta or rest.is_compact_summary)
        else None
    )


def _failure(entry: Line, result: Block) -> Outcome:
    opening = bytes(memoryview(result.content)[:120])
    return "denied" if entry.tool_denial_kind or any(words in opening for words in _DENIALS) else "failed"

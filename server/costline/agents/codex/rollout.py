"""Reads a Codex rollout file."""

from dataclasses import field
from typing import Any

from msgspec.json import Decoder

from costline.agents.codex.names import UNKNOWN_PARENT, is_uuid7, is_younger
from costline.agents.codex.shapes import Info, Line, Payload, RareLine, RateLimits, Rest, TurnSettings, Usage
from costline.agents.codex.tools import outcome_of
from costline.agents.decoding import decode_or_salvage, dig, milliseconds, parse, stored_size, version_of, words_in
from costline.agents.reader import Batch, Reader, remember
from costline.model.facts import Link, PlanReading
from costline.model.rows import Call, Compaction, Outcome, Prompt, Tool

_HAS_TURN_IDS = (0, 130)
_NAMES_ALL_PARENTS = (0, 145)
_HAS_RECORDS = (0, 153)
_MOST_TOOLS = 256  # In one reply. It bounds the state for a file that never records usage.
_TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def _rest(line: bytes) -> Rest:
    return (parse(line, RareLine) or RareLine()).payload


def short_header(start: bytes) -> bytes | None:
    """The first line without its 26 kB of instructions, made from the first bytes of a file."""
    fields, found, _ = start.partition(b',"base_instructions":')
    header = fields + b"}}"
    rest = _rest(header) if found else Rest()
    return header if rest.id and rest.cwd and rest.source else None


class RolloutReader(Reader[Line]):
    decoder = Decoder(Line)

    opened: bool = False
    version: tuple[int, ...] = ()
    recorded: bool = False  # From the first usage record on, token events only repeat the records.
    replaying: str | None = None  # A fork's source, until it reaches its own first turn.
    inherited: bool = False  # It is replaying, and its turn ids can show where that ends.
    total: str = ""  # The running total of the last token event.
    restarts: int = 0
    model: str = "unknown"
    effort: str | None = None
    tier: str | None = None
    window: int | None = None
    turn: str | None = None
    turn_has_context: bool = False
    turn_has_work: bool = False
    window_shrank: bool = False
    switched_from: TurnSettings | None = None  # Set while a compaction may prove to have gone to the old model.
    last_message: int = 0
    reply: Call | None = None
    tools: int = 0
    searches: int = 0
    tool_names: dict[str, str] = field(default_factory=dict)
    early_results: list[Tool] = field(
        default_factory=list
    )  # In old files a quick tool ends before its reply's usage is written.
    commands: Outcome = "ok"

    def is_foreign(self) -> bool:
        return self.opened

    def bills(self, entry: Line) -> bool:
        return entry.type in ("", "token_usage_record")

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        payload = entry.get("payload")
        path = dig(payload, "agent_path")
        if isinstance(path, str):
            return path.rpartition("/")[2]
        return words_in(dig(payload, "item", "content") or dig(payload, "message") or dig(payload, "content"))

    def take(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        payload, kind = entry.payload, entry.type
        if not self.opened:
            self.opened = True
            if kind == "session_meta":
                self._open(_rest(line), entry, position, out)
        elif payload is None or out.facts.id is None:
            return
        elif kind == "event_msg":
            self._take_event(entry, payload, line, position, out)
        elif kind == "response_item":
            self._take_item(entry, payload, line, position, out)
        elif kind == "token_usage_record":
            self.recorded = True
            if (usage := payload.usage) and (usage.input_tokens or usage.output_tokens):
                key = payload.response_id or f"{out.facts.started}:{position}"
                inherited = payload.thread_id not in (out.facts.id, None)
                self._emit(usage, key, payload.model or self.model, entry, inherited, out)
        elif kind == "turn_context":
            self._take_context(payload)
        elif kind == "compacted":
            self._take_compaction(_rest(line), entry, out)

    def _open(self, header: Rest, entry: Line, position: int, out: Batch) -> None:
        facts, out.relink = out.facts, True
        self.version = version_of(header.cli_version)
        facts.id, facts.cwd = header.id, header.cwd
        facts.started = milliseconds(header.timestamp or entry.timestamp)
        subagent = dig(header.source, "subagent")
        spawner = dig(subagent, "thread_spawn", "parent_thread_id")
        facts.parent = header.parent_thread_id or (spawner if isinstance(spawner, str) else None)
        if subagent:
            facts.parent, facts.title = facts.parent or UNKNOWN_PARENT, position
            facts.role = header.agent_nickname or words_in(dig(subagent, "other") or subagent)
        if base := header.history_base:
            facts.base = base.thread_id, base.end_ordinal_exclusive
        if header.forked_from_id:
            self.replaying, self.inherited = header.forked_from_id, self.version >= _HAS_TURN_IDS
            if self.version < (_HAS_RECORDS if base else _HAS_TURN_IDS):
                facts.source = header.forked_from_id

    def _take_event(self, entry: Line, payload: Payload, line: bytes, position: int, out: Batch) -> None:
        kind = payload.type
        if kind == "token_count":
            if not self.recorded:
                self._take_token_event(entry, payload, position, out)
            if payload.rate_limits and not self.inherited:
                _take_limits(payload.rate_limits, entry, out)
        elif kind == "item_completed" and payload.item:
            if payload.item.type == "UserMessage":
                self._take_prompt(entry, position, out)
            elif payload.item.kind == "started" and payload.item.agent_thread_id and not self.replaying:
                out.link(Link(payload.item.agent_thread_id, 0))
            elif payload.item.status in ("failed", "declined") and self.tool_names and self.commands != "denied":
                self.commands = "failed" if payload.item.status == "failed" else "denied"
        elif kind == "user_message":
            self._take_prompt(entry, position, out)
        elif kind == "task_started":
            self._start_turn(entry, payload, out)
        elif kind == "thread_settings_applied" and (settings := _rest(line).thread_settings):
            self.tier = None if settings.service_tier in ("default", "auto") else settings.service_tier

    def _start_turn(self, entry: Line, payload: Payload, out: Batch) -> None:
        turn = payload.turn_id or ""
        if self.replaying and is_uuid7(turn):
            self.inherited = not is_younger(turn, out.facts.id or "")
            self.replaying = self.replaying if self.inherited else None
        elif self.replaying and self.inherited:
            # Migration invents turn ids, so only a comparison with the source can tell copies.
            self.inherited, out.facts.source, out.relink = False, self.replaying, True
        if turn and self.version and self.version < _NAMES_ALL_PARENTS and not self.replaying:
            out.mark(turn)  # An old review names no parent, but shares a turn with it.
        window = payload.model_context_window or self.window
        self.window_shrank = bool(window and self.window and window < self.window)
        self.window, self.turn = window, payload.root_turn_id or payload.turn_id
        self.turn_has_context = self.turn_has_work = False
        self.switched_from, self.last_message = None, milliseconds(entry.timestamp)
        self._end_reply(out)
        self.commands = "ok"
        self.tool_names.clear()

    def _take_context(self, payload: Payload) -> None:
        self.model = payload.model or self.model
        self.effort = "off" if payload.effort == "none" else payload.effort
        old = self.switched_from
        if old and not self.turn_has_context and old.comp_hash == payload.comp_hash and not self.window_shrank:
            self.switched_from = None
        self.turn_has_context = True

    def _take_prompt(self, entry: Line, position: int, out: Batch) -> None:
        old, self.switched_from = self.switched_from, None
        if old and old.model and self.reply and self.reply.kind == "compaction" and self.turn_has_context:
            self.reply = out.revisable(self.reply, out.rows)
            self.reply.model = old.model
        self._end_reply(out)
        self.turn_has_work, self.last_message = True, milliseconds(entry.timestamp)
        out.rows.append(Prompt(self.last_message, position, self.inherited, self.turn))
        self._name_place(entry, out)

    def _take_item(self, entry: Line, payload: Payload, line: bytes, position: int, out: Batch) -> None:
        kind = payload.type
        if kind in _TOOL_CALLS:
            self.tools += 1
            remember(self.tool_names, payload.call_id, payload.name)
        elif kind in _TOOL_OUTPUTS:
            name = self.tool_names.pop(payload.call_id, "unknown")
            outcome = outcome_of(name, payload.output, self.commands)
            time = milliseconds(entry.timestamp)
            tool, self.commands = Tool(name, outcome, stored_size(payload.output), time, self.inherited), "ok"
            if self.tools and len(self.early_results) < self.tools < _MOST_TOOLS:
                self.early_results.append(tool)
            else:
                out.rows.append(tool)
                self.last_message = time
        elif kind == "web_search_call":
            action = _rest(line).action
            self.tools += 1
            self.searches += action is None or action.type == "search"
            out.rows.append(Tool("web_search", "ok", None, 0, self.inherited))
        elif kind == "agent_message" and out.facts.parent and not self.turn_has_work:
            self._take_prompt(entry, position, out)

    def _take_token_event(self, entry: Line, payload: Payload, position: int, out: Batch) -> None:
        if not payload.info or bytes(payload.info) == b"null":
            return
        info, lost = decode_or_salvage(payload.info, Info)
        if info is None or any("last_token_usage" in path for path in lost):
            out.damaged.add(position)
        if info is None:
            return
        running, last = info.total_token_usage, info.last_token_usage
        total = f"{running.input_tokens}.{running.cached_input_tokens}.{running.output_tokens}.{running.total_tokens}"
        previous, self.total = self.total, total
        self.window = info.model_context_window or self.window
        if total == previous:
            if self.tools and self.reply and self.version < (0, 98):
                # The oldest releases wrote a reply's tool calls after its usage.
                self.reply = out.revisable(self.reply, out.rows)
                self.reply.tools += self.tools
                self._end_reply(out)
        elif (last.input_tokens or last.output_tokens) and (self.inherited or self.version < _HAS_RECORDS):
            self.restarts += bool(previous) and running.input_tokens == last.input_tokens
            # An event has no id. A copy of it has the same figures, so those are its key.
            key = f"{total}/{last.input_tokens}.{last.output_tokens}/{self.restarts}"
            self._emit(last, key, self.model, entry, self.inherited, out)

    def _emit(self, usage: Usage, key: str, model: str, entry: Line, inherited: bool, out: Batch) -> None:
        read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
        call = Call(
            key,
            milliseconds(entry.timestamp),
            model,
            max(usage.input_tokens - read - written, 0),
            usage.output_tokens,
            read,
            written,
            effort=self.effort,
            tools=self.tools,
            began=self.last_message,
            inherited=inherited,
            tier=self.tier,
            window=self.window,
            searches=self.searches,
        )
        self.reply = out.open = call
        self.turn_has_work, self.last_message, self.searches = True, call.time, 0
        out.rows.append(call)
        self._name_place(entry, out)
        self._end_reply(out)

    def _end_reply(self, out: Batch) -> None:
        self.tools = 0
        if self.early_results:
            self.last_message = max(self.last_message, self.early_results[-1].time)
            out.rows += self.early_results
            self.early_results = []

    @staticmethod
    def _name_place(entry: Line, out: Batch) -> None:
        if entry.ordinal is not None:
            out.rows.append(str(entry.ordinal))

    def _take_compaction(self, compacted: Rest, entry: Line, out: Batch) -> None:
        paid = compacted.compaction_response_id
        if self.reply and self.reply.key == paid:
            self.reply = out.revisable(self.reply, out.rows)
            self.reply.kind = "compaction"
            if not self.turn_has_context and compacted.resume_metadata:
                self.switched_from = compacted.resume_metadata.previous_turn_settings
        # A summary in the clear was made by an ordinary request, which old releases count as any other.
        local = paid is None and len(compacted.message) > len('""')
        out.rows.append(Compaction(owed=not (self.replaying or local)))
        self._name_place(entry, out)


def _take_limits(limits: RateLimits, entry: Line, out: Batch) -> None:
    if not (limits.primary or limits.secondary):
        return
    limit = limits.limit_id or "codex"
    name = None if limit == "codex" else limits.limit_name or limit
    now = milliseconds(entry.timestamp)
    readings = out.facts.readings = out.facts.readings or {}
    readings[limit] = [
        PlanReading(name, window.window_minutes, window.used_percent, window.resets_at and window.resets_at * 1000, now)
        for window in (limits.primary, limits.secondary)
        if window and window.window_minutes and window.used_percent is not None
    ]

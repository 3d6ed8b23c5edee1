"""Reads a Codex rollout file."""

import re
from typing import Any

from msgspec import field
from msgspec.json import Decoder
from msgspec.structs import replace

from costline.agents.codex import legacy
from costline.agents.codex.names import UNKNOWN_PARENT, is_uuid7, is_younger, time_in
from costline.agents.codex.shapes import Info, Line, Payload, RareFields, RareLine, RateLimits, TurnSettings, Usage
from costline.agents.codex.tools import TOOL_LINES, outcome_of
from costline.agents.decoding import decode_or_salvage, dig, milliseconds, parse, stored_size, version_of, words_in
from costline.agents.reader import Batch, Reader, remember
from costline.model.facts import Facts, Link, PlanReading
from costline.model.forks import COPIED
from costline.model.plan_pace import carry_trails
from costline.model.repository import public_remote
from costline.model.rows import Call, Compaction, Outcome, Prompt, Tool
from costline.sources.source import Block

_MINUTE = 60_000
_MOST_ORIGINS = 64
_MOST_TOOLS = 256  # In one reply. It bounds the state for a file that never records usage.
_TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def _rare_fields(line: bytes) -> RareFields:
    return (parse(line, RareLine) or RareLine()).payload


def short_header(start: bytes) -> bytes | None:
    """The first line without its 26 kB of instructions, made from the first bytes of a file."""
    fields, found, _ = start.partition(b',"base_instructions":')
    header = fields + b"}}"
    known = _rare_fields(header) if found else RareFields()
    return header if known.id and known.cwd and known.source else None


class RolloutReader(Reader[Line]):
    decoder = Decoder(Line)
    tool_output = TOOL_LINES
    key_counts = ((b'"payload"', 1),)

    opened: bool = False
    version: tuple[int, ...] = ()
    recorded: bool = False  # From the first usage record on, token events only repeat the records.
    replaying: str | None = None  # A fork's source, until it reaches its own first turn.
    inherited: bool = False  # It is replaying, and its turn ids can show where that ends.
    token_events: legacy.TokenEvents = field(default_factory=legacy.TokenEvents)
    platform: str | None = None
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
    tool_names: dict[str, str] = {}
    # In old files a quick tool ends before its reply's usage is written.
    early_results: list[Tool] = []
    commands: Outcome = "ok"  # The worst end among the commands of the tool call that is running.
    # Nearly every event reports the plan's limits. These wait here until their minute or the block is over.
    newest_limits: dict[str, tuple[RateLimits, int]] = {}

    @classmethod
    def resume_without_header(cls, facts: Facts) -> "RolloutReader | None":
        # When an open thread's file is emptied, Codex goes on appending to it and writes no new header.
        if facts.source:
            return None  # Nothing marks this fork's copies.
        # A fork's first token event can repeat its source's.
        return cls(opened=True, recorded=facts.forked_from is not None)

    def go_on_after(self, last_call: Call) -> bool:
        self.recorded = True
        self.model, self.effort, self.window = last_call.model, last_call.effort, last_call.window
        self.tier, self.platform = last_call.tier, last_call.platform
        # Token events have no ids, and only the ones before them show which are repeats.
        return not legacy.is_key_of_token_event(last_call.key)

    def feed(self, block: Block, facts: Facts, in_outline: bool = False) -> Batch:
        out = super().feed(block, facts, in_outline)
        for limit, (limits, time) in self.newest_limits.items():
            _note_plan_readings(limit, limits, time, facts)
        self.newest_limits.clear()
        return out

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
        content = dig(payload, "item", "content") or dig(payload, "message") or dig(payload, "content")
        blocks = [[block] for block in content] if isinstance(content, list) else [content]
        return _as_typed("\n".join(filter(None, map(words_in, blocks))))

    def pass_over(self, opening: re.Match[bytes], facts: Facts) -> bool:
        if facts.id is None:
            return False
        if opening.lastgroup == "call":
            self.tools += 1
        elif opening.lastgroup == "output":
            self.last_message = 0
        facts.lacks_tool_results = True
        return True

    def take(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        payload, kind = entry.payload, entry.type
        if not self.opened:
            self.opened = True
            if kind == "session_meta":
                self._open(_rare_fields(line), entry, position, out)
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
            self._take_compaction(_rare_fields(line), entry, out)
        elif kind == "session_meta" and self.replaying:
            _note_origin(_rare_fields(line).id, out)  # A copy of an ancestor's header.

    def _open(self, header: RareFields, entry: Line, position: int, out: Batch) -> None:
        facts, out.relink = out.facts, True
        self.version = version_of(header.cli_version)
        facts.id, facts.cwd = header.id, header.cwd
        facts.started = milliseconds(header.timestamp or entry.timestamp)
        if header.git:
            facts.branch, facts.remote = header.git.branch, public_remote(header.git.repository_url)
        self.platform = _platform_of(header.model_provider or "")
        subagent = dig(header.source, "subagent")
        spawner = dig(subagent, "thread_spawn", "parent_thread_id")
        facts.parent = header.parent_thread_id or (spawner if isinstance(spawner, str) else None)
        if subagent:
            facts.parent, facts.title = facts.parent or UNKNOWN_PARENT, position
            facts.role = header.agent_nickname or words_in(dig(subagent, "other") or subagent)
        if base := header.history_base:
            facts.base = base.thread_id, base.end_ordinal_exclusive
        if header.forked_from_id:
            facts.forked_from = self.replaying = header.forked_from_id
            _note_origin(header.forked_from_id, out)
            self.inherited = self.version >= legacy.HAS_TURN_IDS
            # Before usage records, even a fork that copies nothing can begin by repeating its source's last event.
            marks_all_copies_since = legacy.HAS_RECORDS if base else legacy.HAS_TURN_IDS
            if self.version < marks_all_copies_since:
                facts.source = header.forked_from_id

    def _take_event(self, entry: Line, payload: Payload, line: bytes, position: int, out: Batch) -> None:
        kind = payload.type
        if kind == "token_count":
            if not self.recorded:
                self._take_token_event(entry, payload, position, out)
            limits = payload.rate_limits
            if limits and (limits.primary or limits.secondary) and not self.inherited:
                self._take_limits(limits, milliseconds(entry.timestamp), out)
        elif kind == "item_completed" and payload.item:
            if payload.item.type == "UserMessage":
                self._take_prompt(entry, position, out)
            elif payload.item.kind == "started" and payload.item.agent_thread_id and not self.replaying:
                out.link(Link(run=payload.item.agent_thread_id, index=0))
            elif payload.item.status in ("failed", "declined") and self.tool_names and self.commands != "denied":
                self.commands = "failed" if payload.item.status == "failed" else "denied"
        elif kind == "user_message":
            self._take_prompt(entry, position, out)
        elif kind == "task_started":
            self._start_turn(entry, payload, out)
        elif kind == "thread_settings_applied" and (settings := _rare_fields(line).thread_settings):
            self.tier = None if settings.service_tier in ("default", "auto") else settings.service_tier

    def _take_limits(self, limits: RateLimits, time: int, out: Batch) -> None:
        limit = limits.limit_id or "codex"
        if limit in self.newest_limits:
            earlier, earlier_time = self.newest_limits[limit]
            if earlier_time // _MINUTE != time // _MINUTE:
                _note_plan_readings(limit, earlier, earlier_time, out.facts)
        self.newest_limits[limit] = limits, time

    def _start_turn(self, entry: Line, payload: Payload, out: Batch) -> None:
        turn = payload.turn_id or ""
        if self.turn is None and is_uuid7(turn):
            _note_origin(turn, out)
        if self.replaying and is_uuid7(turn):
            self.inherited = not is_younger(turn, out.facts.id or "")
            self.replaying = self.replaying if self.inherited else None
        elif self.replaying and self.inherited:
            # Migration invents turn ids, so only a comparison with the source can tell copies.
            self.inherited, out.facts.source, out.relink = False, self.replaying, True
        if turn and self.version and self.version < legacy.NAMES_ALL_PARENTS and not self.replaying:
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
        # Only a model with another kind of summary or a smaller window has the old model compact for it.
        if old and not self.turn_has_context and old.comp_hash == payload.comp_hash and not self.window_shrank:
            self.switched_from = None
        self.turn_has_context = True

    def _take_prompt(self, entry: Line, position: int, out: Batch) -> None:
        old, self.switched_from = self.switched_from, None
        # A compaction on a change of model is sent to the old model, and recorded under the new.
        if old and old.model and self.reply and self.reply.kind == "compaction" and self.turn_has_context:
            self.reply = out.revisable(self.reply, out.rows)
            self.reply.model = old.model
        self._end_reply(out)
        self.turn_has_work, self.last_message = True, milliseconds(entry.timestamp)
        out.rows.append(Prompt(self.last_message, position, self.inherited, self.turn))
        if self.inherited:
            out.stream(COPIED).append(Prompt(self._time_of_copied(self.last_message), position))
        self._name_place(entry, out)

    def _time_of_copied(self, written: int) -> int:
        """A copied line has the time of the fork, but its turn's id says when the turn really began."""
        began = time_in(self.turn) if self.turn and is_uuid7(self.turn) else 0
        return began if 0 < began < written else written

    def _take_item(self, entry: Line, payload: Payload, line: bytes, position: int, out: Batch) -> None:
        kind = payload.type
        if kind in _TOOL_CALLS:
            self.tools += 1
            remember(self.tool_names, payload.call_id, payload.name)
        elif kind in _TOOL_OUTPUTS:
            name = self.tool_names.pop(payload.call_id, "unknown")
            outcome = outcome_of(name, payload.output, self.commands)
            time = milliseconds(entry.timestamp)
            tool = Tool(name, outcome, stored_size(payload.output), time, self.inherited)
            self.commands = "ok"
            if len(self.early_results) < self.tools < _MOST_TOOLS:
                self.early_results.append(tool)
            else:
                out.rows.append(tool)
                self.last_message = time
        elif kind == "web_search_call":
            action = _rare_fields(line).action
            self.tools += 1
            if action is None or action.type == "search":
                self.searches += 1
            out.rows.append(Tool("web_search", "ok", size=None, time=0, inherited=self.inherited))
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
        self.window = info.model_context_window or self.window
        last = info.last_token_usage
        if not self.token_events.advance(info):
            if self.tools and self.reply and self.version < legacy.WRITES_TOOL_CALLS_BEFORE_USAGE:
                self.reply = out.revisable(self.reply, out.rows)
                self.reply.tools += self.tools
                self._end_reply(out)
        elif (last.input_tokens or last.output_tokens) and (self.inherited or self.version < legacy.HAS_RECORDS):
            key = self.token_events.key_of_new_call(info, self.version)
            if key:
                self._emit(last, key, self.model, entry, self.inherited, out)

    def _emit(self, usage: Usage, key: str, model: str, entry: Line, inherited: bool, out: Batch) -> None:
        read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
        uncached = max(usage.input_tokens - read - written, 0)
        # Keywords would make this four times as slow.
        call = Call(key, milliseconds(entry.timestamp), model, uncached, usage.output_tokens, read, written)
        call.effort, call.tier, call.platform = self.effort, self.tier, self.platform
        call.tools, call.searches, call.window = self.tools, self.searches, self.window
        call.began, call.inherited = self.last_message, inherited
        if inherited and not out.facts.source:
            out.stream(COPIED).append(replace(call, inherited=False, time=self._time_of_copied(call.time), began=0))
            out.relink = True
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
        """A later rollout names the place that it continues from by its ordinal."""
        if entry.ordinal is not None:
            out.rows.append(str(entry.ordinal))

    def _take_compaction(self, compacted: RareFields, entry: Line, out: Batch) -> None:
        response = compacted.compaction_response_id
        if self.reply and self.reply.key == response:
            self.reply = out.revisable(self.reply, out.rows)
            self.reply.kind = "compaction"
            if not self.turn_has_context and compacted.resume_metadata:
                self.switched_from = compacted.resume_metadata.previous_turn_settings
        # A summary in the clear was made by an ordinary request, which old releases count as any other.
        is_local = response is None and len(compacted.message) > len('""')
        out.rows.append(Compaction(owed=not (self.replaying or is_local)))
        self._name_place(entry, out)


def _note_origin(origin: str | None, out: Batch) -> None:
    """The ids of its ancestors and of its first turn tie a fork to relatives when the threads between are gone."""
    if origin and origin not in out.facts.origins and len(out.facts.origins) < _MOST_ORIGINS:
        out.facts.origins += (origin,)
        out.relink = True


def _platform_of(provider: str) -> str | None:
    """Codex's own id is "amazon-bedrock". Users name their providers, as in "azure" or "azure-eu"."""
    return next((cloud for cloud in ("bedrock", "azure") if cloud in provider.lower()), None)


def _as_typed(prompt: str) -> str:
    """The editor extension and the app put open files and the like before what was typed."""
    return re.split(r"(?m)^## My request(?: for Codex)?:", prompt)[-1].strip() or prompt


def _note_plan_readings(limit: str, limits: RateLimits, now: int, facts: Facts) -> None:
    readings = [
        PlanReading(
            limit=None if limit == "codex" else limits.limit_name or limit,
            minutes=window.window_minutes,
            percent=window.used_percent,
            resets_at=window.resets_at and window.resets_at * 1000,
            observed_at=now,
        )
        for window in (limits.primary, limits.secondary)
        if window and window.window_minutes and window.used_percent is not None
    ]
    facts.readings = facts.readings or {}
    facts.readings[limit] = carry_trails(readings, facts.readings.get(limit, []))

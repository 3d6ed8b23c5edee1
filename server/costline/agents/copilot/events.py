"""Reads a Copilot chat: its events, with the rows of the usage table among them in order of time."""

import re
from collections.abc import Callable
from typing import Any, Self

from msgspec import Struct, field

from costline.agents.copilot import names
from costline.agents.copilot.keys import Key, Origin, likeness
from costline.agents.copilot.legacy import ProcessTotals
from costline.agents.copilot.shapes import Data, Event, Failure, Usage, decode_event, picodollars
from costline.agents.decoding import decode_or_salvage, dig, milliseconds, stored_size, version_of, words_in
from costline.agents.reader import Batch, Reader, State, remember
from costline.model.facts import MAIN, Facts, Link
from costline.model.rows import Call, Compaction, Jump, Outcome, Prompt, Row, Tool, Unrecorded

_HAS_USAGE_TABLE = (1, 0, 92)  # The oldest release seen with it.
_BILLED_EVENTS = ("", "store.row", "session.usage_record", "session.compaction_complete", "session.shutdown")
_MOST_UNPAIRED = 16
_NO_DATA = Data()


class Lane(State):
    """The state of one conversation: the chat's own or a subagent's."""

    reply: Call | None = None  # The last, until its message has come.
    is_streaming: bool = False
    has_unanswered_prompt: bool = False
    turn_index: int | None = None


class Occasion(Struct, gc=False):
    """One event, and where its rows go."""

    id: str
    data: Data
    time: int
    position: int
    inherited: bool
    stream: str
    lane: Lane
    rows: list[Row]
    out: Batch


class EventReader(Reader[Event]):
    """A call's row and its event become one call, whichever comes first and even if the other never does."""

    decoder = decode_event
    tool_output = rb'\{"type":"tool\.execution_(?:start|complete)","data":\{'
    key_counts = ((b'"data":{', 1),)

    session: str = ""
    started: int = 0  # A fork's events from before this time are copies.
    is_fork: bool = False
    expects_table: bool = False
    store_problem: str | None = None
    store_has_table: bool = True
    has_rows: bool = False
    branch: str | None = None
    process: int = 0  # When the current one began.
    process_has_calls: bool = False
    replies_without_usage: int = 0  # Of the current process.
    totals: ProcessTotals = field(default_factory=ProcessTotals)
    lanes: dict[str, Lane] = {}
    unpaired: list[tuple[str, Call]] = []  # Each with the origin and likeness that it awaits.
    tool_names: dict[str, str] = {}

    @classmethod
    def start(cls, path: str, facts: Facts) -> Self:
        return cls(session=names.session_id(path) or "")

    def bills(self, entry: Event) -> bool:
        return entry.type in _BILLED_EVENTS

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        return words_in(dig(entry, "data", "content"))

    def pass_over(self, opening: re.Match[bytes], facts: Facts) -> bool:
        if facts.id is None:
            return False
        facts.lacks_tool_results = True
        return True

    def take(self, entry: Event, line: bytes, position: int, out: Batch) -> None:
        handle = _HANDLERS.get(entry.type)
        time, stream = milliseconds(entry.timestamp), entry.agent_id or MAIN
        inherited = 0 < time < self.started and position >= 0
        if handle is None or (inherited and stream != MAIN):
            return
        needs_data = entry.data and not entry.type.startswith("assistant.turn_")
        data, lost = decode_or_salvage(entry.data, Data) if needs_data else (_NO_DATA, [])
        if self.bills(entry) and (data is None or any("oken" in path or path.endswith("usage") for path in lost)):
            out.damaged.add(position)
        self.is_fork |= inherited
        if stream not in self.lanes:
            remember(self.lanes, stream, Lane())
        lane, rows = self.lanes[stream], out.stream(stream)
        handle(self, Occasion(entry.id, data or _NO_DATA, time, position, inherited, stream, lane, rows, out))
        if out.facts.id is None and self.session and entry.type != "store.status":
            out.facts.id, out.facts.started, out.relink = self.session, self.started or time, True

    # The session and its processes.

    def _take_start(self, event: Occasion) -> None:
        if self.started:
            return
        data, facts = event.data, event.out.facts
        self.session = self.session or data.session_id or ""
        self.process = self.started = milliseconds(data.start_time) or event.time
        self.expects_table = version_of(data.copilot_version) >= _HAS_USAGE_TABLE
        if data.context:
            facts.cwd, self.branch = data.context.cwd, data.context.branch
        event.out.relink = True
        self._note_shortfall(event.out)

    def _take_resume(self, event: Occasion) -> None:
        if not event.inherited:
            self._take_abort(event)
            self._end_process(event)
        if event.data.context:
            self.branch = event.data.context.branch

    def _take_move(self, event: Occasion) -> None:
        self.branch = event.data.branch

    def _take_abort(self, event: Occasion) -> None:
        for stream, lane in self.lanes.items():
            if lane.is_streaming and lane.reply is None and event.stream in (MAIN, stream) and not event.inherited:
                event.out.stream(stream).append(Unrecorded("interrupted request"))
                lane.is_streaming = False

    def _take_shutdown(self, event: Occasion) -> None:
        is_cumulative = event.data.events_file_size_bytes is not None
        # A fork's cumulative total includes what its original spent.
        is_needed = not (self.process_has_calls or event.inherited or (self.is_fork and is_cumulative))
        for model, total in event.data.model_metrics.items():
            share = self.totals.own_share(self._total_key(model), event.time, model, total, is_cumulative)
            if share and is_needed:
                share.branch = self.branch
                event.out.rows.append(share)
                self.replies_without_usage = 0
        if not event.inherited:
            self._end_process(event)

    def _end_process(self, event: Occasion) -> None:
        if self.replies_without_usage:
            event.out.rows.append(Unrecorded("request", self.replies_without_usage))
        self.process, self.process_has_calls, self.replies_without_usage = event.time, False, 0
        self.totals.running, self.lanes = {}, {MAIN: Lane()}
        self._note_shortfall(event.out)

    def _take_info(self, event: Occasion) -> None:
        if event.data.info_type == "rewind":
            event.out.rows.append(Jump(names.ANSWERED))
            event.lane.reply = None
            if not (self.has_rows or event.inherited):
                event.out.rows.append(Unrecorded("rewound turn"))

    def _take_store_status(self, event: Occasion) -> None:
        self.store_problem, self.store_has_table = event.data.problem, event.data.has_table
        self._note_shortfall(event.out)

    def _note_shortfall(self, out: Batch) -> None:
        if self.store_problem and (self.store_has_table or self.expects_table or self.has_rows):
            out.set_shortfall(f"may have more calls in {names.STORE}, which cannot be read ({self.store_problem})")
        elif self.replies_without_usage:
            out.set_shortfall("has replies whose usage is not recorded yet")
        else:
            out.set_shortfall(None)

    # Conversations.

    def _take_subagent(self, event: Occasion) -> None:
        if event.stream != MAIN:
            name = event.data.agent_display_name or event.data.agent_name
            event.out.link(Link(event.stream, 0, name=name, via=event.data.parent_id))

    def _take_prompt(self, event: Occasion) -> None:
        # The chat's own messages that have a source come from skills and the like.
        if event.stream != MAIN or event.data.source in (None, "user"):
            event.rows.append(Prompt(event.time, event.position, event.inherited))
            event.lane.has_unanswered_prompt = True

    def _take_turn_start(self, event: Occasion) -> None:
        event.lane.is_streaming = not event.inherited

    def _take_turn_end(self, event: Occasion) -> None:
        event.lane.is_streaming = False

    def _take_message(self, event: Occasion) -> None:
        lane, data = event.lane, event.data
        if lane.reply:
            if data.tool_requests:
                reply = event.out.revisable(lane.reply, event.rows)
                reply.tools = len(data.tool_requests)
                self.unpaired = [(awaits, reply if call.key == reply.key else call) for awaits, call in self.unpaired]
        elif lane.is_streaming and data.output_tokens and not self.process_has_calls:
            event.out.rows.append(self.totals.add_reply(self._total_key(data.model), event.time, data))
        elif lane.is_streaming:
            self.replies_without_usage += 1
            self._note_shortfall(event.out)
        lane.reply, lane.is_streaming = None, False
        if event.stream == MAIN:
            event.rows.append(names.ANSWERED)

    def _take_tool_start(self, event: Occasion) -> None:
        remember(self.tool_names, event.data.tool_call_id, event.data.tool_name)

    def _take_tool_end(self, event: Occasion) -> None:
        data = event.data
        outcome: Outcome = "ok"
        if not data.success:
            outcome = "denied" if isinstance(data.error, Failure) and data.error.code == "denied" else "failed"
        size = stored_size(data.result.content) if data.result else None
        name = self.tool_names.pop(data.tool_call_id, "unknown")
        event.rows.append(Tool(name, outcome, size, event.time, event.inherited))

    # Calls.

    def _take_row(self, event: Occasion) -> None:
        usage, lane = event.data.usage or Usage(), event.lane
        is_new_turn = usage.initiator == "user" and usage.turn_index != lane.turn_index
        is_rewound = is_new_turn and self.has_rows and not lane.has_unanswered_prompt
        if is_rewound and event.stream == MAIN:
            event.rows.append(Prompt(event.time, position=None))  # Its events were cut, and only its rows are left.
        lane.turn_index, lane.has_unanswered_prompt, self.has_rows = usage.turn_index, False, True
        self._add_call(event, usage, origin="row")

    def _take_usage(self, event: Occasion) -> None:
        if event.data.usage:
            self._add_call(event, event.data.usage, origin="event")

    def _take_compaction(self, event: Occasion) -> None:
        usage = event.data.compaction_tokens_used
        if usage and usage.input_tokens:
            usage.initiator = "compaction"
            self._add_call(event, usage, origin="event")
        if event.data.success:
            event.rows.append(Compaction(owed=not event.inherited))

    def _add_call(self, event: Occasion, usage: Usage, origin: Origin) -> None:
        is_compaction = usage.initiator == "compaction"
        figures = usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
        alike = likeness(self.session, event.stream, figures)
        known = next((pair for pair in self.unpaired if pair[0] == origin + alike), None)
        if known:
            self.unpaired.remove(known)
            call = event.out.revisable(known[1], event.rows)
        else:
            key = Key(self.session, str(self.process), origin, alike, event.id.replace(":", "")[-12:])
            call = event.out.open = Call(
                key=str(key),
                time=event.time,
                model=usage.model,
                input=usage.uncached_tokens,
                output=usage.output_tokens,
                cache_read=usage.cache_read_tokens,
                cache_write=usage.cache_write_tokens,
                inherited=event.inherited,
                kind="compaction" if is_compaction else "reply",
                branch=self.branch,
            )
            event.rows.append(call)
            if not event.inherited:
                awaits = ("event" if origin == "row" else "row") + alike
                self.unpaired = [*self.unpaired[-_MOST_UNPAIRED:], (awaits, call)]
        if origin == "row" or not known:
            call.time, call.model = event.time or call.time, usage.model
            call.began = call.time - int(usage.duration) if 0 < usage.duration < call.time else 0
        charged = usage.total_nano_aiu or (usage.copilot_usage.total_nano_aiu if usage.copilot_usage else None)
        call.picodollars = picodollars(charged) or call.picodollars
        call.effort = call.effort or usage.reasoning_effort
        call.window = call.window or usage.max_prompt_tokens
        if not is_compaction:
            self.process_has_calls |= not event.inherited
            if not known or (event.lane.reply and event.lane.reply.key == call.key):
                event.lane.reply = call

    def _total_key(self, model: str) -> str:
        return str(Key(self.session, str(self.process), "total", likeness(model), id=""))


_HANDLERS: dict[str, Callable[[EventReader, Occasion], None]] = {
    "abort": EventReader._take_abort,
    "assistant.message": EventReader._take_message,
    "assistant.turn_end": EventReader._take_turn_end,
    "assistant.turn_start": EventReader._take_turn_start,
    "session.compaction_complete": EventReader._take_compaction,
    "session.context_changed": EventReader._take_move,
    "session.error": EventReader._take_turn_end,
    "session.info": EventReader._take_info,
    "session.resume": EventReader._take_resume,
    "session.shutdown": EventReader._take_shutdown,
    "session.start": EventReader._take_start,
    "session.usage_record": EventReader._take_usage,
    "store.row": EventReader._take_row,
    "store.status": EventReader._take_store_status,
    "subagent.started": EventReader._take_subagent,
    "tool.execution_complete": EventReader._take_tool_end,
    "tool.execution_start": EventReader._take_tool_start,
    "user.message": EventReader._take_prompt,
}

"""Reads a Pi session file."""

import re
from datetime import datetime
from typing import Any

from msgspec.json import Decoder
from msgspec.structs import replace

from costline.agents.decoding import dig, milliseconds, parse, words_in
from costline.agents.pi import children, tintinweb
from costline.agents.pi.names import MAY_REPEAT, SUBAGENT_USAGE, created, id_without_header
from costline.agents.pi.shapes import Entry, Message, RareFields, Usage, call_of, reply_of, tool_of
from costline.agents.reader import Batch, Reader
from costline.model.facts import Facts
from costline.model.forks import COPIED
from costline.model.rows import CallKind, Compaction, Effort, Jump, Prompt

_RARE_ENTRIES = frozenset(
    ("usage", "compaction", "branch_summary", "model_change", "thinking_level_change", "session_info", "custom_message")
)
_MOST_ORIGINS = 16


class SessionReader(Reader[Entry]):
    decoder = Decoder(Entry)
    # Only Pi's own tools, since an extension's can report what its subagents spent.
    tool_output = (
        rb'\{"type":"message","id":"([0-9a-f]++)",[^{]*+\{"role":"toolResult","toolCallId":"[^"]*+",'
        rb'"toolName":"(?:bash|read|edit|write|grep|find|ls)"'
    )
    key_counts = ((b'"parentId"', 1), (b'"usage"', 0))

    is_reading_entries: bool = False  # It is past the header and the first entry.
    is_no_session: bool = False
    fallback_id: str | None = None  # For a file that proves to have no header.
    copied_until: int = 0  # A fork begins with its source's entries, which are no newer than its header.
    inherited: bool = False
    last_id: str | None = None
    last_message: int = 0
    entries_without_id: int = 0  # Version 1 has no ids, so this count stands in for them.
    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    branched: bool = False
    named: bool = False
    is_tintinweb_child: bool = False
    reported_children: dict[str, tintinweb.Reported] = {}
    has_usage_files: bool = False

    @classmethod
    def start(cls, path: str, facts: Facts) -> "SessionReader":
        # The time in the name stands in if the header has none.
        if time_in_name := created(path):
            day, _, clock = time_in_name.partition("T")
            iso_clock = clock.replace("-", ":", 2).replace("-", ".")  # The name has a hyphen for each of these.
            facts.started = milliseconds(parse(f'"{day}T{iso_clock}"'.encode(), datetime))
        return cls(fallback_id=id_without_header(path))

    @classmethod
    def resume_without_header(cls, facts: Facts) -> "SessionReader":
        # When an open chat's file is deleted, Pi goes on appending to that path and writes no new header.
        may_be_fork = facts.parent or facts.lacks_header
        return cls(is_reading_entries=True, copied_until=facts.started if may_be_fork else 0)

    def is_foreign(self) -> bool:
        return self.is_no_session

    def bills(self, entry: Entry) -> bool:
        return entry.type in ("", "message", "usage", "compaction", "branch_summary")

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        text = words_in(entry.get("name") or entry.get("title") or dig(entry, "message", "content"))
        return _as_typed(text) if text else None

    def pass_over(self, opening: re.Match[bytes], facts: Facts) -> bool:
        if not self.is_reading_entries:
            return False
        self.last_id, facts.lacks_tool_results = opening[1].decode(), True
        return True

    def take(self, entry: Entry, line: bytes, position: int, out: Batch) -> None:
        time = milliseconds(entry.timestamp)
        if not self.is_reading_entries and not self._take_opening(entry, line, time, position, out):
            return
        if self.copied_until and time:
            self.inherited = time <= self.copied_until
        entry_id = entry.id
        if entry_id is None:
            self.entries_without_id += 1
        elif entry.parent_id != self.last_id and entry.parent_id != "" and entry.type != "session":
            out.rows.append(Jump(to=entry.parent_id))
            self.branched = True
            if entry.parent_id is None:
                _note_origin(time, out)
        if entry.type == "message":
            if entry.message is not None:
                self._take_message(entry, entry.message, time, position, out)
        elif entry.type in _RARE_ENTRIES:
            self._take_rare(entry, parse(line, RareFields) or RareFields(), time, position, out)
        elif entry.type == "custom" and MAY_REPEAT in line:
            self.has_usage_files = not self.inherited
        if entry_id is not None:
            out.rows.append(entry_id)
            self.last_id = entry_id

    def _take_opening(self, entry: Entry, line: bytes, time: int, position: int, out: Batch) -> bool:
        """Returns whether this line is the session's first entry."""
        facts = out.facts
        if self.is_no_session:
            return False
        if facts.id is None:
            if entry.type == "title":
                facts.title = position  # oh-my-pi puts this line before the header.
                return False
            if entry.type == "session" and entry.id:
                self._take_header(entry.id, parse(line, RareFields) or RareFields(), time, position, out)
                return False
            is_entry = entry.type == "message" or entry.type in _RARE_ENTRIES or bool(entry.id and entry.parent_id)
            if not (is_entry and self.fallback_id):
                self.is_no_session = True
                return False
            facts.id, facts.lacks_header = self.fallback_id, True
            # It may have been a fork. Anything older than its name was then paid for by another chat.
            self.copied_until = facts.started
            facts.started = facts.started or time
        if time >= self.copied_until and entry.type != "message":
            self.copied_until = 0  # Nothing was copied. A new session's first entries can share its header's time.
        self.is_reading_entries = True
        _note_origin(time, out)
        return True

    def _take_header(self, session_id: str, header: RareFields, time: int, position: int, out: Batch) -> None:
        facts = out.facts
        facts.id, facts.cwd, facts.started = session_id, header.cwd, time or facts.started
        facts.parent = header.parent_session or header.branched_from
        self.copied_until = facts.started if facts.parent else 0
        if facts.parent and not facts.started:
            out.damaged.add(position)  # Nothing tells its own entries from copies.
        self.provider, self.model = header.provider, header.model_id
        self._set_effort(header.thinking_level, out)
        out.relink = True

    def _key(self, entry: Entry, time: int) -> str:
        # Eight hex digits alone would collide in a very long file.
        return f"{entry.id or self.entries_without_id}-{time:x}"

    def _take_message(self, entry: Entry, message: Message, time: int, position: int, out: Batch) -> None:
        role = message.role
        if role == "assistant":
            began = message.timestamp if self.last_message <= message.timestamp <= time else self.last_message
            if call := reply_of(message, self._key(entry, time), time, began):
                if call.effort is None and not self.branched:
                    call.effort = self.effort
                if self.inherited:
                    out.stream(COPIED).append(replace(call))
                    call.inherited = out.relink = True
                out.rows.append(call)
                self.provider, self.model = message.provider, call.model
                if self.is_tintinweb_child and not call.tools:
                    out.relink = True  # Its run is over, and the linker compares its total with its parent's figure.
        elif role == "toolResult":
            out.rows.append(tool_of(message, time, self.inherited))
            if message.details or message.usage:
                self._take_tool_spend(entry, message, time, out)
        elif role == "user":
            out.rows.append(Prompt(time, position, self.inherited))
            if self.inherited:
                out.stream(COPIED).append(Prompt(time, position))
        else:
            return
        self.last_message = time

    def _take_tool_spend(self, entry: Entry, message: Message, time: int, out: Batch) -> None:
        if message.tool_name in tintinweb.TOOLS:
            if not self.inherited:
                tintinweb.take_result(message, self._key(entry, time), time, self.reported_children, out)
        elif roll_up := children.roll_up_in(message.details):
            if not self.inherited:
                children.take_roll_up(roll_up, self._key(entry, time), time, out)
        elif message.usage and self.has_usage_files:
            self._take_subagent_usage(message.usage, self._key(entry, time), time, out, provider=None, model=None)
        elif message.usage:
            # The result does not say which model the tool called.
            self._take_spend(message.usage, self._key(entry, time), time, out, provider=None, model=None)

    def _take_rare(self, entry: Entry, fields: RareFields, time: int, position: int, out: Batch) -> None:
        key = self._key(entry, time)
        if entry.type == "usage" and fields.kind == "subagent":
            self._take_subagent_usage(entry.usage, key, time, out, provider=fields.provider, model=fields.model)
        elif entry.type == "usage":
            self._take_spend(entry.usage, key, time, out, provider=fields.provider, model=fields.model)
        elif entry.type == "branch_summary":
            self._take_spend(entry.usage, key, time, out, provider=self.provider, model=self.model)
        elif entry.type == "compaction":
            self._take_compaction(entry.usage, fields.summary, key, time, out)
        elif entry.type == "model_change":
            self.provider, self.model = fields.provider, fields.model_id
        elif entry.type == "thinking_level_change":
            self._set_effort(fields.thinking_level, out)
        elif entry.type == "session_info":
            # A child can be named in the very millisecond in which it is forked.
            if not self.inherited or time == self.copied_until:
                self._take_name(fields.name or "", position, out)
        elif not self.inherited:
            self.last_message = time  # A background run's notice starts a reply.
            if fields.custom_type == tintinweb.NOTICE:
                tintinweb.take_notice(fields.details, time, self.reported_children, out)
            elif fields.custom_type.startswith("subagent-"):
                children.take_notice(fields, key, time, out)

    def _take_subagent_usage(
        self, usage: Usage | None, key: str, time: int, out: Batch, *, provider: str | None, model: str | None
    ) -> None:
        """For usage that a subagent's file may hold too. The linker decides whether it counts."""
        if not self.inherited and (call := call_of(usage, key, time, provider, model)):
            call.kind = "side"
            out.stream(SUBAGENT_USAGE + key).append(call)

    def _take_compaction(self, usage: Usage | None, summary: str, key: str, time: int, out: Batch) -> None:
        # A compaction in the middle of a turn summarises that turn in a request of its own.
        is_split = "**Turn Context (split turn):**" in summary and not summary.startswith("No prior history.")
        was_billed = self._take_spend(
            usage, key, time, out, provider=self.provider, model=self.model, kind="compaction", count=1 + is_split
        )
        out.rows.append(Compaction(owed=not self.inherited and (usage is None or was_billed)))
        self.last_message = time

    def _take_spend(
        self,
        usage: Usage | None,
        key: str,
        time: int,
        out: Batch,
        *,
        provider: str | None,
        model: str | None,
        kind: CallKind = "side",
        count: int = 1,
    ) -> bool:
        """For usage that is no reply's. Returns whether anything was billed."""
        call = call_of(usage, key, time, provider, model)
        if call is None:
            return False
        call.kind, call.count = kind, count
        if self.inherited:
            out.stream(COPIED).append(call)
        else:
            out.rows.append(call)
        return True

    def _set_effort(self, level: str | None, out: Batch) -> None:
        if level:
            self.effort = level
            out.rows.append(Effort(level))

    def _take_name(self, name: str, position: int, out: Batch) -> None:
        """Extensions give their children names that tell which run they are. Any other name is a title."""
        is_first_name, self.named = not self.named, True
        if children.take_child_name(name, out, sets_role=is_first_name):
            return
        # tintinweb's children are named before their first message, and again when they are reopened.
        may_be_tintinweb_child = out.facts.parent and (self.is_tintinweb_child or not self.last_message)
        if may_be_tintinweb_child and tintinweb.take_child_name(name, out):
            self.is_tintinweb_child = True
        else:
            out.facts.title = position if name else None


def _note_origin(time: int, out: Batch) -> None:
    """A fork keeps the times of the entries that it copies, so that of an entry with no parent names a history."""
    origin = f"{time:x}"
    if time and origin not in out.facts.origins and len(out.facts.origins) < _MOST_ORIGINS:
        out.facts.origins += (origin,)
    out.relink = True


def _as_typed(prompt: str) -> str:
    """Pi replaces `/skill:name` by the skill's text. An expanded template leaves no sign of its name."""
    skill = re.match(r'<skill name="([^"]+)" location="[^"]*">', prompt)
    if skill is None:
        return prompt
    _, _, arguments = prompt.partition("\n</skill>")
    return f"/skill:{skill[1]} {arguments.strip()}"

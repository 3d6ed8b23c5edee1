"""Reads a Pi session file."""

import re
from datetime import datetime
from typing import Any

from msgspec.json import Decoder

from costline.agents.decoding import dig, milliseconds, parse, words_in
from costline.agents.pi.children import take_notice, take_roll_up
from costline.agents.pi.names import SUBAGENT_USAGE, created
from costline.agents.pi.shapes import Entry, Message, Rest, Usage, call_of, reply_of, tool_of
from costline.agents.reader import Batch, Reader
from costline.model.facts import Facts
from costline.model.rows import CallKind, Compaction, Effort, Jump, Prompt

_SUBAGENT_NAME = re.compile(
    r"subagent-(.{1,100}?)-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[^-\s]{1,64})-(\d{1,6})"
)
_RARE_ENTRIES = frozenset(
    ("usage", "compaction", "branch_summary", "model_change", "thinking_level_change", "session_info", "custom_message")
)


class SessionReader(Reader[Entry]):
    decoder = Decoder(Entry)

    opened: bool = False
    copied_until: int = 0  # A fork begins with its source's entries, which are no newer than its header.
    inherited: bool = False
    last_id: str | None = None
    last_message: int = 0
    entries: int = 0  # Stands in for the ids that version 1 lacks.
    provider: str | None = None
    model: str | None = None
    effort: str | None = None
    branched: bool = False
    named: bool = False

    @classmethod
    def start(cls, path: str, facts: Facts) -> "SessionReader":
        # The time in the name stands in if the header has none.
        stamp = re.sub(r"T(..)-(..)-(..)-", r"T\1:\2:\3.", created(path))
        facts.started = milliseconds(parse(f'"{stamp}"'.encode(), datetime)) if stamp else 0
        return cls()

    @classmethod
    def resume_without_header(cls, facts: Facts) -> "SessionReader":
        # When an open chat's file is deleted, Pi goes on appending to that path and writes no new header.
        return cls(opened=True, copied_until=facts.started if facts.parent else 0)

    def is_foreign(self) -> bool:
        return self.opened

    def bills(self, entry: Entry) -> bool:
        return entry.type in ("", "message", "usage", "compaction", "branch_summary")

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        return words_in(entry.get("name") or dig(entry, "message", "content"))

    def take(self, entry: Entry, line: bytes, position: int, out: Batch) -> None:
        time = milliseconds(entry.timestamp)
        if not self.opened:
            self._open(entry, line, time, position, out)
            return
        if out.facts.id is None:
            return
        if self.copied_until and time:
            self.inherited = time <= self.copied_until
        if entry.id is None:
            self.entries += 1
        elif entry.parent_id != self.last_id and entry.parent_id != "" and entry.type != "session":
            out.rows.append(Jump(entry.parent_id))
            self.branched = True
        if entry.type == "message":
            if entry.message:
                self._take_message(entry, entry.message, time, position, out)
        elif entry.type in _RARE_ENTRIES:
            self._take_rare(entry, parse(line, Rest) or Rest(), time, position, out)
        if entry.id is not None:
            out.rows.append(entry.id)
            self.last_id = entry.id

    def _open(self, entry: Entry, line: bytes, time: int, position: int, out: Batch) -> None:
        self.opened = True
        if entry.type != "session" or not entry.id:
            return
        header, facts = parse(line, Rest) or Rest(), out.facts
        facts.id, facts.cwd, facts.started = entry.id, header.cwd, time or facts.started
        facts.parent = header.parent_session or header.branched_from
        self.copied_until = facts.started if facts.parent else 0
        if facts.parent and not facts.started:
            out.damaged.add(position)  # Nothing tells its own entries from copies.
        self.provider, self.model = header.provider, header.model_id
        self._set_effort(header.thinking_level, out)
        out.relink = True

    def _key(self, entry: Entry, time: int) -> str:
        # Eight hex digits alone would collide in a very long file.
        return f"{entry.id or self.entries}-{time:x}"

    def _take_message(self, entry: Entry, message: Message, time: int, position: int, out: Batch) -> None:
        role = message.role
        if role == "assistant":
            if call := reply_of(message, self._key(entry, time), time, self.last_message):
                if self.inherited:
                    call.inherited = True
                if call.effort is None and not self.branched:
                    call.effort = self.effort
                out.rows.append(call)
                self.provider, self.model = message.provider, call.model
        elif role == "toolResult":
            out.rows.append(tool_of(message, time, self.inherited))
            if message.details or message.usage:
                key = self._key(entry, time)
                if not take_roll_up(message.details, key, time, None if self.inherited else out):
                    # The result does not say which model the tool called.
                    self._take_spend(message.usage, key, time, None, None, "side", out)
        elif role == "user":
            out.rows.append(Prompt(time, position, self.inherited))
        else:
            return
        self.last_message = time

    def _take_rare(self, entry: Entry, rest: Rest, time: int, position: int, out: Batch) -> None:
        key = self._key(entry, time)
        if entry.type == "usage" and rest.kind == "subagent":
            if not self.inherited and (call := call_of(entry.usage, key, time, rest.provider, rest.model)):
                call.kind = "side"
                out.stream(SUBAGENT_USAGE + key).append(call)
        elif entry.type == "usage":
            self._take_spend(entry.usage, key, time, rest.provider, rest.model, "side", out)
        elif entry.type == "branch_summary":
            self._take_spend(entry.usage, key, time, self.provider, self.model, "side", out)
        elif entry.type == "compaction":
            split = "**Turn Context (split turn):**" in rest.summary
            requests = 2 if split and not rest.summary.startswith("No prior history.") else 1
            before = len(out.rows)
            self._take_spend(entry.usage, key, time, self.provider, self.model, "compaction", out, requests)
            out.rows.append(Compaction(owed=not self.inherited and (entry.usage is None or len(out.rows) > before)))
            self.last_message = time
        elif entry.type == "model_change":
            self.provider, self.model = rest.provider, rest.model_id
        elif entry.type == "thinking_level_change":
            self._set_effort(rest.thinking_level, out)
        elif self.inherited:
            return
        elif entry.type == "session_info":
            self._take_name(rest.name, position, out)
        else:
            self.last_message = time  # A background run's notice starts a reply.
            if rest.custom_type.startswith("subagent-"):
                take_notice(rest, key, time, out)

    def _take_spend(
        self,
        usage: Usage | None,
        key: str,
        time: int,
        provider: str | None,
        model: str | None,
        kind: CallKind,
        out: Batch,
        count: int = 1,
    ) -> None:
        if not self.inherited and (call := call_of(usage, key, time, provider, model)):
            call.kind, call.count = kind, count
            out.rows.append(call)

    def _set_effort(self, level: str | None, out: Batch) -> None:
        if level:
            self.effort = level
            out.rows.append(Effort(level))

    def _take_name(self, name: str | None, position: int, out: Batch) -> None:
        if generated := _SUBAGENT_NAME.fullmatch(name or ""):
            if not self.named:
                out.facts.role = generated[1]
            out.mark(f"{generated[2]}:{int(generated[3]) - 1}")
        else:
            out.facts.title = position if name else None
        self.named = True

"""Turns a session's records into rows."""

from typing import Any

from msgspec import field
from msgspec.json import Decoder

from costline.agents.opencode import counters
from costline.agents.opencode.names import COUNTERS
from costline.agents.opencode.records import Counters, Message, Record, Session, Step, ToolResult, Undo
from costline.agents.reader import Batch, Reader, remember
from costline.agents.usage import Usage
from costline.model.facts import Link
from costline.model.rows import Call, Compaction, Jump, Prompt, Tool, Unrecorded

_ENTRY_LENGTH = 10  # The end of a message's id is random, and tells it from the others in its session.

# What has been emitted of a message, beside the numbers of its steps.
_PROMPT, _END, _DAMAGE = -1, -2, -3


class SessionReader(Reader[Record]):
    """It emits each thing once, however often an open message is given again."""

    decoder = Decoder(Record)

    created: int = 0
    has_messages: bool = False
    emitted: dict[str, list[int]] = {}  # By open message.
    # For OpenCode 2's counters.
    accounted_for: Usage = field(default_factory=Usage)
    inherited: Usage = field(default_factory=Usage)
    first_prompt: int = 0
    has_remainder: bool = False

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        text = entry.get("text")
        return text if isinstance(text, str) else None

    def take(self, entry: Record, line: bytes, position: int, out: Batch) -> None:
        if isinstance(entry, Message):
            self._take_message(entry, out)
        elif isinstance(entry, Session):
            self._take_session(entry, out)
        elif isinstance(entry, Undo):
            out.rows.append(Jump(to=entry.last_kept[-_ENTRY_LENGTH:] if entry.last_kept else None))
        else:
            self._take_counters(entry, out)

    def _take_session(self, session: Session, out: Batch) -> None:
        facts, self.created = out.facts, session.created
        role = session.role if session.parent else None
        identity = session.id, session.parent, session.directory, session.created, role
        if identity != (facts.id, facts.parent, facts.cwd, facts.started, facts.role):
            facts.id, facts.parent, facts.cwd, facts.started, facts.role = identity
            out.relink = True
        facts.title = session.title_position
        for child in session.children:
            link = Link(run=child, index=0)
            if link.key not in (facts.links or ()):
                out.link(link)

    def _take_message(self, message: Message, out: Batch) -> None:
        if not self.has_messages:
            self.has_messages = True
            out.rows.append(Jump(to=None))  # Rows that are kept before these are undone turns, and no earlier history.
        # A fork copies messages under new ids, with their old times.
        is_inherited = 0 < message.created < self.created
        emitted = self.emitted.pop(message.id, [])
        if message.is_damaged and _DAMAGE not in emitted:
            emitted.append(_DAMAGE)
            out.damaged.add(message.created)
        if message.kind == "prompt" and _PROMPT not in emitted:
            emitted.append(_PROMPT)
            out.rows.append(Prompt(time=message.created, position=message.created, inherited=is_inherited))
            if message.is_in_counters and not is_inherited:
                self.first_prompt = self.first_prompt or message.created
        for step in message.steps:
            if step.number not in emitted:
                emitted.append(step.number)
                self._take_step(message, step, is_inherited, out)
        if message.has_ended and _END not in emitted:
            emitted.append(_END)
            out.rows += _tool_rows(message.other_tools, is_inherited)
            if message.unrecorded_requests and not is_inherited:
                out.rows.append(Unrecorded("request", message.unrecorded_requests))
            out.rows.append(message.id[-_ENTRY_LENGTH:])
        if message.is_open:
            remember(self.emitted, message.id, emitted)

    def _take_step(self, message: Message, step: Step, is_inherited: bool, out: Batch) -> None:
        usage, is_first, is_compaction = step.usage, step.number == 1, message.kind == "compaction"
        call = Call(
            # A message keeps its id when a newer version imports it, and its parts do not.
            key=message.id if is_first else f"{message.id}:{step.number}",
            time=step.time,
            model=message.model or "unknown",
            input=usage.input,
            output=usage.output,
            cache_read=usage.cache_read,
            cache_write=usage.cache_write,
            picodollars=usage.picodollars or None,
            effort=message.effort,
            tools=len(step.tools),
            began=message.created if is_first else 0,
            inherited=is_inherited,
            provider=message.provider or "",  # No vendor's name, so the table will not guess.
            kind="compaction" if is_compaction else "reply",
        )
        out.rows.append(call)
        out.rows += _tool_rows(step.tools, is_inherited)
        if is_compaction:
            out.rows.append(Compaction(owed=not is_inherited))
        if message.is_in_counters and is_inherited:
            self.inherited = self.inherited.plus(usage)
        elif message.is_in_counters:
            self.accounted_for = self.accounted_for.plus(usage)

    def _take_counters(self, record: Counters, out: Batch) -> None:
        if record.imported:
            # The counters of an imported fork begin with its copies too. Those of a new fork do not.
            self.accounted_for = self.accounted_for.plus(record.imported).plus(self.inherited)
        remainder = record.total.excess_over(self.accounted_for)
        if not remainder.tokens:
            return
        self.accounted_for = self.accounted_for.plus(remainder)
        # The counters have no times. What they hold first is the title, which the first prompt causes.
        time = record.time if self.has_remainder else self.first_prompt or record.time
        self.has_remainder = True
        key = f"{out.facts.id}:counters:{record.total.tokens}"
        out.stream(COUNTERS).append(counters.remainder_call(key, time, remainder, since=record.imported_at))


def _tool_rows(results: list[ToolResult], is_inherited: bool) -> list[Tool]:
    return [Tool(result.name, result.outcome, result.size, result.time, is_inherited) for result in results]

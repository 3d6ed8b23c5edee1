"""Reads a Claude Code chat or subagent file."""

import os
import re
from typing import Any

from msgspec import UNSET, field
from msgspec.json import Decoder
from msgspec.structs import replace

from costline.agents.claude import legacy, names, teams, user_text
from costline.agents.claude.conversation import Conversation, details_of
from costline.agents.claude.copies import CopiedLines
from costline.agents.claude.replies import Replies
from costline.agents.claude.shapes import Details, Line, Message
from costline.agents.decoding import LATEST, milliseconds, version_of
from costline.agents.reader import Batch, Reader, remember
from costline.model.facts import MAIN, Facts
from costline.model.forks import COPIED
from costline.model.rows import AgentTotal, Call, Compaction, Jump, PossibleRepeat, Prompt, Row

# This much of a uuid's random end is unique within one file, and a third of the size.
_SHORT_ID = slice(-13, None)
_PASSED_OVER = ""  # In place of the id of a line that was not decoded. The next line is taken to follow it.

_RESULT = rb'"role":"user","content":\[\{"(?:tool_use_id"|type":"tool_result")'
_PROGRESS = rb'"type":"(?:bash|hook|mcp)_progress"|"message":\{"type":"user"'


class TranscriptReader(Reader[Line]):
    """It notes what the file says of its own place among others, and hands each message to its conversation."""

    decoder = Decoder(Line)
    # The line's first inner object tells its kind.
    tool_output = rb'\{"parentUuid":[^{]*+\{(?:(?P<result>%b)|%b)' % (_RESULT, _PROGRESS)
    key_counts = ((b'"parentUuid"', 1), (b'"userType"', 1))

    session: str | None = None
    project: str = ""  # The name of the folder that a chat's file is in.
    is_subagent: bool = False
    is_compaction_agent: bool = False
    is_opened: bool = False
    is_renamed: bool = False
    main: Conversation = field(default_factory=Conversation)
    copied_lines: CopiedLines = field(default_factory=CopiedLines)
    # Only old releases need the rest. The first two are by stream.
    sidechains: dict[str, Conversation] = {}
    repeated_replies: dict[str, Replies] = {}
    streams_by_uuid: dict[str, str] = {}

    @classmethod
    def start(cls, path: str, facts: Facts) -> "TranscriptReader":
        is_subagent = names.kind_of(path) == "subagent"
        return cls(
            session=names.session_id(path),
            project=os.path.basename(os.path.dirname(path)),
            is_subagent=is_subagent,
            is_compaction_agent=is_subagent and legacy.is_compaction_agent(names.agent_id(path)),
            main=Conversation(is_subagent=is_subagent),
        )

    def bills(self, entry: Line) -> bool:
        return entry.type in ("", "assistant")

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        return user_text.words_of(entry)

    def pass_over(self, opening: re.Match[bytes], facts: Facts) -> bool:
        if not (self.is_opened and facts.cwd) or self.sidechains:
            return False
        if opening.lastgroup == "result" and not self.main.pass_over_results():
            return False
        self.main.last_id, facts.lacks_tool_results = _PASSED_OVER, True
        return True

    def needs_every_line(self, facts: Facts) -> bool:
        # The time of the tool result before a reply tells calls with one short id apart, and finds a teammate.
        has_teammates = any(teams.is_identity(link.run) for link in (facts.links or {}).values())
        return has_teammates or self.main.replies.has_short_ids

    def take(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        kind, uuid = entry.type, entry.uuid
        if uuid is None and kind != "assistant" and kind != "user":
            self._take_note(entry, line, position, out)
            return
        if not self.is_opened:
            self._open(entry, details_of(line), out)
        elif out.facts.cwd is None and b'"cwd"' in line:
            out.facts.cwd = details_of(line).cwd

        inherited = False
        is_marked = entry.request_session_id or entry.forked_from
        if is_marked or self.copied_lines.copied_before or (self.is_subagent and entry.session_id != self.session):
            inherited = self.copied_lines.is_copy(entry, self.session if self.is_subagent else None, out.facts)
        if self.is_compaction_agent:
            self._take_bare_call(entry, MAIN, inherited, out)
            return
        conversation, rows = self.main, out.rows
        if entry.is_sidechain and not self.is_subagent:
            conversation, rows = self._sidechain(entry, out)

        if kind == "system" and b"compact_boundary" in line:
            self._take_boundary(entry, details_of(line), conversation, inherited, rows, out)
        elif conversation.last_id not in (parent := entry.parent_uuid, _PASSED_OVER) and parent is not UNSET:
            rows.append(Jump(parent and parent[_SHORT_ID]))

        message = entry.message
        if message is not None:
            time = milliseconds(entry.timestamp)
            if time > conversation.newest_message:
                conversation.newest_message = time
            elif uuid:
                rows.append(PossibleRepeat(uuid[_SHORT_ID]))
            if kind == "assistant":
                if inherited or conversation.awaits_forked_task:
                    self._take_copied_reply(entry, message, time, conversation, rows, out)
                else:
                    conversation.take_reply(entry, message, time, False, rows, out)
            elif kind == "user" and (
                conversation.awaits_forked_task
                or not conversation.take_results(entry, message, line, time, inherited, rows, out)
            ):
                self._take_user_text(entry, message, line, Prompt(time, position, inherited), conversation, rows, out)
            conversation.last_message = time
        elif entry.data is not None:
            if entry.data.agent_id and isinstance(entry.data.line, Line):
                self._take_progress(entry, entry.data.agent_id, entry.data.line, inherited, out)
        elif uuid and entry.attachment and entry.attachment.type == "queued_command":
            rows.append(PossibleRepeat(uuid[_SHORT_ID]))
            conversation.take_queued_prompt(line, Prompt(milliseconds(entry.timestamp), position, inherited), rows)

        if uuid:
            rows.append(uuid[_SHORT_ID])
            conversation.last_id = uuid

    def _open(self, entry: Line, details: Details, out: Batch) -> None:
        """Take the first line of the conversation."""
        self.is_opened = out.relink = True
        facts = out.facts
        facts.id = self.session = self.session or entry.session_id
        facts.cwd = facts.cwd or details.cwd
        facts.started = milliseconds(entry.timestamp)
        self.main.replies.expects_iterations = not legacy.is_old(version_of(details.version))
        if self.is_subagent:
            return
        if details.cwd and names.project_name(details.cwd) != self.project:
            out.mark(names.PROJECT + names.project_name(details.cwd))
        if details.team_name and details.agent_name and details.agent_name != teams.LEAD:
            facts.parent, facts.role = teams.identity(details.agent_name, details.team_name), details.agent_name
            self.main.is_teammate = True
        elif entry.uuid:
            # A fork starts at the first line of its source, or at a compaction.
            facts.parent = names.ANCHOR if details.subtype == "compact_boundary" else entry.uuid
            self._note_origin(entry.uuid, details, out)
            if legacy.is_old(version_of(details.version)) and not self.copied_lines.copied_before:
                facts.source = entry.uuid  # It may be a fork that only its likeness to another chat gives away.

    def _note_origin(self, uuid: str, details: Details, out: Batch) -> None:
        if uuid not in out.facts.origins:
            out.facts.origins += (uuid,)
        if legacy.is_old(version_of(details.version)):
            out.mark(names.ANCHOR + uuid)

    def _take_note(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        """Take a line that is no part of the conversation."""
        kind, copied_lines = entry.type, self.copied_lines
        if kind == "queue-operation" and not (self.is_opened or copied_lines.copied_before or self.is_subagent):
            copied_lines.copied_before = milliseconds(entry.timestamp)
        elif kind == "fork-context-ref":
            self.main.awaits_forked_task = True
        elif kind == "custom-title" or (kind == "ai-title" and not self.is_renamed):
            out.facts.title, self.is_renamed = position, kind == "custom-title"
        elif kind == "relocated" and (cwd := details_of(line).relocated_cwd):
            out.facts.cwd = cwd
            out.mark(names.PROJECT + names.project_name(cwd))
        elif kind == "cost-state":
            details = details_of(line)
            # A total that began before the last copied line includes what another chat spent.
            is_own = copied_lines.last_copied < details.start_time < LATEST
            if details.totalCostUSD and is_own and not details.has_unknown_model_cost:
                out.rows.append(AgentTotal(details.start_time, round(details.totalCostUSD * 1e12)))

    def _take_boundary(
        self, entry: Line, details: Details, conversation: Conversation, inherited: bool, rows: list[Row], out: Batch
    ) -> None:
        if details.subtype != "compact_boundary":
            return
        if details.logical_parent_uuid and details.logical_parent_uuid != conversation.last_id:
            rows.append(Jump(details.logical_parent_uuid[_SHORT_ID]))
        if entry.uuid:
            rows.append(PossibleRepeat(entry.uuid[_SHORT_ID]))
        conversation.take_compaction(entry, inherited, rows)
        if inherited:
            out.stream(COPIED).append(Compaction(owed=False))
        if entry.uuid and not self.is_subagent:
            self._note_origin(entry.uuid, details, out)
        out.relink = True  # An old release's compaction agent belongs to whichever session it compacted.

    def _take_user_text(
        self,
        entry: Line,
        message: Message,
        line: bytes,
        prompt: Prompt,
        conversation: Conversation,
        rows: list[Row],
        out: Batch,
    ) -> None:
        conversation.awaits_forked_task = False
        conversation.take_user_text(entry, message, line, prompt, rows)
        if prompt.inherited and rows and rows[-1] is prompt and conversation is self.main:
            out.stream(COPIED).append(replace(prompt, inherited=False))

    def _take_copied_reply(
        self, entry: Line, message: Message, time: int, conversation: Conversation, rows: list[Row], out: Batch
    ) -> None:
        rows_before = len(rows)
        call = conversation.take_reply(entry, message, time, True, rows, out)
        if call and call.inherited and not conversation.awaits_forked_task:
            parts = [row for row in rows[rows_before:] if type(row) is Call and row.kind == "part"]
            out.stream(COPIED).extend(replace(copy, inherited=False) for copy in (call, *parts))

    def _sidechain(self, entry: Line, out: Batch) -> tuple[Conversation, list[Row]]:
        """For a subagent's line in its chat's own file. The oldest have no agent id, and only follow one another."""
        stream = entry.agent_id
        if not stream:
            stream = self.streams_by_uuid.get(entry.parent_uuid or "") or (entry.uuid or "sidechain")[_SHORT_ID]
            remember(self.streams_by_uuid, entry.uuid or "-", stream)
        if stream not in self.sidechains:
            remember(self.sidechains, stream, Conversation())
        return self.sidechains[stream], out.stream(stream)

    def _take_progress(self, entry: Line, agent_id: str, repeated: Line, inherited: bool, out: Batch) -> None:
        if repeated.type == "assistant":
            repeated.timestamp, repeated.git_branch = repeated.timestamp or entry.timestamp, entry.git_branch
            self._take_bare_call(repeated, legacy.PROGRESS + agent_id, inherited, out)

    def _take_bare_call(self, entry: Line, stream: str, inherited: bool, out: Batch) -> None:
        """Take a line's usage and nothing else, where the prompts and tools around it are repeats of others."""
        if entry.type != "assistant" or entry.message is None or inherited:
            return
        if stream not in self.repeated_replies:
            remember(self.repeated_replies, stream, Replies())
        time, rows = milliseconds(entry.timestamp), out.stream(stream)
        call = self.repeated_replies[stream].take(entry, entry.message, time, 0, False, rows, out)
        if call and self.is_compaction_agent:
            call.kind = "compaction"

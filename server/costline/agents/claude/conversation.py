"""Turns the lines of one conversation into rows: its prompts, calls, tool results and compactions."""

from collections.abc import Iterable

from msgspec import field

from costline.agents.claude import legacy, teams, user_text
from costline.agents.claude.replies import NO_MODEL, Replies
from costline.agents.claude.shapes import Block, Details, Line, Message, QueuedLine, Spawned, SpawnLine
from costline.agents.decoding import parse, stored_size, string_in
from costline.agents.reader import Batch, State, remember
from costline.model.facts import Link
from costline.model.rows import Call, Compaction, Outcome, Prompt, Row, Tool, Unrecorded

_SPAWNING_TOOLS = frozenset(("Agent", "Task", "Workflow"))
_NOT_FROM_A_MODEL = ("No response requested", "API Error")


def details_of(line: bytes) -> Details:
    return parse(line, Details) or Details()


class Conversation(State):
    """A file holds one conversation, except that old chat files hold their subagents' too."""

    is_subagent: bool = False
    is_teammate: bool = False
    replies: Replies = field(default_factory=Replies)
    last_id: str | None = None
    last_message: int = 0
    newest_message: int = 0
    tool_names: dict[str, str] = {}  # Of the calls that await a result, by id.
    # A fork subagent opens with a copy of the reply that started it, and gets its task in that call's result.
    awaits_forked_task: bool = False
    is_mid_turn: bool = False  # The last message was a tool's result, so a reply will follow unprompted.
    command: Prompt | None = None  # A slash command, which is a prompt only if the model then answers.
    has_unbilled_text: bool = False  # The last message was a model's text that was saved with no usage.
    # The ids of recent lines that made the total a floor. Claude Code can write a line again.
    floor_lines: dict[str, None] = {}

    def take_reply(
        self, entry: Line, message: Message, time: int, inherited: bool, rows: list[Row], out: Batch
    ) -> Call | None:
        if self.command is not None and message.model != NO_MODEL:
            rows.append(self.command)
            self.command = None
        self.is_mid_turn = False
        call = self.replies.take(entry, message, time, self.last_message, inherited, rows, out)
        if call is None:
            self.has_unbilled_text = not inherited and _is_models_text(entry, message)
            return None
        self.has_unbilled_text = False
        if not isinstance(message.content, str):
            for block in message.content:
                if block.type == "tool_use":
                    self._take_tool_call(block, call, out)
        return call

    def _take_tool_call(self, block: Block, call: Call, out: Batch) -> None:
        if not block.id or block.id not in self.replies.tool_ids:
            self.replies.tool_ids.append(block.id)
            call.tools += 1
        remember(self.tool_names, block.id, block.name)
        if self.is_subagent and block.name in _SPAWNING_TOOLS and not call.inherited:
            out.mark(block.id)

    def take_results(
        self, entry: Line, message: Message, line: bytes, time: int, inherited: bool, rows: list[Row], out: Batch
    ) -> bool:
        """Returns whether the message has any."""
        if isinstance(message.content, str):
            return False
        found = False
        for block in message.content:
            if block.type == "tool_result":
                found = self.is_mid_turn = True
                name = self.tool_names.pop(block.tool_use_id, "unknown")
                outcome = _failure(entry, block) if block.is_error else "ok"
                rows.append(Tool(name, outcome, stored_size(block.content), time, inherited))
                if name in _SPAWNING_TOOLS and not inherited:
                    self._link_child(line, time, out)
        return found

    def pass_over_results(self) -> bool:
        """In place of `take_results`. False if they may name a child, be a copy or tell two calls apart."""
        call = self.replies.call
        if call is None or call.inherited or self.awaits_forked_task or self.replies.has_short_ids:
            return False
        if not _SPAWNING_TOOLS.isdisjoint(self.tool_names.values()):
            return False
        self.tool_names.clear()
        self.is_mid_turn, self.last_message = True, 0
        return True

    def _link_child(self, line: bytes, time: int, out: Batch) -> None:
        entry = parse(line, SpawnLine) or SpawnLine()
        result = entry.tool_use_result
        if not isinstance(result, Spawned):
            return
        if run := result.subagent_id or result.workflow_run:
            out.link(Link(run, index=0))
        elif result.status == "teammate_spawned" and result.tmux_pane_id != "in-process":
            name, _, team = (result.teammate_id or "").partition("@")
            name, team = result.name or name, result.team_name or team or entry.team_name or ""
            # The teammate can start before this result is written, but not before the reply was asked for.
            asked = self.replies.call.began if self.replies.call else 0
            out.link(teams.spawn_link(name, team, time=asked or time))

    def take_user_text(self, entry: Line, message: Message, line: bytes, prompt: Prompt, rows: list[Row]) -> None:
        """`prompt` is the row for the line, should it prove to be one."""
        details = details_of(line)
        if details.is_meta:
            return
        kind = user_text.kind_of(_texts(message.content))
        prompt.turn = details.prompt_id
        if kind == "command output":
            return
        if kind == "interruption" and self.has_unbilled_text and self._is_new_floor_line(entry):
            rows.append(Unrecorded("interrupted request"))
        self.command, self.has_unbilled_text = None, False
        if details.is_compact_summary:
            return
        if kind == "command" and not details.turn_origin:
            self.command = None if self.is_mid_turn else prompt
            return
        self.is_mid_turn = False
        if kind == "from teammate":
            is_prompt = self.is_subagent or self.is_teammate
        else:
            is_prompt = kind in ("typed", "command") and (details.turn_origin or "human") in ("human", "sdk")
        if is_prompt:
            rows.append(prompt)

    def take_queued_prompt(self, line: bytes, prompt: Prompt, rows: list[Row]) -> None:
        """What the user types during a turn is attached to the next request. So are notices."""
        queued = (parse(line, QueuedLine) or QueuedLine()).attachment
        is_from_user = queued.command_mode == "prompt" and not queued.is_meta
        if is_from_user and queued.prompt and user_text.kind_of(_texts(queued.prompt)) == "typed":
            rows.append(prompt)

    def take_compaction(self, entry: Line, inherited: bool, rows: list[Row]) -> None:
        rows.append(Compaction(owed=not inherited and self._is_new_floor_line(entry)))

    def _is_new_floor_line(self, entry: Line) -> bool:
        if entry.uuid is None:
            return True
        is_new = entry.uuid not in self.floor_lines
        remember(self.floor_lines, entry.uuid, None)
        return is_new


def _texts(content: list[Block] | str) -> Iterable[str]:
    if isinstance(content, str):
        return (content,)
    return (string_in(block.text) for block in content if block.text)


def _is_models_text(entry: Line, message: Message) -> bool:
    """A reply that is stopped with Esc is saved as a local message, like Claude Code's own notices."""
    if message.model != NO_MODEL or entry.is_api_error_message:
        return False
    text = next(iter(_texts(message.content)), "")
    return bool(text) and not text.startswith(_NOT_FROM_A_MODEL)


def _failure(entry: Line, result: Block) -> Outcome:
    is_denied = entry.tool_denial_kind or legacy.reads_as_denial(memoryview(result.content))
    return "denied" if is_denied else "failed"

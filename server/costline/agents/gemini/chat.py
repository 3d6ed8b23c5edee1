"""Reads the file of a Gemini CLI chat or subagent."""

from typing import Any, Self

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from costline.agents.decoding import NO_TEXT, Count, Name, Shape, Time, dig, milliseconds, parse, words_in
from costline.agents.gemini import names
from costline.agents.reader import Batch, Reader
from costline.model.facts import Facts, Link
from costline.model.rows import Call, Compaction, Jump, Outcome, Prompt, Tool, Unrecorded

_ID_LENGTH = 13  # This much of a uuid's random end is unique within one file.
_NOT_PROMPTS = (b'"<session_context>', b'"<hook_context>')
_AFTER_COMPRESSION = b'"Got it. Thanks for the additional context!"'
_CALLS_PER_COMPRESSION = 2  # One writes the summary and one checks it.
_OUTCOMES: dict[str, Outcome] = {"success": "ok", "error": "failed", "cancelled": "denied"}
_SPAWNING_TOOL = "invoke_agent"
# These tools call a model themselves, and its usage is written nowhere.
_BILLED_TOOLS = {"google_web_search": "web search call", "web_fetch": "web fetch call"}


class Tokens(Shape):
    input: Count = 0  # With the cached.
    output: Count = 0  # Without the thoughts.
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0  # More input.


class Response(Shape):
    output: Raw = NO_TEXT
    error: Raw = NO_TEXT


class FunctionResponse(Shape):
    response: Response | None = None


class Part(Shape, rename="camel"):
    text: Raw = NO_TEXT
    function_response: FunctionResponse | None = None


class SpawnArguments(Shape):
    agent_name: Name | None = None


class ToolCall(Shape, rename="camel"):
    id: Name = ""
    name: Name = "unknown"
    status: str = ""
    timestamp: Time | None = None
    args: Raw = NO_TEXT
    result: list[Part] | str | None = None
    agent_id: Name | None = None


class Message(Shape, rename="camel"):
    id: Name = ""
    type: str = ""
    timestamp: Time | None = None
    content: Raw = NO_TEXT
    model: Name = "unknown"
    tokens: Tokens | None = None
    tool_calls: list[ToolCall] = []


class Changes(Shape, rename="camel"):
    session_id: Name | None = None  # Written again at a resume.
    summary: Raw = NO_TEXT
    messages: list[Message] = []  # In old releases, the whole history once more.


class Line(Message, rename="camel"):
    session_id: Name | None = None
    start_time: Time | None = None
    project_root: str | None = None
    changes: Changes | None = msgspec.field(name="$set", default=None)
    rewind_to: Name | None = msgspec.field(name="$rewindTo", default=None)
    patch: Raw = msgspec.field(name="$patch", default=NO_TEXT)


_PARTS = list[Part]


def note_summary(out: Batch) -> None:
    """A model writes a chat's summary in a request of its own. A subagent's is only its last answer."""
    if out.facts.parent is None:
        out.set_shortfall("has a summary, and the usage of the small request that writes one is not recorded")


class ChatReader(Reader[Line]):
    """Edits to the conversation change no figure: a call that was taken out of it was paid for all the same."""

    decoder = Decoder(Line)
    usage_fields = ("tokens",)

    imported_at: int = 0  # Messages from before this time were copied from another chat.
    has_prompt: bool = False
    # History that is restated looks like a prompt, until the reply after it proves to have no usage.
    doubtful_prompt: Prompt | None = None
    last_message: int = 0
    awaits_reply: bool = False
    reply: Call | None = None
    finished_tools: list[str] = []  # Of that reply.
    running_subagents: int = 0
    last_compression: str = ""

    @classmethod
    def start(cls, path: str, facts: Facts) -> Self:
        if parent := names.parent_id(path):
            facts.id, facts.parent = names.stem(path), parent
        return cls()

    @classmethod
    def resume_without_header(cls, facts: Facts) -> Self:
        return cls()

    def bills(self, entry: Line) -> bool:
        return entry.type == "gemini" or bool(entry.id and not entry.type)

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        return words_in(dig(entry, "$set", "summary") or entry.get("displayContent") or entry.get("content"))

    def take(self, entry: Line, line: bytes, position: int, out: Batch) -> None:
        if entry.type:
            self.take_message(entry, position, out)
        elif entry.changes:
            self._take_changes(entry.changes, position, out)
        elif entry.rewind_to:
            self.confirm_prompt(out)
            self.awaits_reply = False
            out.rows.append(Jump(entry.rewind_to[-_ID_LENGTH:]))
        elif entry.patch:
            self.doubtful_prompt = None if b'"removeIds"' in bytes(entry.patch) else self.doubtful_prompt
        elif entry.project_root:
            out.facts.cwd, out.relink = entry.project_root, True
        elif entry.session_id:
            out.facts.id = out.facts.id or entry.session_id
            out.facts.started = out.facts.started or milliseconds(entry.start_time)
            out.relink = True

    def take_message(self, message: Message, position: int, out: Batch) -> None:
        time = milliseconds(message.timestamp)
        inherited = 0 < time < self.imported_at
        if message.type == "gemini":
            if message.tokens:
                self._take_reply(message, message.tokens, time, inherited, out)
            else:
                self._take_reply_without_usage(message, inherited, out)
        elif message.type == "user":
            self._take_user_message(message, time, position, inherited, out)
        elif message.id.startswith("import-"):
            self.imported_at = time
        else:
            self.confirm_prompt(out)
            if self.awaits_reply and not inherited and bytes(message.content) == b'"Request cancelled."':
                out.rows.append(Unrecorded("interrupted request"))
                self.awaits_reply = False

    def _take_changes(self, changes: Changes, position: int, out: Batch) -> None:
        if changes.summary:
            out.facts.title = position
            note_summary(out)
        if changes.session_id:
            self.confirm_prompt(out)
            if self.running_subagents:  # The process was killed while they worked.
                out.rows.append(Unrecorded("interrupted request", self.running_subagents))
            self.running_subagents, self.awaits_reply = 0, False
        for message in changes.messages:
            if message.type == "gemini" and message.tokens is None:
                self._notice_compression(message, out)

    def _take_user_message(self, message: Message, time: int, position: int, inherited: bool, out: Batch) -> None:
        is_text = not _is_list(message.content)
        parts = [Part(message.content)] if is_text else parse(message.content, _PARTS) or []
        self.awaits_reply, self.last_message = True, time
        opening = bytes(memoryview(parts[0].text)[:32]) if parts else b""
        if opening.startswith(_NOT_PROMPTS):
            return
        self.confirm_prompt(out)
        out.rows.append(message.id[-_ID_LENGTH:])  # A rewind names the first message that it takes out.
        if not any(part.function_response for part in parts):
            self.doubtful_prompt = Prompt(time, position, inherited)
            if not self.has_prompt:
                self.confirm_prompt(out)

    def confirm_prompt(self, out: Batch) -> None:
        if self.doubtful_prompt:
            out.rows.append(self.doubtful_prompt)
            self.has_prompt |= not self.doubtful_prompt.inherited
            self.doubtful_prompt = None

    def _take_reply_without_usage(self, message: Message, inherited: bool, out: Batch) -> None:
        self.awaits_reply = False
        is_restated = _is_list(message.content)
        if not is_restated:
            # Its usage may follow on a later line.
            self.confirm_prompt(out)
            return
        self.doubtful_prompt = None
        if not inherited:
            self._notice_compression(message, out)

    def _notice_compression(self, message: Message, out: Batch) -> None:
        if message.id != self.last_compression and _AFTER_COMPRESSION in bytes(message.content):
            self.last_compression = message.id
            self.add_compression(out)

    def add_compression(self, out: Batch) -> None:
        out.rows += [Compaction(owed=False), Unrecorded("compression call", _CALLS_PER_COMPRESSION)]

    def _take_reply(self, message: Message, tokens: Tokens, time: int, inherited: bool, out: Batch) -> None:
        key = message.id or f"{out.facts.id}:{time}"
        cached = min(tokens.cached, tokens.input)
        uncached, output = tokens.input - cached + tokens.tool, tokens.output + tokens.thoughts
        call = self.reply
        if call is None or call.key != key:
            self.confirm_prompt(out)
            call = Call(key, time, message.model, uncached, output, cached, cache_write=0)
            call.began, call.inherited, call.tools = self.last_message, inherited, len(message.tool_calls)
            out.rows.append(call)
            self.reply = out.open = call
            self.finished_tools, self.awaits_reply = [], False
        elif call.tools < len(message.tool_calls) or call.tokens < uncached + output + cached:
            # The message is written again as its tools progress.
            call = self.reply = out.revisable(call, out.rows)
            call.input, call.output, call.cache_read, call.tools = uncached, output, cached, len(message.tool_calls)
        self.running_subagents = 0
        for tool in message.tool_calls:
            if tool.status not in _OUTCOMES:
                self.running_subagents += tool.name == _SPAWNING_TOOL and not inherited
            elif tool.id not in self.finished_tools:
                self.finished_tools.append(tool.id)
                _add_finished_tool(tool, inherited, out)


def _is_list(content: Raw) -> bool:
    return bytes(memoryview(content)[:1]) == b"["


def _add_finished_tool(tool: ToolCall, inherited: bool, out: Batch) -> None:
    out.rows.append(
        Tool(tool.name, _OUTCOMES[tool.status], _result_size(tool), milliseconds(tool.timestamp), inherited)
    )
    if inherited:
        return
    if tool.agent_id:
        arguments = parse(tool.args, SpawnArguments) if tool.args else None
        out.link(Link(tool.agent_id, 0, name=(arguments and arguments.agent_name) or tool.name))
    elif tool.name in _BILLED_TOOLS and tool.status == "success":
        out.rows.append(Unrecorded(_BILLED_TOOLS[tool.name]))


def _result_size(tool: ToolCall) -> int | None:
    """The bytes of its text, as the file stores them."""
    if not isinstance(tool.result, list):
        return None
    responses = (part.function_response.response for part in tool.result if part.function_response)
    texts = [response.output or response.error for response in responses if response]
    return sum(len(text) - len('""') for text in texts if text) if texts else None

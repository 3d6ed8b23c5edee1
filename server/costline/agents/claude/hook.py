"""The JSON that Claude Code gives a hook, and the replies that it obeys, as of 2.1.358."""

import os
import time
from collections.abc import Collection

from msgspec import Raw, field

from costline.agents.decoding import NO_TEXT, Count, Name, Shape
from costline.agents.hook import COMMANDS, Duty, HookInput, Reply
from costline.sources.files import stamp_if_any
from costline.sources.tail import read_tail

_A_MINUTE = 60 * 10**9  # Nanoseconds.
_COMMANDS = {f"costline:{name}": name for name in COMMANDS}
_DUTIES: dict[str, Duty] = {
    "UserPromptSubmit": "refuse",
    "PostToolBatch": "refuse",
    "PreToolUse": "refuse",  # Only for the tools that start subagents or make requests of their own.
    "PreCompact": "refuse",  # Only for /compact. An automatic compaction comes straight after another check.
    # No reply to these stops the request that follows. They hold a workflow's next subagent, and a turn whose
    # compaction has crossed the cap.
    "SubagentStart": "hold",
    "PostCompact": "hold",
    "Stop": "save",
    "StopFailure": "save",
    "SubagentStop": "save",
    "SessionEnd": "save",
}
# These words go to the model. The denial keeps the tool from running, and "continue" ends the turn.
_DENIAL = {"permissionDecision": "deny", "permissionDecisionReason": "Not started: a spending cap was reached."}
_NOT_STARTED: Reply = {"continue": False, "hookSpecificOutput": {"hookEventName": "PreToolUse", **_DENIAL}}


class ContextWindow(Shape):
    context_window_size: Count = 0


class ToolCall(Shape):
    tool_use_id: Name = ""
    tool_name: Name = ""


class Input(HookInput):
    model: Name = ""
    context_window: ContextWindow = field(default_factory=ContextWindow)
    agent_type: Name = ""
    command_name: str = ""
    command_args: str = ""
    tool_calls: list[ToolCall] = []
    tool_use_id: Name = ""
    tool_name: Name = ""
    last_assistant_message: Raw = NO_TEXT

    def command(self) -> list[str] | None:
        name = _COMMANDS.get(self.command_name) if self.hook_event_name == "UserPromptExpansion" else None
        return [name, *self.command_args.split()] if name else None

    def budget_command(self) -> str:
        return "/costline:budget"

    def duty(self) -> Duty:
        # Our own commands pass UserPromptSubmit on their way to UserPromptExpansion, and must do so at the cap too.
        if self.hook_event_name == "UserPromptSubmit" and self._is_our_command():
            return "ignore"
        return _DUTIES.get(self.hook_event_name, "ignore")

    def _is_our_command(self) -> bool:
        words = self.prompt.split(maxsplit=1)
        return bool(words) and words[0].startswith("/") and words[0][1:] in _COMMANDS

    def shows_notices(self) -> bool:
        return super().shows_notices() and self.hook_event_name not in ("PreCompact", "PostCompact")

    def windows(self) -> dict[str, int]:
        size = self.context_window.context_window_size
        # A subagent can run the chat's model with another window.
        return {self.model.removesuffix("[1m]"): size} if size and self.model and not self.agent_id else {}

    def is_ahead_of_disk(self, files: Collection[str]) -> bool:
        name = f"agent-{self.agent_id}.jsonl" if self.agent_id else os.path.basename(self.transcript_path or "")
        own_files = [path for path in files if os.path.basename(path) == name]
        if call := self.tool_calls[-1].tool_use_id if self.tool_calls else self.tool_use_id:
            likely = own_files or filter(_was_just_written, files)  # Its file may be named in another way.
            return not any(call.encode(errors="replace") in read_tail(path) for path in likely)
        # Claude Code's own errands, such as compaction, end with a SubagentStop that has no type and no file.
        has_replied = self.hook_event_name == "Stop" or (self.hook_event_name == "SubagentStop" and self.agent_type)
        return bool(has_replied) and not any(map(self._has_last_reply, own_files))

    def _has_last_reply(self, path: str) -> bool:
        tail = read_tail(path)
        last_reply = tail.rfind(b'"role":"assistant"')
        # A subagent can end with the result of a tool. Only its words then show whether another reply is to come.
        has_its_words = bool(self.agent_id and self._last_words and self._last_words in tail[last_reply:])
        return last_reply > tail.rfind(b'"role":"user"') or has_its_words

    @property
    def _last_words(self) -> bytes:
        """The end of the last reply's text, spelt as in JSON."""
        text = bytes(self.last_assistant_message)
        return text[1:-1][-40:] if text.startswith(b'"') else b""

    def follows_a_call(self) -> bool:
        # A tool can start while its response still streams, so PreToolUse is no such sign.
        is_errand = self.agent_id and not self.agent_type
        has_answered = self.hook_event_name in ("Stop", "SubagentStop") and self._last_words
        return not is_errand and bool(self.tool_calls or has_answered)

    def writes_no_records(self) -> bool:
        from costline.agents.claude.enforcement import is_run_without_records

        return is_run_without_records()

    def unseen_spend(self, roots: list[str]) -> str | None:
        if self.tool_name == "WebSearch":
            return "what this chat's web searches cost"
        # Of Claude Code's own errands, only a compaction is recorded.
        is_errand = self.hook_event_name == "SubagentStop" and not self.agent_type and self._last_words
        if is_errand and b"<summary>" not in bytes(self.last_assistant_message):
            return "what this chat's side requests cost, such as /btw"
        return None

    def refusal(self, reason: str) -> Reply:
        if self.hook_event_name == "PreToolUse":
            return _NOT_STARTED | self.notice(reason)
        if self.hook_event_name == "PostToolBatch" or self._is_task_notification():
            # A block would drop a finished subagent's result, and a stopReason would be handed to the model.
            return {"continue": False, **self.notice(reason)}
        return super().refusal(reason)

    def repeated_refusal(self) -> Reply | None:
        if self.hook_event_name == "PreToolUse":
            return _NOT_STARTED
        return {"continue": False} if self._is_task_notification() else None

    def silent_program(self) -> str | None:
        # Print mode shows why a prompt was refused, and nothing of a turn that was stopped.
        # No mode shows a subagent that waits to start.
        is_print_mode = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
        is_typed = self.hook_event_name in ("UserPromptSubmit", "PreCompact") and not self._is_task_notification()
        return "claude" if (is_print_mode and not is_typed) or self.hook_event_name == "SubagentStart" else None

    def is_scripted(self, arguments: list[str]) -> bool:
        return "-p" in arguments or "--print" in arguments

    def _is_task_notification(self) -> bool:
        return self.prompt.startswith("<task-notification>")

    def answer(self, text: str) -> Reply:
        quiet = {"hookEventName": self.hook_event_name, "suppressOriginalPrompt": True}
        return super().answer(text) | {"hookSpecificOutput": quiet}


def _was_just_written(path: str) -> bool:
    stamp = stamp_if_any(path)
    return stamp is not None and time.time_ns() - stamp.modified < _A_MINUTE

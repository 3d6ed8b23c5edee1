"""The JSON that Claude Code gives a hook, and the replies that it obeys, as of 2.1.358."""

import os
from collections.abc import Collection

from msgspec import field

from costline.agents.decoding import Count, Name, Shape
from costline.agents.hook import COMMANDS, Duty, HookInput, Reply
from costline.sources.tail import read_tail

_COMMANDS = {f"costline:{name}": name for name in COMMANDS}
_DUTIES: dict[str, Duty] = {
    "UserPromptSubmit": "refuse",
    "PostToolBatch": "refuse",
    "Stop": "save",
    "StopFailure": "save",
    "SubagentStop": "save",
    "SessionEnd": "save",
}


class ContextWindow(Shape):
    context_window_size: Count = 0


class ToolCall(Shape):
    tool_use_id: Name = ""


class Input(HookInput):
    model: Name = ""
    context_window: ContextWindow = field(default_factory=ContextWindow)
    agent_type: Name = ""
    command_name: str = ""
    command_args: str = ""
    tool_calls: list[ToolCall] = []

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

    def windows(self) -> dict[str, int]:
        size = self.context_window.context_window_size
        # A subagent can run the chat's model with another window.
        return {self.model.removesuffix("[1m]"): size} if size and self.model and not self.agent_id else {}

    def is_ahead_of_disk(self, files: Collection[str]) -> bool:
        name = f"agent-{self.agent_id}.jsonl" if self.agent_id else os.path.basename(self.transcript_path or "")
        own_files = [path for path in files if os.path.basename(path) == name]
        if self.tool_calls:
            call = self.tool_calls[-1].tool_use_id.encode(errors="replace")
            return not any(call in read_tail(path) for path in own_files)
        # Claude Code's own errands, such as compaction, end with a SubagentStop that has no type and no file.
        has_replied = self.hook_event_name == "Stop" or (self.hook_event_name == "SubagentStop" and self.agent_type)
        return bool(has_replied) and not any(_ends_with_a_reply(path) for path in own_files)

    def refusal(self, reason: str) -> Reply:
        if self.hook_event_name == "PostToolBatch" or self._is_task_notification():
            # A block would drop a finished subagent's result, and a stopReason would be handed to the model.
            return {"continue": False, **self.notice(reason)}
        return super().refusal(reason)

    def repeated_refusal(self) -> Reply | None:
        return {"continue": False} if self._is_task_notification() else None

    def silent_program(self) -> str | None:
        # Print mode shows why a prompt was refused, and nothing of a turn that was stopped.
        is_print_mode = os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
        stops_a_turn = self.hook_event_name == "PostToolBatch" or self._is_task_notification()
        return "claude" if is_print_mode and stops_a_turn else None

    def is_scripted(self, arguments: list[str]) -> bool:
        return "-p" in arguments or "--print" in arguments

    def _is_task_notification(self) -> bool:
        return self.prompt.startswith("<task-notification>")

    def answer(self, text: str) -> Reply:
        quiet = {"hookEventName": self.hook_event_name, "suppressOriginalPrompt": True}
        return super().answer(text) | {"hookSpecificOutput": quiet}


def _ends_with_a_reply(path: str) -> bool:
    tail = read_tail(path)
    return tail.rfind(b'"role":"assistant"') > tail.rfind(b'"role":"user"')

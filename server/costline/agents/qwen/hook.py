"""The JSON that Qwen Code gives a hook, and the replies that it obeys, as of 0.24.4."""

from collections.abc import Collection
from contextlib import suppress

from costline.agents.hook import COMMANDS, Duty, HookInput, Reply
from costline.sources.tail import read_tail

_MARKER = "<costline-command>"  # It tells the extension's commands from a user's own of the same name.
_DUTIES: dict[str, Duty] = {
    "UserPromptSubmit": "refuse",  # It also comes in mid-turn, before each further call of the chat itself.
    "PreToolUse": "refuse",  # Only for the tool that starts a subagent.
    "Stop": "save",
    "SubagentStop": "save",
    "SessionEnd": "save",
}
_AFTER_A_TOOL = ("PostToolUse", "PostToolUseFailure")


class Input(HookInput):
    command_name: str = ""
    command_args: str = ""
    prompt_id: str = ""  # In a subagent, each request has its own.
    tool_call_id: str = ""

    def duty(self) -> Duty:
        if self.hook_event_name in _AFTER_A_TOOL:
            # No reply stops a subagent. The chat is refused by the event that follows, which cannot tell whether the
            # newest call is on disk, so this one waits for that.
            return "hold" if self.agent_id else "warn"
        return _DUTIES.get(self.hook_event_name, "ignore")

    def command(self) -> list[str] | None:
        # The command is renamed "costline.cost" if the user has a /cost too.
        name = self.command_name.removeprefix("costline").lstrip(".:")
        is_ours = self.hook_event_name == "UserPromptExpansion" and _MARKER in self.prompt and not self.agent_id
        return [name, *self.command_args.split()] if is_ours and name in COMMANDS else None

    def budget_command(self) -> str:
        return "/budget"

    def follows_a_call(self) -> bool:
        return bool(self.tool_call_id)

    def is_ahead_of_disk(self, files: Collection[str]) -> bool:
        if not self.follows_a_call():
            return False
        # A subagent's tool calls are not in the chat's file, but its usage is.
        sign = f'"{self.prompt_id if self.agent_id else self.tool_call_id}"'.encode(errors="replace")
        return not any(sign in read_tail(path) for path in files if path.endswith(".jsonl"))

    def silent_program(self) -> str | None:
        """Only with no screen. Its screen has the status line, and would draw over a banner at once."""
        import psutil

        with suppress(psutil.Error):
            if any(self.is_scripted(process.cmdline()) for process in psutil.Process().parents()[:2]):
                return "node"
        return None

    def is_scripted(self, arguments: list[str]) -> bool:
        return any(word.partition("=")[0] in ("-p", "--prompt") for word in arguments)

    def shows_notices(self) -> bool:
        return self.hook_event_name == "UserPromptSubmit" and not self.agent_id

    def refusal(self, reason: str) -> Reply:
        if self.hook_event_name != "PreToolUse":
            return super().refusal(reason)
        # These words go to the model. The user gets the reason from the event that follows.
        denial = {"permissionDecision": "deny", "permissionDecisionReason": "Not started: a spending cap was reached."}
        return {"hookSpecificOutput": {"hookEventName": self.hook_event_name, **denial}}

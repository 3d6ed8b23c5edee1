"""The JSON that Qwen Code gives a hook, and the replies that it obeys, as of 0.24.4."""

from costline.agents.hook import COMMANDS, Duty, HookInput, Reply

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

    def duty(self) -> Duty:
        if self.agent_id and self.hook_event_name in _AFTER_A_TOOL:
            return "hold"  # No reply stops a subagent.
        return _DUTIES.get(self.hook_event_name, "ignore")

    def command(self) -> list[str] | None:
        # The command is renamed "costline.cost" if the user has a /cost too.
        name = self.command_name.removeprefix("costline").lstrip(".:")
        is_ours = self.hook_event_name == "UserPromptExpansion" and _MARKER in self.prompt and not self.agent_id
        return [name, *self.command_args.split()] if is_ours and name in COMMANDS else None

    def budget_command(self) -> str:
        return "/budget"

    def shows_notices(self) -> bool:
        return self.hook_event_name == "UserPromptSubmit" and not self.agent_id

    def refusal(self, reason: str) -> Reply:
        if self.hook_event_name != "PreToolUse":
            return super().refusal(reason)
        # These words go to the model. The user gets the reason from the event that follows.
        denial = {"permissionDecision": "deny", "permissionDecisionReason": "Not started: a spending cap was reached."}
        return {"hookSpecificOutput": {"hookEventName": self.hook_event_name, **denial}}

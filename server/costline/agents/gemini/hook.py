"""The JSON that Gemini CLI gives a hook, and the replies that it obeys, as of 0.72.0."""

from costline.agents.hook import COMMANDS, Duty, HookInput, Reply

_MARKER = "<costline-command>"  # The extension's commands expand to this, their name and their arguments.
_DUTIES: dict[str, Duty] = {
    "BeforeAgent": "refuse",  # It also comes before the call that routes a prompt to a model.
    "BeforeModel": "refuse",  # In the chat and in its subagents.
    "AfterAgent": "save",  # With a SessionEnd hook too, Gemini CLI would print debugging lines as it exits.
}


class Input(HookInput):
    def duty(self) -> Duty:
        return _DUTIES.get(self.hook_event_name, "ignore")

    def command(self) -> list[str] | None:
        if self.hook_event_name != "BeforeAgent" or not self.prompt.startswith(_MARKER):
            return None
        words = self.prompt.removeprefix(_MARKER).split()
        return words if words and words[0] in COMMANDS else None

    def budget_command(self) -> str:
        return "/budget"

    def shows_notices(self) -> bool:
        return self.hook_event_name == "BeforeAgent"

    def refusal(self, reason: str) -> Reply:
        if self.hook_event_name == "BeforeModel":
            return {"continue": False, "stopReason": reason}
        return {"decision": "deny", "reason": reason}

    def answer(self, text: str) -> Reply:
        # With "continue": false, the command would stay in the conversation.
        return {"decision": "deny", "reason": text}

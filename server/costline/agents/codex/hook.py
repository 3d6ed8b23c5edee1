"""The JSON that Codex gives a hook, and the replies that it obeys, as of 0.177.4. An unknown key voids a reply."""

from typing import ClassVar

from costline.agents.hook import Duty, HookInput, Reply
from costline.agents.typed_commands import command_in_prompt

# No reply ends a running turn, so the hook before each request waits instead. Codex shows nothing that this hook
# says, so warnings come after tools and at the end of a turn.
_DUTIES: dict[str, Duty] = {
    "UserPromptSubmit": "refuse",
    "PreModelRequest": "hold",
    "PostToolUse": "warn",
    "Stop": "warn",
    "Interrupt": "warn",
    "SubagentStop": "save",
    "SessionEnd": "save",
}


class Input(HookInput):
    searches_by_id: ClassVar[bool] = False

    def chat_id(self) -> str:
        # An ephemeral chat has no file to count, so it must not seem to take a cap.
        return self.session_id if self.transcript_path else ""

    def duty(self) -> Duty:
        if self.hook_event_name == "PostToolUse" and self.agent_id:
            return "ignore"  # Nobody sees a subagent's warnings, and its next request is checked anyway.
        return _DUTIES.get(self.hook_event_name, "ignore")

    def command(self) -> list[str] | None:
        """Codex has no commands of a plugin's own, so a prompt that is a whole costline command is answered here."""
        # A subagent's prompt is written by a model, which must not lift the cap.
        is_typed = self.hook_event_name == "UserPromptSubmit" and not self.agent_id
        return command_in_prompt(self.prompt, self.session_id) if is_typed else None

    def shows_notices(self) -> bool:
        return super().shows_notices() and self.hook_event_name != "PreModelRequest"

    def refusal(self, reason: str) -> Reply:
        return super().refusal(f"{reason} Either also works here as a prompt, with no chat id.")

    def silent_program(self) -> str:
        return "codex"

    def is_scripted(self, arguments: list[str]) -> bool:
        return not {"exec", "e", "review"}.isdisjoint(arguments)

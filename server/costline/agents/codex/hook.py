"""The JSON that Codex gives a hook, and the replies that it obeys, as of 0.177.4. An unknown key voids a reply."""

import os
from typing import ClassVar

from costline.agents.codex.shapes import Usage
from costline.agents.decoding import Name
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

    model: Name = "unknown"
    response_id: Name | None = None
    token_usage: Usage | None = None

    def chat_source(self, roots: list[str]) -> str | None:
        if self.transcript_path:
            return super().chat_source(roots)
        from costline.agents.codex.usage_file import usage_path

        return usage_path(roots, self.session_id)

    def record_call(self, roots: list[str]) -> None:
        if self.transcript_path or self.token_usage is None:
            return
        from costline.agents.codex.usage_file import append_call, usage_path

        thread = self.agent_id or self.session_id
        header = {"id": thread, "cwd": self.cwd, "parent_thread_id": self.session_id if self.agent_id else None}
        if path := usage_path(roots, thread):
            append_call(path, header, self.model, self.response_id, self.token_usage)

    def unseen_spend(self, roots: list[str]) -> str | None:
        if self.transcript_path:
            return None
        from costline.agents.codex.enforcement import installed_hooks

        if any(hook.event == "post_model_request" for hook in installed_hooks(os.path.dirname(roots[0]))):
            return None
        return "an ephemeral chat until you run `costline install codex` again"

    def duty(self) -> Duty:
        if self.hook_event_name == "PostModelRequest":
            return "ignore" if self.transcript_path else "save"  # An ephemeral chat's usage is told only here.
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

"""The JSON that Codex gives a hook, and the replies that it obeys, as of 0.177.4. An unknown key voids a reply."""

import re

from costline.agents.hook import HookInput, Reply

# Codex has no commands of a plugin's own, so a prompt that is a whole costline command is answered by the hook.
# The pattern is narrow, since a sentence about costline belongs to the model.
_COMMAND = r"costline +(cost|trends|budget( +(--)?day)?( +(off|none|default|[-$]*\d[\d.,$]*|\$?\.\d+))?)"


class Input(HookInput):
    def command(self) -> list[str] | None:
        # A subagent's prompt is written by a model, which must not lift the cap.
        if self.hook_event_name != "UserPromptSubmit" or self.agent_id or "costline" not in self.prompt[:20]:
            return None
        typed = self.prompt.strip().removesuffix(f" {self.session_id}")
        return typed.split()[1:] if re.fullmatch(_COMMAND, typed) else None

    def refusal(self, reason: str) -> Reply:
        return super().refusal(f"{reason} Either also works here as a prompt, with no chat id.")

"""The JSON that Copilot CLI gives a hook, and the replies that it obeys, as of 1.0.102."""

import os
import time
from collections.abc import Collection

from costline.agents.copilot import names
from costline.agents.hook import Duty, HookInput, Reply
from costline.agents.typed_commands import command_in_prompt
from costline.sources.tail import read_tail

_STORE_POLL = 0.02  # Seconds.
_PROMPT = "userPromptSubmitted"  # It also comes before a subagent's first call.
_DUTIES: dict[str, Duty] = {
    _PROMPT: "refuse",
    # No reply ends a running turn, so the hook waits between a tool and the next request.
    "postToolUse": "hold",
    "postToolUseFailure": "hold",
    "agentStop": "save",  # Of the chat and of each subagent.
    "sessionEnd": "save",
}


class Input(HookInput):
    sessionId: str = ""  # Inside a subagent, the subagent's.
    parentAgentId: str | None = None  # The chat, or the subagent that started this one.
    timestamp: int = 0

    def duty(self) -> Duty:
        return _DUTIES.get(self.hook_event_name, "ignore")

    def chat_id(self) -> str:
        return self.parentAgentId or self.sessionId

    def chat_source(self, roots: list[str]) -> str | None:
        if not names.is_plain(self.chat_id()):
            return None
        events = os.path.join(roots[0], self.chat_id(), names.EVENTS)
        if self.parentAgentId and not os.path.isdir(os.path.dirname(events)):
            chat = self._chat_of_subagent(self.parentAgentId, store_path=names.store_path(events))
            return os.path.join(roots[0], chat, names.EVENTS) if chat and names.is_plain(chat) else None
        return events

    def _chat_of_subagent(self, subagent: str, store_path: str) -> str | None:
        """Only the row of one of its calls names its chat, and that row can be written after this hook has started."""
        from costline.agents.copilot.store import UsageStore

        store, deadline = UsageStore(store_path), time.monotonic() + self.longest_disk_lag
        while (chat := store.session_of(subagent)) is None and time.monotonic() < deadline:
            time.sleep(_STORE_POLL)
        return chat

    def command(self) -> list[str] | None:
        # A subagent's prompt is written by a model, which must not lift the cap.
        is_typed = self.hook_event_name == _PROMPT and not self.parentAgentId
        return command_in_prompt(self.prompt, self.sessionId) if is_typed else None

    def follows_a_call(self) -> bool:
        starts_a_subagent = self.hook_event_name == _PROMPT and self.parentAgentId
        return bool(self.timestamp and (self.duty() == "hold" or starts_a_subagent))

    def is_ahead_of_disk(self, files: Collection[str]) -> bool:
        """Copilot logs the start of each hook among its events, after the calls that led to it."""
        own_start = b'"timestamp":%d' % self.timestamp
        return self.follows_a_call() and not any(own_start in read_tail(path) for path in files)

    def silent_program(self) -> str:
        return "copilot"

    def is_scripted(self, arguments: list[str]) -> bool:
        return any(word.partition("=")[0] in ("-p", "--prompt") for word in arguments)

    def shows_notices(self) -> bool:
        return not self.parentAgentId

    def refusal(self, reason: str) -> Reply:
        if self.parentAgentId:
            return super().refusal("Not started: a spending cap was reached.")  # These words go to the model.
        return super().refusal(f"{reason} Either also works here as a prompt, with no chat id.")

    def answer(self, text: str) -> Reply:
        # With "handled": true, the command and its answer would be sent to the model with the next prompt.
        return super().answer(f"```\n{text}\n```")

    def notice(self, text: str) -> Reply:
        return {"type": "progress", "message": text}

    def while_holding(self, text: str) -> Reply:
        return self.notice(text)

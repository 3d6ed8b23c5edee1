"""What the agents' hooks have in common. Each agent's `hook.py` has an `Input` that adds its own dialect."""

from collections.abc import Collection

from costline.agents.decoding import Shape

Reply = dict[str, object]

COMMANDS = ("cost", "trends", "budget")


class HookInput(Shape):
    hook_event_name: str = ""
    session_id: str = ""  # The chat's, also inside a subagent.
    transcript_path: str | None = None
    cwd: str | None = None
    agent_id: str | None = None  # Set inside a subagent.
    prompt: str = ""

    def command(self) -> list[str] | None:
        """The name and arguments of a costline command that the user typed."""
        return None

    def budget_command(self) -> str | None:
        """The agent's own command for caps, if it has one."""
        return None

    def precedes_request(self) -> bool:
        return self.hook_event_name == "UserPromptSubmit"

    def windows(self) -> dict[str, int]:
        """Context windows, by model."""
        return {}

    def is_ahead_of_disk(self, files: Collection[str]) -> bool:
        """Whether the response that led to this event has yet to reach the chat's files."""
        return False

    def refusal(self, reason: str) -> Reply:
        return {"decision": "block", "reason": reason}

    def answer(self, text: str) -> Reply:
        """Shows the text in place of asking the model."""
        return {"decision": "block", "reason": text}

    def notice(self, text: str) -> Reply:
        """Shows the text to the user alone, and stops nothing."""
        return {"systemMessage": text}

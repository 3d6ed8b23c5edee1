"""What `costline hook` asks of an agent's dialect. Each agent's `hook.py` has an `Input` that gives its answers."""

from collections.abc import Collection
from typing import ClassVar, Literal

from costline.agents.client_input import ClientInput

Reply = dict[str, object]

# What the hook does at an event. Every duty but "ignore" saves the chat's calls in the ledger.
# With a cap reached, "warn" only says so, "refuse" answers with a refusal, and "hold" does not answer until the cap
# is raised.
Duty = Literal["ignore", "save", "warn", "refuse", "hold"]

COMMANDS = ("cost", "trends", "budget")


class HookInput(ClientInput):
    """One event. It only interprets the agent's JSON and words the replies; the decisions are the hook's."""

    longest_disk_lag: ClassVar[float] = 10  # Seconds to wait, under a cap, for a record that is due.

    hook_event_name: str = ""  # From the command line, for an agent that does not send it.
    agent_id: str | None = None
    prompt: str = ""

    def duty(self) -> Duty:
        return "refuse" if self.hook_event_name == "UserPromptSubmit" else "ignore"

    def command(self) -> list[str] | None:
        """The name and arguments of one of COMMANDS that the user typed. It is answered whatever the duty."""
        return None

    def budget_command(self) -> str | None:
        """The agent's own command for caps, if it has one."""
        return None

    def shows_notices(self) -> bool:
        """Whether the user would see a notice. If not, those that are given only once wait for another event."""
        return not self.agent_id

    def windows(self) -> dict[str, int]:
        """Context windows, by model."""
        return {}

    def is_ahead_of_disk(self, files: Collection[str]) -> bool:
        """Whether the response that led to this event has yet to reach the chat's files."""
        return False

    def follows_a_call(self) -> bool:
        """Whether a response has surely ended just before this event, so that its record is due."""
        return False

    def writes_no_records(self) -> bool:
        """Whether this run is known to store nothing. Asked only once a record is late."""
        return False

    def record_call(self, roots: list[str]) -> None:
        """Write down a call that the event tells of and the agent does not store. Raises OSError."""

    def unseen_spend(self, roots: list[str]) -> str | None:
        """Spend that this event shows and no record will, as the end of "No cap sees ..."."""
        return None

    def refusal(self, reason: str) -> Reply:
        return {"decision": "block", "reason": reason}

    def repeated_refusal(self) -> Reply | None:
        """A refusal with no words, for an event that the user did not cause. It is used once they were told why."""
        return None

    def while_holding(self, text: str) -> Reply | None:
        """A line of output that shows the text while the hook still waits, if the agent has such a thing."""
        return None

    def silent_program(self) -> str | None:
        """The agent's program, if it may stop here with no word to the user. The hook then tells them itself."""
        return None

    def is_scripted(self, arguments: list[str]) -> bool:
        """Whether that program, run with these arguments, has no screen of its own."""
        return False

    def answer(self, text: str) -> Reply:
        """Shows the text in place of asking the model."""
        return {"decision": "block", "reason": text}

    def notice(self, text: str) -> Reply:
        """Shows the text to the user alone, and stops nothing."""
        return {"systemMessage": text}

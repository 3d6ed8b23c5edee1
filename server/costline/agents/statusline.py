"""What `costline statusline` asks of an agent's dialect. Each agent's `statusline.py` has an `Input`."""

from costline.agents.client_input import ClientInput
from costline.model.facts import PlanReading


class StatusLineInput(ClientInput):
    """What the agent knows and its files do not hold. By default, that is nothing."""

    def window_size(self) -> int | None:
        """The context window of the model now chosen."""
        return None

    def model_name(self, last_model: str | None) -> str | None:
        """The model now chosen, as the agent's files name it. `last_model` is that of the chat's latest reply."""
        return last_model

    def effort_level(self) -> str | None:
        return None

    def readings(self, observed_at: int) -> list[PlanReading]:
        return []

    def is_metered(self) -> bool | None:
        """Whether the chat is billed by the token, so that no plan window applies. None if that cannot be told."""
        return None

"""What only a session's client knows."""

from typing import TYPE_CHECKING

from costline.model.facts import PlanReading

if TYPE_CHECKING:
    from costline.model.history import History, Place

# An entry is looked up by each ending of its id, which takes seconds for a huge one. No agent's ids are this long.
_LONGEST_ENTRY_ID = 512


class ClientHints:
    def __init__(self) -> None:
        self.context_windows: dict[str | None, int] = {}  # By model. None stands for a chat with no call yet.
        self.effort: str | None = None
        self.shows_today = False  # Its status has the segment with today's spend, whatever the settings say.
        self.enforces_caps = False  # The client runs inside the agent, and asks before each request.
        self.plan_readings: list[PlanReading] = []  # To show if they could not be saved for the account.
        self._tip: tuple[str, int] | None = None  # An entry's id, and how many entries there were then.

    def choose_tip(self, entry: str | None, history: "History | None") -> None:
        """The branch that ends at this entry is the current one, until the session gets a new entry."""
        self._tip = (entry[-_LONGEST_ENTRY_ID:], len(history.places)) if entry is not None and history else None

    def tip(self, history: "History") -> "Place":
        if self._tip and self._tip[1] == len(history.places):
            return history.place_of(self._tip[0])
        return history.tip

    def take_over(self, earlier: "ClientHints") -> None:
        """For hints that were given before the chat appeared."""
        self.context_windows |= earlier.context_windows
        self.effort = earlier.effort or self.effort
        self.enforces_caps |= earlier.enforces_caps

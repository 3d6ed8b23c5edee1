"""Tells the user when a cap is near or reached."""

from lsprotocol.types import MessageType

from costline.protocol.chat import Level, Status
from costline.render.alerts import cap_state
from costline.rpc.connection import Connection


class CapAlerts:
    """It says so once for each cap and level, however many of the client's subscriptions show that cap."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # A budget that falls back, as a day's does at midnight, can warn again.
        self._last: dict[tuple[str, str | float], tuple[float, Level]] = {}

    def notice(self, status: Status) -> None:
        for budget in status.budgets:
            # Two projects can each lower a period's cap, so those caps are told apart by their amounts.
            subject = budget.scope, status.session.id if status.session and budget.scope == "chat" else budget.cap
            before, self._last[subject] = self._last.get(subject), (budget.cap, budget.level)
            if before != self._last[subject] and (state := cap_state(budget)):
                kind = MessageType.Error if budget.level == "error" else MessageType.Warning
                self._connection.show(f"costline: {state}", kind)

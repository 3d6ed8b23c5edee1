"""What all chats are spending now."""

from msgspec import UNSET, UnsetType

from costline.model.agent_name import AgentName
from costline.protocol.chat import Budget, Context, PlanWindow, Summary, Target
from costline.protocol.totals import Totals
from costline.protocol.wire import Wire


class ActiveChat(Summary):
    today: Totals  # Inclusive.
    working: bool
    usd_per_hour: float | None  # As in the status.
    rate: str | None  # "~$4.20/h"
    model: str | None
    context: Context | None
    budget: Budget | None  # Its own cap.
    target: Target


class AccountWindow(PlanWindow, kw_only=True):
    agent: AgentName


class Overview(Wire):
    """The day, the week from Monday and the month are those of the server's time zone."""

    today: Totals
    week: Totals
    month: Totals
    budgets: list[Budget]  # The caps of the day, the week and the month.
    windows: list[AccountWindow]  # Of every account, without those whose reset has passed.
    chats: list[ActiveChat]  # Those with a call or a prompt today, newest first.
    notes: list[str]  # What is wrong with the ledger or the settings.
    subscription: int | UnsetType = UNSET
    seq: int | UnsetType = UNSET

"""The params of every request, and the results that are not a view of one chat."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from costline.model.agent_name import AgentName
from costline.protocol.chat import Budget, Target
from costline.protocol.report import ScopeParams
from costline.protocol.wire import Wire
from costline.settings.config import Placement, SegmentName

# The title tells the schema generator to spell this type as the names in `rpc.topics`.
TopicName = Annotated[str, Meta(title="Topic")]
# The title tells the schema generator to spell this type as the views that `render` has.
ViewName = Annotated[str, Meta(title="ViewName")]
PeriodText = Annotated[str, Meta(max_length=80)]
Positive = Annotated[int, Meta(ge=1, le=10**9)]


class SubscribeParams(Wire, kw_only=True):
    target: Target | None = None  # Every topic but the overview needs one.
    topics: Annotated[list[TopicName], Meta(min_length=1)]
    segments: list[SegmentName] | None = None  # Of the status, in place of those in the settings.
    width: Positive | None = None  # The cells that the status text must fit in.
    alerts: bool = False  # With the status, asks for one `window/showMessage` when a cap is near, and one when reached.


class Subscribed(Wire):
    subscription: int


class ChatParams(Wire, kw_only=True):
    """Names a chat by a target, or by a subscription: that is the chat it now follows, with its hints."""

    target: Target | None = None
    subscription: int | None = None


class StatusParams(ChatParams):
    segments: list[SegmentName] | None = None  # In place of those in the settings.
    width: Positive | None = None  # The cells that the text must fit in.


class HintParams(Wire):
    """What only the client knows. An absent member stays as it was, and null clears it."""

    subscription: int
    context_window: Positive | UnsetType | None = UNSET
    model: str | None = None  # The model that `contextWindow` is for; by default, the latest one.
    effort: str | UnsetType | None = UNSET
    tip: str | UnsetType | None = UNSET  # An entry id. It holds until the file gets a new entry.
    enforces_caps: bool | UnsetType = UNSET  # The client runs inside the agent, and asks `gate` before each request.


class RenderParams(ChatParams):
    view: ViewName
    width: Annotated[int, Meta(ge=1, le=1000)]
    height: Annotated[int, Meta(ge=1, le=1000)] = 1
    cursor: int | None = None  # From the last frame; null at first.
    key: str | None = None  # A character, or left, right, up, down, shift+left, shift+right, home, end, escape...
    period: PeriodText | None = None  # The one that the report view begins with; by default, this week.


class PageParams(ChatParams):
    view: Literal["chat", "overview", "report"] = "chat"  # Only a chat's page needs a target or a subscription.
    period: PeriodText | None = None  # Of a report; by default, all time.
    nonce: Annotated[str, Meta(pattern=r"^[A-Za-z0-9+/=_-]{8,128}$")] | None = None


class Page(Wire):
    html: str


class BudgetParams(ChatParams):
    """The cap of a period needs neither a target nor a subscription."""

    cap: str | float | None = None  # "2.50", "$2.50", "2,50", "+2", "off" or "default"; absent only reads.
    scope: Literal["chat", "day", "week", "month"] | None = None  # By default, the chat.
    typed: Annotated[str, Meta(max_length=200)] | None = None  # In place of both: the user's words, like "week +5".


class CheckBudgetParams(Wire):
    typed: Annotated[str, Meta(max_length=200)]


class Budgets(Wire):
    budgets: list[Budget]
    text: str
    changed: Literal["chat", "day", "week", "month"] | None = None  # The cap that the request set or lifted.


class GateParams(ChatParams):
    command: Annotated[str, Meta(max_length=80)] | None = None  # The client's own command for caps, for `reason`.
    notices: bool = True  # False asks for the decision alone and leaves one-time notices unclaimed.


class Gate(Wire):
    allow: bool
    reason: str | None  # Why not, and how to raise or lift the cap.
    notice: str | None  # To show in the transcript. Each is handed out once, to whoever asks first.


class WindowReading(Wire):
    minutes: Positive
    percent: Annotated[float, Meta(ge=0, le=10**6)]
    resets_at: Annotated[int, Meta(ge=0, le=10**14)] | None = None


class WindowsParams(Wire):
    agent: AgentName
    windows: Annotated[list[WindowReading], Meta(max_length=16)]
    file: str | None = None  # A session file of the account, if the agent does not run from its usual folder.


class SettingsParams(Wire):
    cwd: str | None = None


class PiSettings(Wire):
    widget: bool = False
    shortcut: str = "alt+g"
    placement: Placement = "belowEditor"


class ClientSettings(Wire):
    pi: PiSettings


class SessionsParams(ScopeParams, kw_only=True):
    sort: Literal["time", "cost"] = "time"  # Newest first, or most expensive first.
    limit: Positive | None = None


class PricesParams(Wire):
    model: str | None = None


class NoParams(Wire):
    pass

"""Results that cover many chats, and the params of `why`."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType, field

from costline.model.agent_name import AgentName
from costline.model.rows import CallKind
from costline.model.spend import Label
from costline.protocol.chat import Causes, ChatCost, CostParts, PromptCost, Summary, Target
from costline.protocol.report import MachineSync, ScopeParams
from costline.protocol.totals import Totals
from costline.protocol.wire import Wire


class Sessions(Wire):
    sessions: list[Summary]


class WhyParams(ScopeParams, kw_only=True):
    """A scope, or else one chat by its target or its subscription."""

    target: Target | None = None
    subscription: int | None = None
    as_model: Annotated[str, Meta(max_length=200)] | None = None  # An id, or a part that only one model's has.


class ChatPrompt(PromptCost):
    chat: str  # Its id.


class UsualPeriod(Wire):
    totals: Totals  # Of the median among the earlier periods that had any spend.
    days: int  # How long each of them is.
    compared: int  # How many they are.


class WhatIf(Wire):
    """The same tokens at another model's rates. Nobody was billed this."""

    model: str
    total: Totals
    parts: CostParts


class Why(Causes):
    since: str | None  # YYYY-MM-DD.
    until: str | None
    chats: list[ChatCost]  # Most expensive first.
    prompts: list[ChatPrompt]  # The ten most expensive.
    usual: UsualPeriod | None
    what_if: WhatIf | None
    notes: list[str]
    text: str = ""  # The plain report.
    machines: list[MachineSync] | UnsetType = UNSET  # Only from the command line, with `--team`.


class ExportRow(Wire):
    id: str  # The same for one call wherever and whenever it is exported.
    time: str | None  # ISO 8601, in UTC.
    agent: AgentName
    chat: str
    session: str
    project: str | None  # The folder of the repository's main checkout, or else `folder`.
    model: str
    kind: CallKind
    calls: int  # 0 for a further model's part of a call, and more than 1 for a summary.
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int = field(name="cacheWrite1h")
    usd: float | None
    label: Label
    folder: str | None  # Where the chat ran.
    branch: str | None
    remote: str | None  # Such as "github.com/acme/shop". It is the same on every machine.
    person: str  # From `[team]` in the settings, or else the login name.
    machine: str  # Likewise, or else the host's name.


class Export(Wire):
    rows: list[ExportRow]

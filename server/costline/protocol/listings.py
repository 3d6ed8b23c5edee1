"""Results that cover many chats."""

from msgspec import field

from costline.model.agent_name import AgentName
from costline.model.rows import CallKind
from costline.model.spend import Label
from costline.protocol.chat import Summary, Totals
from costline.protocol.wire import Wire


class Sessions(Wire):
    sessions: list[Summary]


class ReportRow(Wire):
    key: str
    totals: Totals


class Report(Wire):
    rows: list[ReportRow]
    total: Totals
    notes: list[str]


class ExportRow(Wire):
    id: str  # The same for one call wherever and whenever it is exported.
    time: str | None  # ISO 8601, in UTC.
    agent: AgentName
    chat: str
    session: str
    project: str | None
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


class Export(Wire):
    rows: list[ExportRow]

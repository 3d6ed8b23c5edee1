"""A report and its params. They are apart from the other types, which a report would take 2 ms to import."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from costline.model.agent_name import AgentName
from costline.protocol.totals import Totals
from costline.protocol.wire import Wire

# The title tells the schema generator to spell this type as the names in `queries.dimensions`.
Dimension = Annotated[str, Meta(title="Dimension")]
Grouping = Annotated[str, Meta(title="Grouping")]  # The same names, and their short forms such as "daily".


class ScopeParams(Wire, kw_only=True):
    """Which calls a listing covers. Both ends of a period are included."""

    cwd: str | None = None
    agent: AgentName | None = None
    since: str | None = None  # YYYY-MM-DD, or the start of any period.
    until: str | None = None
    timezone: str | None = None
    period: str | None = None  # In place of both: "today", "tuesday", "7d", "last-week", "2026-12" and so on.
    project: str | None = None  # A repository's name, or a path in any of its checkouts.
    branch: str | None = None  # A name, or a pattern such as "fix/*".
    model: str | None = None  # An id, or a part of one.


class ReportParams(ScopeParams):
    by: Grouping | list[Dimension]


class ReportRow(Wire):
    key: str  # Its keys as one text, with "unknown" for a missing one.
    totals: Totals
    keys: dict[str, str | None]  # By dimension. A subtotal has only the first few.
    title: str | None  # If its last key is a chat.


class MachineSync(Wire):
    person: str
    machine: str
    synced: int  # When it last sent its calls to the team's database.


class Report(Wire):
    rows: list[ReportRow]  # They add up to the total.
    total: Totals
    notes: list[str]
    by: list[Dimension]
    subtotals: list[ReportRow]  # For each dimension but the last, in the order of the rows.
    machines: list[MachineSync] | UnsetType = UNSET  # Only from the command line, with `--team`.

"""The team's calls as a `Selection`, so that a team's report is made by the code that makes any other.

PostgreSQL sums the calls by the columns that the report groups or filters by. The filters themselves, and the labels,
are those of a local report.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

from costline.chats.floors import FOR_EVER
from costline.chats.period_chats import PeriodChats
from costline.ledger.sums import ChatSpend
from costline.model.errors import UserError
from costline.model.repository import Repository
from costline.model.spend import Spend
from costline.model.sums import Bucket
from costline.protocol.report import MachineSync, ScopeParams
from costline.queries.origin import Origin
from costline.queries.period import Period
from costline.queries.projects import Projects
from costline.queries.selection import Selection, period_of
from costline.render.text import clean
from costline.runtime.services import Services
from costline.team.database import Connection
from costline.team.names import project_name

_SPEND_COLUMNS = Spend.__struct_fields__
# What a row is known by, with what stands in for a column that the report does not need.
_KEY_COLUMNS = {"ledger": "NULL", "agent": "''", "chat": "''", "project": "NULL", "model": "''", "branch": "NULL"}
_COLUMNS_OF_DIMENSIONS = {
    "person": ["ledger"],
    "machine": ["ledger"],
    "chat": ["chat", "agent"],
    "week": ["day"],
    "month": ["day"],
}
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)


class TeamSpend(ChatSpend):
    """One summed row, in one bucket. Its `cwd` is its project's name."""

    ledger: int | None = None


class _NamedProjects(Projects):
    """Each machine has named its projects already."""

    def of(self, cwd: str | None, repository: Repository | None) -> str | None:
        return cwd


class TeamSelection(Selection):
    """It is empty until `load` is called. It has no trees, since the database holds only figures."""

    def __init__(self, services: Services, connection: Connection, scope: ScopeParams) -> None:
        if scope.cwd is not None:
            raise UserError("folders are not sent to the team; use --project in place of --cwd")
        period = period_of(scope)
        super().__init__(scope, period, PeriodChats(services, period.start, period.end), services.config.team)
        self.projects = _NamedProjects(())
        self._connection = connection
        self._origins: dict[int | None, Origin] = {}
        self.machines: list[MachineSync] = []
        self._load_machines()

    def _project_in(self, folder: str, repository: Repository | None) -> str | None:
        return project_name(Projects([repository] if repository else []), folder, repository)

    def _load_machines(self) -> None:
        found, latest = self._found, {}
        for ledger, person, machine, models in self._connection.execute(
            "SELECT id, person, machine, models FROM costline.ledgers"
        ):
            self._origins[ledger] = Origin(person, machine)
            found.models.update(models)
        for person, machine, synced, unreadable_files, incomplete_before in self._connection.execute(
            "SELECT person, machine, synced, unreadable_files, incomplete_before FROM costline.machines ORDER BY synced"
        ):
            latest[person, machine] = MachineSync(clean(person), clean(machine), (synced - _EPOCH) // _MILLISECOND)
            found.strays += unreadable_files
            found.history_incomplete_before = max(found.history_incomplete_before, incomplete_before)
        self.machines = [latest[key] for key in sorted(latest)]

    def origin_of(self, chat: ChatSpend) -> Origin:
        assert isinstance(chat, TeamSpend)
        return self._origins[chat.ledger]

    def notes(self, overall: Spend) -> list[str]:
        times = []
        for each in self.machines:
            synced = datetime.fromtimestamp(each.synced / 1000, self.period.zone)
            times.append(f"{each.person} on {each.machine} {synced:%Y-%m-%d %H:%M}")
        last_synced = f"Last synced: {'; '.join(times)}." if times else "No machine has synced yet."
        return [*super().notes(overall), last_synced]

    def load(self, dimensions: Collection[str], period: Period) -> None:
        """Give the selection its chats: the sums of this period, kept apart by these dimensions."""
        self._found.chats = [chat for chat, _ in self.sums(dimensions, period)]

    def sums(
        self, dimensions: Collection[str], period: Period, *, also_by: Sequence[str] = (), also: Sequence[str] = ()
    ) -> Iterator[tuple[TeamSpend, tuple[Any, ...]]]:
        """Those that the filters cover. Each comes with its values of the SQL expressions in `also_by` and `also`."""
        rows = self._connection.execute(*self._query(dimensions, period, also_by, also))
        for ledger, agent, chat, project, model, branch, first, last, *rest in rows:
            figures = dict(zip(_SPEND_COLUMNS, map(int, rest), strict=False))
            bucket = Bucket(**figures, model=model, first=first, last=last, branch=branch)
            if self._has_place(project, None) and self.buckets([bucket], period):
                row = TeamSpend(agent, id=chat, path="", cwd=project, repository=None, buckets=[bucket], ledger=ledger)
                yield row, tuple(rest[len(_SPEND_COLUMNS) :])

    def _query(
        self, dimensions: Collection[str], period: Period, also_by: Sequence[str], also: Sequence[str]
    ) -> tuple[str, dict[str, object]]:
        if "folder" in dimensions:
            raise UserError("folders are not sent to the team; report by project in place of folder")
        scope = self._scope
        needed = {column for name in dimensions for column in _COLUMNS_OF_DIMENSIONS.get(name, [name])}
        needed.update(name for name in ("project", "model", "branch") if getattr(scope, name) is not None)
        groups = [name for name in _KEY_COLUMNS if name in needed] + list(also_by)
        parameters: dict[str, object] = {
            "agent": scope.agent,
            "start": _moment(period.start) if period.is_bounded else None,
            "end": None if period.end == FOR_EVER else _moment(period.end),
        }
        where = "agent = %(agent)s" if scope.agent else "true"
        if "day" in needed:
            # Days are cut here, because PostgreSQL may not know this machine's time zone.
            groups.append("width_bucket(time, %(midnights)s::timestamptz[])")
            parameters["midnights"] = self._midnights(period)
        keys = [name if name in needed else absent for name, absent in _KEY_COLUMNS.items()]
        times = [f"coalesce(extract(epoch FROM {end}(time)) * 1000, 0)::bigint" for end in ("min", "max")]
        spend = [f"sum({name})" for name in _SPEND_COLUMNS]
        query = f"""SELECT {", ".join([*keys, *times, *spend, *also_by, *also])}
            FROM costline.counted_calls(%(start)s, %(end)s)
            WHERE {where} GROUP BY {", ".join(groups) or "()"} HAVING count(*) > 0"""
        return query, parameters

    def _midnights(self, period: Period) -> list[datetime]:
        """Those between the period's first and last call."""
        query = (
            "SELECT (extract(epoch FROM unnest(ARRAY[min(time), max(time)])) * 1000)::bigint FROM costline.held_calls"
        )
        [(earliest,), (latest,)] = self._connection.execute(query)
        first = period.day_of(max(earliest or 0, period.start))
        last = period.day_of(min(latest or 0, period.end))
        if first is None or last is None:
            return []
        days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 2))
        return [_moment(Period(day, None, period.zone).start) for day in days]


def _moment(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND

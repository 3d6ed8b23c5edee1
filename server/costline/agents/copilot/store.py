"""Copilot's database, of which only the usage table is read. It has a row for each call, even one that was rewound."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from costline.agents.decoding import milliseconds
from costline.sources.database import SessionDatabase
from costline.sources.supplemented import Extra, SupplementState

_TABLE = "assistant_usage_events"
# Each column, and the name that an event gives the same figure.
_NEEDED = {
    "agent_id": "agentId",
    "model": "model",
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cache_write_tokens": "cacheWriteTokens",
}
_OPTIONAL = {
    "total_nano_aiu": "totalNanoAiu",
    "initiator": "initiator",
    "duration_ms": "duration",
    "reasoning_effort": "reasoningEffort",
    "turn_index": "turnIndex",
}
_COLUMNS = _NEEDED | _OPTIONAL
# It names every column that is needed, so that it fails on a table of another shape.
_LAST_ROW = f"SELECT id, created_at, {', '.join(_NEEDED)} FROM {_TABLE} WHERE session_id = ? ORDER BY id DESC LIMIT 1"
_LATER_ROWS = f"SELECT * FROM {_TABLE} WHERE session_id = ? AND id > ? ORDER BY id"
_RECENT_ROWS = 64
_NO_TABLE = "no such table"


def _status(problem: str | None, has_table: bool = True) -> bytes:
    return msgspec.json.encode({"type": "store.status", "data": {"problem": problem, "hasTable": has_table}})


_SOUND = _status(None)


class UsageStore:
    def __init__(self, path: str) -> None:
        self._database = SessionDatabase(path, tables=frozenset({_TABLE, "found"}))

    def session_ids(self) -> list[str]:
        """Raises OSError if they cannot be listed."""
        # This steps through the index from one session to the next, where DISTINCT would read all of it.
        query = f"""
            WITH RECURSIVE found(id) AS (
                SELECT min(session_id) FROM {_TABLE}
                UNION ALL
                SELECT (SELECT min(session_id) FROM {_TABLE} WHERE session_id > found.id) FROM found WHERE id NOT NULL
            ) SELECT id FROM found WHERE typeof(id) = 'text'"""
        try:
            with self._database.snapshot() as connection:
                return [session_id for (session_id,) in connection.execute(query)]
        except OSError as error:
            if str(error).startswith(_NO_TABLE):
                return []  # As in old releases.
            raise

    def recent_session_ids(self) -> list[str]:
        """Of the last rows. Empty if they cannot be read."""
        query = f"SELECT session_id FROM {_TABLE} ORDER BY id DESC LIMIT {_RECENT_ROWS}"
        with suppress(OSError), self._database.snapshot() as connection:
            return list({str(session_id) for (session_id,) in connection.execute(query)})
        return []

    def session_of(self, agent_id: str) -> str | None:
        """The chat of a subagent that has made a call lately."""
        query = f"SELECT session_id FROM {_TABLE} WHERE agent_id = ? ORDER BY id DESC LIMIT 1"
        with suppress(OSError), self._database.snapshot() as connection:
            for (session_id,) in connection.execute(query, (agent_id,)):
                return str(session_id)
        return None

    def read(self, session_id: str, after: int | None = None) -> tuple[SupplementState, list[Extra]]:
        """With `after`, also the session's rows that follow the one with that id."""
        extras: list[Extra] = []
        try:
            with self._database.snapshot() as connection:
                last_id = (connection.execute(_LAST_ROW, (session_id,)).fetchone() or (0,))[0]
                if not isinstance(last_id, int):
                    raise sqlite3.OperationalError("its ids are not numbers")
                if after is not None and last_id > after:
                    rows = connection.execute(_LATER_ROWS, (session_id, after))
                    columns = [column[0] for column in rows.description]
                    extras = [_as_event(columns, row) for row in rows.fetchall()]
        except (FileNotFoundError, NotADirectoryError):
            return SupplementState(status=_SOUND), []
        except OSError as error:
            problem = error.strerror or str(error)
            return SupplementState(status=_status(problem, has_table=not problem.startswith(_NO_TABLE))), []
        return SupplementState(last_id, self._database.identity if last_id else 0, _SOUND), extras


def _as_event(columns: list[str], values: Sequence[Any]) -> Extra:
    row = dict(zip(columns, values, strict=True))
    time = _time(row["created_at"])
    usage = {name: row[column] for column, name in _COLUMNS.items() if row.get(column) is not None}
    event = {"type": "store.row", "id": str(row["id"]), "timestamp": time, "agentId": usage.pop("agentId", None)}
    return Extra(row["id"], milliseconds(time), msgspec.json.encode(event | {"data": {"usage": usage}}))


def _time(text: Any) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)  # SQLite's own default names no zone.


class SessionRows:
    """One session's rows, as a supplement to its events."""

    def __init__(self, store: UsageStore, session_id: str) -> None:
        self._store, self._session_id = store, session_id

    def state(self) -> SupplementState:
        return self._store.read(self._session_id)[0]

    def read(self, after: int) -> tuple[SupplementState, list[Extra]]:
        return self._store.read(self._session_id, after)

    def time_alone(self) -> int:
        last_id = self.state().last_number
        rows = self.read(after=last_id - 1)[1] if last_id else []
        return max(rows[-1].time, 1) if rows else 0

"""Which tables OpenCode's database has. They differ between versions, and an upgrade leaves the old ones."""

import sqlite3
from typing import NamedTuple

from costline.agents.decoding import LATEST
from costline.sources.lenient_json import decode_any

# The database also holds credentials. SQLite refuses to read any table but these.
TABLES = frozenset(
    {"session", "message", "part", "event", "event_sequence", "session_v2", "session_message", "session_part", "kv"}
)

_MESSAGE_TABLES = {"session": ("message", "part"), "session_v2": ("session_message",)}


class Upgrade(NamedTuple):
    """OpenCode 2's import of the sessions of version 1."""

    time: int
    is_finished: bool


def as_time(value: object) -> int:
    """SQLite lets any column hold anything."""
    return value if isinstance(value, int) and 0 < value < LATEST else 0


def as_text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


class Schema:
    """The tables of one version of the database, and the queries that depend on which there are."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        """Raises OSError if it is no database of OpenCode's that can be read."""
        self.tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self.session_tables = [table for table in _MESSAGE_TABLES if table in self.tables]  # The oldest first.
        if self.tables and not self.session_tables:
            raise OSError("it has no table of sessions that this version of costline knows")
        for table in self.session_tables:
            for needed in _MESSAGE_TABLES[table]:
                if needed not in self.tables:
                    raise OSError(f"its table {needed} is missing")
        self.columns = {
            table: {column[1] for column in connection.execute(f"PRAGMA table_info({table})")}
            for table in self.session_tables
        }
        self.states_query = self.of_all_sessions(self._state_columns())
        self.state_query = self.of_all_sessions(self._state_columns(), where="id = ?1")

    def of_all_sessions(self, columns: str, where: str = "1") -> str:
        """A query over the sessions of both versions. One that was imported comes twice."""
        selects = [f"SELECT {columns} FROM {table} AS own WHERE {where}" for table in self.session_tables]
        return " UNION ALL ".join(selects)

    def _state_columns(self) -> str:
        has_events = "event_sequence" in self.tables
        sequence = "(SELECT seq FROM event_sequence WHERE aggregate_id = own.id)" if has_events else "NULL"
        children = " + ".join(
            f"(SELECT count(*) FROM {table} WHERE parent_id = own.id)" for table in self.session_tables
        )
        return f"id, time_updated, {sequence}, {children}"

    def upgrade(self, connection: sqlite3.Connection) -> Upgrade | None:
        if not {"kv", "session_v2"} <= self.tables:
            return None
        query = "SELECT time_updated, CAST(value AS BLOB) FROM kv WHERE key = 'migration.v1-v2'"
        for time, value in connection.execute(query):
            state = decode_any(value or b"")
            return Upgrade(as_time(time), is_finished=isinstance(state, dict) and state.get("phase") == "completed")
        return None

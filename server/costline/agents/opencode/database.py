"""OpenCode's database: which sessions it has, and whether one has changed."""

import sqlite3
from typing import TYPE_CHECKING, Any
from zlib import crc32

from costline.agents.opencode.schema import TABLES, Schema, Upgrade, as_text, as_time
from costline.sources.database import Changes, Cursor, DatabaseSession, SessionDatabase, SessionVersion

if TYPE_CHECKING:
    from costline.agents.opencode.session import SessionRows

_BYTES_PER_EVENT = 2000
_TYPICAL_SIZE = 100_000


class OpenCodeDatabase(SessionDatabase):
    def __init__(self, path: str) -> None:
        super().__init__(path, tables=TABLES)
        self._schema: tuple[object, Schema] | None = None

    def schema(self, connection: sqlite3.Connection) -> Schema:
        version = connection, connection.execute("PRAGMA schema_version").fetchone()
        if self._schema is None or self._schema[0] != version:
            self._schema = version, Schema(connection)
        return self._schema[1]

    def session(self, session_id: str) -> "OpenCodeSession":
        return OpenCodeSession(self, session_id)

    def session_ids(self) -> list[str]:
        """It finds their versions too, since whoever lists the sessions asks for those next."""
        known = self.known_versions()
        with self.snapshot() as connection:
            schema = self.schema(connection)
            states: dict[str, list[Any]] = {}
            for state in connection.execute(schema.states_query):
                if as_text(state[0]):
                    states.setdefault(state[0], []).append(state)
            upgrade = schema.upgrade(connection)
            for session_id, own in states.items():
                known[session_id] = _version(connection, schema, own, upgrade)
            return list(states)

    def latest_session_ids(self, count: int) -> list[str]:
        """A prompt always updates its session's time."""
        with self.snapshot() as connection:
            query = self.schema(connection).of_all_sessions("id, time_updated")
            rows = connection.execute(f"{query} ORDER BY time_updated DESC LIMIT ?", (count,)) if query else ()
            return list(dict.fromkeys(session_id for session_id, _ in rows if as_text(session_id)))

    def catalogues(self) -> list[bytes]:
        """The catalogue of models, if version 2 has downloaded one."""
        with self.snapshot() as connection:
            if "kv" not in self.schema(connection).tables:
                return []
            query = "SELECT CAST(value AS BLOB) FROM kv WHERE key = 'models-dev:v2:catalog'"
            return [value for (value,) in connection.execute(query) if value]

    def version_of(self, connection: sqlite3.Connection, session_id: str) -> SessionVersion | None:
        schema = self.schema(connection)
        states = connection.execute(schema.state_query, (session_id,)).fetchall() if schema.state_query else []
        return _version(connection, schema, states, schema.upgrade(connection)) if states else None


def _version(
    connection: sqlite3.Connection, schema: Schema, states: list[Any], upgrade: Upgrade | None
) -> SessionVersion:
    """From the session's one or two rows of the query for states."""
    session_id, _, sequence, _ = states[0]
    modified = max(as_time(states[0][1]), as_time(states[-1][1]))
    if isinstance(sequence, int):
        size, latest_rows = (max(sequence, 0) + 1) * _BYTES_PER_EVENT, []
    else:
        size, latest_rows = _TYPICAL_SIZE, _latest_rows(connection, schema, session_id)
    return SessionVersion(size, modified, revision=crc32(f"{states}{latest_rows}{upgrade and tuple(upgrade)}".encode()))


def _latest_rows(connection: sqlite3.Connection, schema: Schema, session_id: str) -> list[object]:
    """What changes with a session that has no count of events, as in version 1.2."""
    queries = []
    if "session" in schema.tables:
        queries += [
            "SELECT id, time_updated FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 2",
            "SELECT max(rowid) FROM part WHERE session_id = ?",
        ]
    if "session_v2" in schema.tables:
        queries.append("SELECT id, time_updated FROM session_message WHERE session_id = ? ORDER BY seq DESC LIMIT 2")
    return [row for query in queries for row in connection.execute(query, (session_id,))]


class OpenCodeSession(DatabaseSession):
    """Only a session that has changed pays for importing what reads it."""

    database: OpenCodeDatabase

    def query_version(self, connection: sqlite3.Connection) -> SessionVersion | None:
        return self.database.version_of(connection, self.session_id)

    def query_header(self, connection: sqlite3.Connection) -> bytes:
        from costline.agents.opencode.records import with_position

        return with_position(self._rows(connection).header())[1]

    def query_changes(self, connection: sqlite3.Connection, cursor: Cursor) -> Changes:
        return self._rows(connection).changes(cursor)

    def query_record(self, connection: sqlite3.Connection, position: int) -> bytes:
        return self._rows(connection).words_at(position)

    def _rows(self, connection: sqlite3.Connection) -> "SessionRows":
        from costline.agents.opencode.session import SessionRows

        return SessionRows(connection, self.database.schema(connection), self.session_id)

"""What the ledger holds for each file: a record, its reader's state, and append-only chunks of rows."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import Struct, json

from costline.ledger.database import Database
from costline.model.facts import SessionFile, SessionHeader
from costline.model.rows import Row
from costline.sources.lines import Checkpoint

_SMALL_CHUNK = 8 << 10  # Appends join the last chunk up to this size, so that a long chat is not a row per call.
_NAMES_PER_QUERY = 500


class Record(Struct, array_like=True, gc=False):
    checkpoint: Checkpoint
    file: SessionFile
    version: int  # Of the agent's readers.
    prices: str  # The fingerprint of the table behind the sums; empty if they must be made again.
    listed: bool = False  # It was found under an agent's root, so it belongs in reports.


class Change(NamedTuple):
    name: bytes
    base: int | None  # The revision that this builds on. The change is dropped if the ledger has another.
    replaces: bool  # The rows start from the beginning of the file.
    record: Record
    reader: bytes | None  # None keeps the stored state.
    keys: bytes
    rows: bytes


Stored = tuple[int, Record]  # With its revision.
StoredKeys = list[tuple[str, list[str]]]  # Each with its stream.

# Keys and rows are lines of JSON, so that chunks can be joined.
_keys = json.Decoder(tuple[str, list[str]])
_rows = json.Decoder(tuple[str, list[Row]])
_records = json.Decoder(Record)


def encode_line(stream: str, items: list[Row] | list[str]) -> bytes:
    return json.encode((stream, items)) + b"\n"


def decode_rows(line: bytes) -> tuple[str, list[Row]]:
    return _rows.decode(line)


def decode_keys(chunk: bytes) -> StoredKeys:
    return _keys.decode_lines(chunk)


class AgentLedger:
    """One agent's files in the ledger. Each is named `agent:path`, as two agents' roots can overlap."""

    def __init__(self, database: Database, agent: str) -> None:
        self.database = database
        self._prefix = f"{agent}:".encode()

    def name(self, path: str) -> bytes:
        return self._prefix + os.fsencode(path)

    def _path(self, name: bytes) -> str:
        return os.fsdecode(name[len(self._prefix) :])

    def _range(self, folder: str = "") -> tuple[bytes, bytes]:
        start = self.name(folder and os.path.join(folder, ""))
        return start, start + b"\xff\xff"

    def _all(self, query: str, *values: object) -> list[Any]:
        return self.database.run(lambda connection: connection.execute(query, values).fetchall()) or []

    def _of_each(self, connection: sqlite3.Connection, query: str, paths: list[str]) -> Iterator[Any]:
        for start in range(0, len(paths), _NAMES_PER_QUERY):
            names = list(map(self.name, paths[start : start + _NAMES_PER_QUERY]))
            yield from connection.execute(f"{query} name IN ({','.join('?' * len(names))})", names).fetchall()

    def records(self, paths: list[str] | None = None) -> dict[str, Stored]:
        """Of the given files, or of all."""
        query = "SELECT name, revision, record FROM files WHERE record IS NOT NULL AND"

        def read(connection: sqlite3.Connection) -> dict[str, Stored]:
            rows: Iterable[Any]
            if paths is None:
                rows = connection.execute(f"{query} name BETWEEN ? AND ?", self._range())
            else:
                rows = self._of_each(connection, query, paths)
            return {self._path(name): (revision, _records.decode(record)) for name, revision, record in rows}

        return self.database.run(read) or {}

    def reader(self, path: str, revision: int | None) -> bytes | None:
        """None if the ledger no longer has that revision."""
        rows = self._all("SELECT reader FROM files WHERE name = ? AND revision = ?", self.name(path), revision)
        return rows[0][0] if rows else None

    def rows(self, path: str, revision: int | None) -> list[bytes] | None:
        """None if the ledger no longer has that revision."""

        def read(connection: sqlite3.Connection) -> list[bytes] | None:
            if _revision(connection, self.name(path)) != revision:
                return None
            query = "SELECT rows FROM chunks WHERE name = ? ORDER BY number"
            return [chunk for (chunk,) in connection.execute(query, (self.name(path),))]

        return self.database.run(read)

    def keys(self, paths: list[str]) -> dict[str, StoredKeys] | None:
        def read(connection: sqlite3.Connection) -> dict[str, StoredKeys]:
            found: dict[str, StoredKeys] = {}
            for name, chunk in self._of_each(connection, "SELECT name, keys FROM chunks WHERE", paths):
                found.setdefault(self._path(name), []).extend(decode_keys(chunk))
            return found

        return self.database.run(read)

    def heads_under(self, folder: str, deep: bool) -> dict[str, tuple[SessionHeader | None, bool]]:
        """Each known file's head, and whether the ledger holds its history."""
        query = "SELECT name, id, parent, cwd, revision FROM files INDEXED BY heads WHERE name BETWEEN ?1 AND ?2"
        if deep:
            rows = self._all(query, *self._range(folder))
        else:
            query += " AND instr(substr(name, length(?1) + 1), ?3) = 0"
            rows = self._all(query, *self._range(folder), os.sep.encode())
        return {
            self._path(name): (SessionHeader(session, parent, cwd) if session else None, revision is not None)
            for name, session, parent, cwd, revision in rows
        }

    def paths_of(self, session_id: str) -> list[str]:
        """Every file with this id whose history the ledger holds."""
        query = "SELECT name FROM files WHERE id = ? AND +name BETWEEN ? AND ? AND record IS NOT NULL"
        return [self._path(name) for (name,) in self._all(query, session_id, *self._range())]

    def active_since(self, time: int) -> list[str]:
        """Files under the agent's roots that have had a call or a prompt since then."""
        query = "SELECT name FROM files WHERE active >= ? AND name BETWEEN ? AND ?"
        return [self._path(name) for (name,) in self._all(query, time, *self._range())]

    def has_session(self, path: str) -> bool:
        query = "SELECT 1 FROM files WHERE name = ? AND id IS NOT NULL AND record IS NOT NULL"
        return bool(self._all(query, self.name(path)))

    def save_heads(self, heads: dict[str, SessionHeader]) -> None:
        rows = [(self.name(path), head.id, head.parent, head.cwd) for path, head in heads.items()]
        query = "INSERT OR IGNORE INTO files (name, id, parent, cwd) VALUES (?, ?, ?, ?)"
        self.database.run(lambda connection: connection.executemany(query, rows), write=True)


def commit_changes(database: Database, changes: list[Change]) -> list[int | None] | None:
    """Each change's new revision, or None for one that another process got ahead of."""
    return database.run(lambda connection: [_apply(connection, change) for change in changes], write=True)


def _revision(connection: sqlite3.Connection, name: bytes) -> int | None:
    row = connection.execute("SELECT revision FROM files WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def _apply(connection: sqlite3.Connection, change: Change) -> int | None:
    name, record = change.name, change.record
    stored = _revision(connection, name)
    if stored != change.base and not (stored is None and change.replaces):
        return None
    if change.replaces and stored is not None:
        connection.execute("DELETE FROM chunks WHERE name = ?", (name,))
    if change.rows:
        _append(connection, change)
    # Random, so that a revision from a ledger that has since been replaced matches nothing.
    revision = int.from_bytes(os.urandom(7))
    facts = record.file.facts
    active = max((sums.active for sums in record.file.sums.values()), default=0) if record.listed else 0
    connection.execute(
        """INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
        id = excluded.id, parent = excluded.parent, cwd = excluded.cwd, revision = excluded.revision,
        active = excluded.active, record = excluded.record, reader = coalesce(excluded.reader, reader)""",
        (name, facts.id, facts.parent, facts.cwd, revision, active, json.encode(record), change.reader),
    )
    return revision


def _append(connection: sqlite3.Connection, change: Change) -> None:
    query = "SELECT number, length(rows) FROM chunks WHERE name = ? ORDER BY number DESC LIMIT 1"
    last = None if change.replaces else connection.execute(query, (change.name,)).fetchone()
    if last and last[1] + len(change.rows) < _SMALL_CHUNK:
        query = "UPDATE chunks SET keys = CAST(keys || ? AS BLOB), rows = CAST(rows || ? AS BLOB) WHERE number = ?"
        connection.execute(query, (change.keys, change.rows, last[0]))
    else:
        query = "INSERT INTO chunks (name, keys, rows) VALUES (?, ?, ?)"
        connection.execute(query, (change.name, change.keys, change.rows))

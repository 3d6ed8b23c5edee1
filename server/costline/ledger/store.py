"""What the ledger holds for each file: a record, its reader's state, and append-only chunks of rows."""

import os
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, json, msgpack

from costline.follow.lines import Checkpoint
from costline.ledger.database import Database
from costline.model.facts import Head, SessionFile
from costline.model.rows import Row

_SMALL_CHUNK = 8 << 10  # Appends join the last chunk up to this size, so that a long chat is not a row per call.
_PATHS_PER_QUERY = 500


class Record(Struct, array_like=True, gc=False):
    checkpoint: Checkpoint
    file: SessionFile
    version: int  # Of the agent's readers.
    prices: str  # The fingerprint of the table behind the sums; empty if they must be made again.
    listed: bool = False  # It was found under an agent's root, so it belongs in reports.


class Change(NamedTuple):
    path: str
    agent: str
    base: int | None  # The revision that this builds on. The change is dropped if the ledger has another.
    replaces: bool  # The rows start from the beginning of the file.
    record: Record
    reader: bytes | None  # None keeps the stored state.
    keys: bytes
    rows: bytes


StoredKeys = list[tuple[str, list[str]]]  # Each with its strand.

# Both are lines of JSON, so that chunks can be joined.
_keys = json.Decoder(tuple[str, list[str]])
_rows = json.Decoder(tuple[str, list[Row]])
_records = msgpack.Decoder(Record)


def encode_line(strand: str, items: list[Row] | list[str]) -> bytes:
    return json.encode((strand, items)) + b"\n"


def decode_rows(line: bytes) -> tuple[str, list[Row]]:
    return _rows.decode(line)


def decode_keys(chunk: bytes) -> StoredKeys:
    return _keys.decode_lines(chunk)


class Ledger(Database):
    def _select(self, columns: str, paths: list[str], order: str = "") -> Iterable[tuple[str, list[bytes]]]:
        for start in range(0, len(paths), _PATHS_PER_QUERY):
            some = list(map(os.fsencode, paths[start : start + _PATHS_PER_QUERY]))
            yield f"SELECT path, {columns} WHERE path IN ({','.join('?' * len(some))}) {order}", some

    def records(self, paths: list[str]) -> dict[str, tuple[int, Record]]:
        def read(connection: sqlite3.Connection) -> dict[str, tuple[int, Record]]:
            queries = self._select("revision, record FROM files", paths, "AND record IS NOT NULL")
            return _decoded(row for query in queries for row in connection.execute(*query))

        return self.run(read) or {}

    def all_records(self, agent: str) -> dict[str, tuple[int, Record]]:
        query = "SELECT path, revision, record FROM files WHERE agent = ? AND record IS NOT NULL"
        return self.run(lambda connection: _decoded(connection.execute(query, (agent,)))) or {}

    def reader(self, path: str, revision: int | None) -> bytes | None:
        """None if the ledger no longer has that revision."""
        query = "SELECT reader FROM files WHERE path = ? AND revision = ?"
        row = self.run(lambda connection: connection.execute(query, (os.fsencode(path), revision)).fetchone())
        return row[0] if row else None

    def rows(self, path: str, revision: int | None) -> list[bytes] | None:
        """None if the ledger no longer has that revision."""

        def read(connection: sqlite3.Connection) -> list[bytes] | None:
            name = os.fsencode(path)
            if _revision(connection, name) != revision:
                return None
            query = "SELECT rows FROM chunks WHERE path = ? ORDER BY number"
            return [chunk for (chunk,) in connection.execute(query, (name,))]

        return self.run(read)

    def keys(self, paths: list[str]) -> dict[str, StoredKeys] | None:
        def read(connection: sqlite3.Connection) -> dict[str, StoredKeys]:
            found: dict[str, StoredKeys] = {}
            for query in self._select("keys FROM chunks", paths):
                for path, chunk in connection.execute(*query):
                    found.setdefault(os.fsdecode(path), []).extend(decode_keys(chunk))
            return found

        return self.run(read)

    def heads_under(self, folder: str, agent: str, deep: bool) -> dict[str, tuple[Head | None, bool]]:
        """Each known file's head, and whether the ledger holds its history."""
        prefix = os.fsencode(os.path.join(folder, ""))
        query = "SELECT path, id, parent, cwd, revision FROM files WHERE path > ?1 AND path < ?2 AND agent = ?3"
        if not deep:
            query += " AND instr(substr(path, length(?1) + 1), ?4) = 0"
        values = (prefix, prefix + b"\xff\xff", agent, os.fsencode(os.sep))[: 3 if deep else 4]
        rows = self.run(lambda connection: connection.execute(query, values).fetchall()) or []
        return {
            os.fsdecode(path): (Head(name, parent, cwd) if name else None, revision is not None)
            for path, name, parent, cwd, revision in rows
        }

    def paths_of(self, session_id: str, agent: str) -> list[str]:
        """Every file with this id whose history the ledger holds."""
        query = "SELECT path FROM files WHERE id = ? AND agent = ? AND record IS NOT NULL"
        return self._paths(query, session_id, agent)

    def active_since(self, time: int, agent: str) -> list[str]:
        """Files under the agent's roots that have had a call or a prompt since then."""
        query = "SELECT path FROM files WHERE active >= ? AND agent = ?"
        return self._paths(query, time, agent)

    def _paths(self, query: str, *values: object) -> list[str]:
        rows = self.run(lambda connection: connection.execute(query, values).fetchall()) or []
        return [os.fsdecode(path) for (path,) in rows]

    def agent_of(self, path: str) -> str | None:
        query = "SELECT agent FROM files WHERE path = ? AND record IS NOT NULL"
        row = self.run(lambda connection: connection.execute(query, (os.fsencode(path),)).fetchone())
        return row[0] if row else None

    def save_heads(self, agent: str, heads: dict[str, Head]) -> None:
        rows = [(os.fsencode(path), agent, head.id, head.parent, head.cwd) for path, head in heads.items()]
        query = "INSERT OR IGNORE INTO files (path, agent, id, parent, cwd) VALUES (?, ?, ?, ?, ?)"
        self.run(lambda connection: connection.executemany(query, rows), write=True)

    def commit(self, changes: list[Change]) -> list[int | None] | None:
        """Each change's new revision, or None for one that another process got ahead of."""
        return self.run(lambda connection: [_apply(connection, change) for change in changes], write=True)


def _decoded(rows: Iterable[tuple[bytes, int, bytes]]) -> dict[str, tuple[int, Record]]:
    decode = _records.decode
    return {os.fsdecode(path): (revision, decode(record)) for path, revision, record in rows}


def _revision(connection: sqlite3.Connection, path: bytes) -> int | None:
    row = connection.execute("SELECT revision FROM files WHERE path = ?", (path,)).fetchone()
    return row[0] if row else None


def _apply(connection: sqlite3.Connection, change: Change) -> int | None:
    path, record = os.fsencode(change.path), change.record
    stored = _revision(connection, path)
    if stored != change.base and not (stored is None and change.replaces):
        return None
    if change.replaces and stored is not None:
        connection.execute("DELETE FROM chunks WHERE path = ?", (path,))
    if change.rows:
        _append(connection, path, change)
    # Random, so that a revision from a ledger that has since been replaced matches nothing.
    revision = int.from_bytes(os.urandom(7))
    facts, encoded = record.file.facts, msgpack.encode(record)
    active = max((sums.active for sums in record.file.sums.values()), default=0) if record.listed else 0
    connection.execute(
        """INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (path) DO UPDATE SET
        agent = excluded.agent, id = excluded.id, parent = excluded.parent, cwd = excluded.cwd,
        revision = excluded.revision, active = excluded.active, record = excluded.record,
        reader = coalesce(excluded.reader, reader)""",
        (path, change.agent, facts.id, facts.parent, facts.cwd, revision, active, encoded, change.reader),
    )
    return revision


def _append(connection: sqlite3.Connection, path: bytes, change: Change) -> None:
    query = "SELECT number, length(rows) FROM chunks WHERE path = ? ORDER BY number DESC LIMIT 1"
    last = None if change.replaces else connection.execute(query, (path,)).fetchone()
    if last and last[1] + len(change.rows) < _SMALL_CHUNK:
        connection.execute(
            "UPDATE chunks SET keys = CAST(keys || ? AS BLOB), rows = CAST(rows || ? AS BLOB) WHERE number = ?",
            (change.keys, change.rows, last[0]),
        )
    else:
        connection.execute("INSERT INTO chunks (path, keys, rows) VALUES (?, ?, ?)", (path, change.keys, change.rows))

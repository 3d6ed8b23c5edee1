"""Reads one agent's sources from the ledger. Whatever it returns has passed its checksum."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import json

from costline.ledger.checksums import Damaged, checked, inventory_term, with_checksum
from costline.ledger.database import Database
from costline.ledger.records import (
    Stored,
    StoredHeader,
    StoredKeys,
    decode_header,
    decode_keys,
    decode_record,
    place_of,
    stored_name,
)
from costline.ledger.schema import read_books

_NAMES_PER_QUERY = 500

# By source, its header and whether the ledger holds its history.
Headers = dict[str, tuple[StoredHeader | None, bool]]


class AgentLedger:
    """When the ledger cannot be read, a method answers as if it were empty, or with None where that would mislead."""

    def __init__(self, database: Database, agent: str) -> None:
        self.database = database
        self.agent = agent
        self._prefix_length = len(self.name(""))

    def name(self, path: str) -> bytes:
        return stored_name(self.agent, path)

    def path(self, name: object) -> str:
        if type(name) is not bytes:
            raise Damaged("a name has another type than it was given")
        return os.fsdecode(name[self._prefix_length :])

    def name_range(self, prefix: str = "") -> tuple[bytes, bytes]:
        """The least and the greatest name that begin with the prefix."""
        return self.name(prefix), self.name(prefix) + b"\xff\xff"

    def all_records(self) -> dict[str, Stored]:
        def read(connection: sqlite3.Connection) -> dict[str, Stored]:
            query = "SELECT name, revision, record, calls FROM sources WHERE name BETWEEN ? AND ? AND calls NOT NULL"
            found, inventory = {}, 0
            for name, revision, record, calls in connection.execute(query, self.name_range()):
                found[self.path(name)] = Stored(revision, decode_record(checked(record, name)))
                inventory += inventory_term(name, calls) if type(calls) is int else 0
            if inventory != read_books(connection).inventory.get(self.agent, 0):
                raise Damaged("sources are missing")
            return found

        return self.database.read(read) or {}

    def records(self, paths: list[str]) -> dict[str, Stored]:
        def read(connection: sqlite3.Connection) -> dict[str, Stored]:
            query = "SELECT name, revision, record FROM sources INDEXED BY sources_by_name WHERE calls NOT NULL AND"
            found = {
                self.path(name): Stored(revision, decode_record(checked(record, name)))
                for name, revision, record in self.for_each(connection, query, paths)
            }
            # A damaged index just fails to find a name, so the other index is asked too.
            query = "SELECT name FROM sources INDEXED BY headers WHERE calls NOT NULL AND"
            if any(self.for_each(connection, query, [path for path in paths if path not in found])):
                raise Damaged("its indexes disagree")
            return found

        return (self.database.read(read) if paths else None) or {}

    def reader_state(self, path: str, revision: int | None) -> bytes | None:
        """None if the ledger no longer has that revision, and empty if it has no state for it."""

        def read(connection: sqlite3.Connection) -> bytes | None:
            name = self.name(path)
            query = "SELECT reader FROM sources WHERE name = ? AND revision = ?"
            row = connection.execute(query, (name, revision)).fetchone()
            if row is None:
                return None
            return b"" if row[0] is None else checked(row[0], name)

        return self.database.read(read)

    def rows(self, path: str, revision: int | None) -> list[bytes] | None:
        """None if the ledger no longer has that revision."""

        def read(connection: sqlite3.Connection) -> list[bytes] | None:
            return self._chunks(connection, "rows", {path: revision}).get(path)

        return self.database.read(read)

    def keys(self, revisions: dict[str, int | None]) -> dict[str, StoredKeys]:
        """Of those sources that the ledger still has at the given revision."""

        def read(connection: sqlite3.Connection) -> dict[str, StoredKeys]:
            chunks = self._chunks(connection, "keys", revisions)
            return {path: decode_keys(b"".join(lines)) for path, lines in chunks.items()}

        return self.database.read(read) or {}

    def _chunks(
        self, connection: sqlite3.Connection, column: str, revisions: dict[str, int | None]
    ) -> dict[str, list[bytes]]:
        counts = {
            name: count
            for name, revision, count in self.for_each(
                connection, "SELECT name, revision, chunks FROM sources WHERE", list(revisions)
            )
            if revision == revisions.get(self.path(name))
        }
        chunks: dict[bytes, list[bytes]] = {name: [] for name in counts}
        query = f"SELECT name, {column} FROM row_chunks WHERE"
        for name, chunk in self.for_each(connection, query, list(revisions), "ORDER BY name, number"):
            if name in chunks:
                chunks[name].append(checked(chunk, place_of(name, len(chunks[name]))))
        if any(len(chunks[name]) != count for name, count in counts.items()):
            raise Damaged("rows are missing")
        return {self.path(name): lines for name, lines in chunks.items()}

    def headers(self, prefix: str, deep: bool) -> Headers:
        """Of each known source whose name begins so."""

        def read(connection: sqlite3.Connection) -> Headers:
            condition = "name BETWEEN ?1 AND ?2 AND (?3 OR instr(substr(name, length(?1) + 1), ?4) = 0)"
            values = *self.name_range(prefix), deep, os.sep.encode()
            query = f"SELECT name, header, calls FROM sources INDEXED BY headers WHERE {condition}"
            found = self._headers_in(connection.execute(query, values))
            query = f"SELECT count(*) FROM sources INDEXED BY sources_by_name WHERE {condition}"
            if connection.execute(query, values).fetchone()[0] != len(found):
                raise Damaged("its indexes disagree")
            return found

        return self.database.read(read) or {}

    def headers_of(self, paths: list[str]) -> Headers:
        """Like `headers`, for those of the sources that the ledger knows."""
        query = "SELECT name, header, calls FROM sources INDEXED BY headers WHERE"

        def read(connection: sqlite3.Connection) -> Headers:
            return self._headers_in(self.for_each(connection, query, paths))

        return self.database.read(read) or {}

    def headers_since(self, row: int, prefix: str) -> Headers:
        """Like `headers`, for the sources that were added after that row."""
        query = "SELECT name, header, calls FROM sources WHERE rowid > ? AND +name BETWEEN ? AND ?"
        values = row, *self.name_range(prefix)
        return self.database.read(lambda connection: self._headers_in(connection.execute(query, values))) or {}

    def _headers_in(self, rows: Iterable[Any]) -> Headers:
        return {
            self.path(name): (header and decode_header(checked(header, name)), calls is not None)
            for name, header, calls in rows
        }

    def save_headers(self, headers: dict[str, StoredHeader]) -> None:
        """So that a search reads the opening of each file only once."""
        names = map(self.name, headers)
        rows = [
            (name, with_checksum(json.encode(header), name))
            for name, header in zip(names, headers.values(), strict=True)
        ]
        query = "INSERT INTO sources (name, header) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET header = ?2"
        self.database.write(lambda connection, _: connection.executemany(query, rows))

    def paths_of(self, session_id: str) -> list[str]:
        """Every source with this id whose history the ledger holds."""
        # The plus keeps SQLite from choosing the index of names over that of ids.
        return self._paths("id = ? AND +name BETWEEN ? AND ?", session_id, *self.name_range())

    def all_paths(self) -> set[str]:
        """Every source whose history the ledger holds."""
        return set(self._paths("name BETWEEN ? AND ? AND calls NOT NULL", *self.name_range()))

    def paths_outside(self, folders: list[str]) -> list[str]:
        """Like `all_paths`, without a look at those under the folders."""
        paths: list[str] = []
        low, greatest = self.name_range()
        for first, last in sorted(self.name_range(os.path.join(folder, "")) for folder in folders):
            paths += self._paths("name BETWEEN ? AND ? AND calls NOT NULL", low, first)
            low = max(low, last)
        return paths + self._paths("name BETWEEN ? AND ? AND calls NOT NULL", low, greatest)

    def paths_without_reader_state(self) -> list[str]:
        """Every source in outline is among them."""
        return self._paths("name BETWEEN ? AND ? AND calls NOT NULL AND reader IS NULL", *self.name_range())

    def has_session(self, path: str) -> bool:
        return bool(self._paths("name = ? AND id NOT NULL", self.name(path)))

    def paths_from_clients(self) -> list[str]:
        """Sources outside the roots that a client said belong in reports."""
        return self._paths("from_client AND +name BETWEEN ? AND ?", *self.name_range())

    def _paths(self, condition: str, *values: object) -> list[str]:
        def read(connection: sqlite3.Connection) -> list[str]:
            rows = connection.execute(f"SELECT name FROM sources WHERE {condition}", values)
            return [self.path(name) for (name,) in rows]

        return self.database.read(read) or []

    def for_each(self, connection: sqlite3.Connection, query: str, paths: list[str], ending: str = "") -> Iterator[Any]:
        """The rows of a query that lacks only its condition on `name`."""
        for start in range(0, len(paths), _NAMES_PER_QUERY):
            names = list(map(self.name, paths[start : start + _NAMES_PER_QUERY]))
            marks = ",".join("?" * len(names))
            yield from connection.execute(f"{query} name IN ({marks}) {ending}", names).fetchall()

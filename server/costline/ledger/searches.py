"""What a search of one of the agents' roots found, so that the next need look only at what has changed since.

It is only a cache: an entry that is damaged or a day old counts as none.
"""

import sqlite3
import time
from contextlib import suppress

from msgspec import Struct, msgpack

from costline.ledger.checksums import Damaged, checked, with_checksum
from costline.ledger.database import Database
from costline.ledger.schema import Books, read_books
from costline.sources.folders import FolderContents

_KEPT_FOR = 86_400  # Seconds.


class Position(Struct, array_like=True, gc=False):
    """How far the ledger's list of sources went. Rows are numbered in order, and anew when a chat is forgotten."""

    identity: int
    removals: int
    last_row: int

    def follows(self, earlier: "Position") -> bool:
        return (self.identity, self.removals) == (
            earlier.identity,
            earlier.removals,
        ) and self.last_row >= earlier.last_row


class Search(Struct, array_like=True, gc=False):
    """It holds only the sources that the search had a use for."""

    folders: dict[str, FolderContents]
    in_ledger: list[str]
    position: Position


def recall_search(database: Database, name: bytes) -> tuple[Search | None, Position | None]:
    """Also returns the ledger's position now, which is None if it cannot be read."""

    def read(connection: sqlite3.Connection) -> tuple[Search | None, Position | None]:
        books = read_books(connection)
        last_row = connection.execute("SELECT max(rowid) FROM sources").fetchone()[0]
        position = Position(books.identity, books.removals, last_row or 0)
        query = "SELECT search FROM searches WHERE name = ? AND begun > ?"
        row = connection.execute(query, (name, time.time() - _KEPT_FOR)).fetchone()
        with suppress(Damaged):
            search = msgpack.decode(checked(row and row[0], name), type=Search)
            return search if position.follows(search.position) else None, position
        return None, position

    return database.read(read) or (None, None)


def remember_search(database: Database, name: bytes, search: Search) -> None:
    def write(connection: sqlite3.Connection, _: Books) -> None:
        connection.execute("DELETE FROM searches WHERE begun <= ?", (time.time() - _KEPT_FOR,))
        query = "INSERT INTO searches VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET search = excluded.search"
        connection.execute(query, (name, int(time.time()), stored))

    with suppress(UnicodeEncodeError):  # A name that is not UTF-8 cannot be stored, and the search is only slower.
        stored = with_checksum(msgpack.encode(search), name)
        database.write(write)

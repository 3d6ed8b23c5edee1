"""Reads all that can still be read of a damaged ledger."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from costline.ledger.checksums import Damaged, checked, inventory_term
from costline.ledger.records import Chunk, Record, agent_in, decode_header, decode_keys, decode_record, place_of
from costline.ledger.schema import Books, read_books
from costline.model.facts import SessionHeader

UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError, Damaged)

_LONGEST_GAP = 20_000  # Row numbers that are tried in vain before the search skips ahead, or ends.


@dataclass
class Remains:
    """What is left of one source."""

    record: Record | None = None
    header: SessionHeader | None = None
    reader: bytes | None = None
    chunks: dict[int, Chunk] = field(default_factory=dict)
    chunk_count: int | None = None  # How many there were.
    calls: int | None = None  # How many they held.

    @property
    def is_whole(self) -> bool:
        has_every_chunk = len(self.chunks) == self.chunk_count == max(self.chunks, default=-1) + 1
        return self.record is not None and has_every_chunk

    def count_keys(self) -> int:
        lines = decode_keys(b"".join(chunk.keys for chunk in self.chunks.values()))
        return len({(stream, key) for stream, keys in lines for key in keys})


@dataclass
class Salvage:
    sources: dict[bytes, Remains] = field(default_factory=dict)
    books: Books | None = None
    knows_every_source: bool = False  # Each source that the ledger held is listed, with its number of calls.


def readable_rows(connection: sqlite3.Connection, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
    """Row by row, since one query would end at the first bad page."""
    number, last_found = 0, 0
    while True:
        number += 1
        following = None
        with suppress(*UNREADABLE):
            query = f"SELECT rowid FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
            following = connection.execute(query, (number,)).fetchone()
            if following is None:
                return
        # A damaged row can have any number, so the search leaps to it only when there is nothing nearer.
        if number - last_found > _LONGEST_GAP:
            if following is None or following[0] < number:
                return
            number = following[0]
        if following and following[0] == number:
            last_found = number
            with suppress(*UNREADABLE):
                yield from connection.execute(f"SELECT {columns} FROM {table} WHERE rowid = ?", (number,)).fetchall()


def salvage(connection: sqlite3.Connection) -> Salvage:
    found = Salvage()
    with suppress(*UNREADABLE):
        found.books = read_books(connection)
    for name, number, keys, rows in readable_rows(connection, "row_chunks", "name, number, keys, rows"):
        with suppress(Damaged):
            place = place_of(name, number)
            chunk = Chunk(checked(keys, place), checked(rows, place))
            found.sources.setdefault(name, Remains()).chunks[number] = chunk
    in_table = {}
    columns = "name, calls, chunks, header, reader, record"
    for name, calls, chunk_count, header, reader, record in readable_rows(connection, "sources", columns):
        in_table[name] = calls, header
        with suppress(Damaged):
            decoded = decode_record(checked(record, name))
            remains = found.sources.setdefault(name, Remains())
            remains.record, remains.chunk_count = decoded, chunk_count
            remains.reader = checked(reader, name)
    in_index = {}
    with suppress(*UNREADABLE):
        for name, calls, header in connection.execute("SELECT name, calls, header FROM sources INDEXED BY headers"):
            in_index[name] = calls, header
    for listing in (in_table, in_index):
        if found.books and _agrees_with(found.books, listing):
            _note_every_source(found, listing)
            break
    return found


def _agrees_with(books: Books, listing: dict[bytes, tuple[Any, Any]]) -> bool:
    inventory = Counter[str]()
    for name, (calls, _) in listing.items():
        if calls is not None:
            with suppress(TypeError, ValueError, AttributeError):
                inventory[agent_in(name)] += inventory_term(name, calls)
    return inventory == Counter(books.inventory)


def _note_every_source(found: Salvage, listing: dict[bytes, tuple[Any, Any]]) -> None:
    found.knows_every_source = True
    for name, (calls, header) in listing.items():
        if type(calls) is int and type(name) is bytes:
            remains = found.sources.setdefault(name, Remains())
            remains.calls = calls
            with suppress(Damaged):
                remains.header = decode_header(checked(header, name)).header

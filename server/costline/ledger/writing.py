"""Writes and removes sources within a transaction, and keeps the books in step."""

import sqlite3

from msgspec import json

from costline.ledger.checksums import Damaged, checked, inventory_term, with_checksum
from costline.ledger.records import (
    SMALL_CHUNK,
    Change,
    Chunk,
    StoredHeader,
    agent_in,
    encode_record,
    is_plain,
    place_of,
)
from costline.ledger.schema import Books


def apply_change(connection: sqlite3.Connection, books: Books, change: Change) -> bool:
    """False, and nothing is written, if the ledger no longer holds the revision that the change builds on."""
    name, record, facts = change.name, change.record, change.record.file.facts
    row = connection.execute("SELECT revision, calls, chunks FROM sources WHERE name = ?", (name,)).fetchone()
    revision, old_calls, chunk_count = row or (None, None, None)
    if revision != change.base and not (revision is None and change.replaces_rows):
        return False
    if revision is not None:
        if type(old_calls) is not int or type(chunk_count) is not int:
            raise Damaged("a source's counts are not numbers")
        _take_off_the_books(books, name, old_calls)
        if change.replaces_rows:
            connection.execute("DELETE FROM row_chunks WHERE name = ?", (name,))
    calls = (old_calls or 0) if change.calls is None else change.calls
    chunk_count = 0 if change.replaces_rows else chunk_count or 0
    for chunk in change.chunks:
        chunk_count = _append(connection, name, chunk_count, chunk, may_join=not change.replaces_rows)
    agent, header = agent_in(name), facts.header()
    connection.execute(
        """INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET
        id = excluded.id, revision = excluded.revision, change = excluded.change, calls = excluded.calls,
        chunks = excluded.chunks, from_client = excluded.from_client, summed = excluded.summed,
        header = excluded.header, record = excluded.record,
        reader = CASE WHEN ? THEN NULL ELSE coalesce(excluded.reader, reader) END""",
        (
            name,
            facts.id,
            change.revision,
            books.change,
            calls,
            chunk_count,
            record.listing == "client",
            agent not in books.sums,  # With no sums to fall behind, a first scan need not mark each source twice.
            header and with_checksum(json.encode(StoredHeader(header, record.reader_version)), name),
            with_checksum(encode_record(record), name),
            change.reader and with_checksum(change.reader, name),
            record.is_outline,  # Outlines are found by their lack of a reader's state, which an earlier save can leave.
        ),
    )
    if record.is_outline:
        books.outlines_saved += 1
    books.calls += calls
    books.inventory[agent] = books.inventory.get(agent, 0) + inventory_term(name, calls)
    return True


def remove_source(connection: sqlite3.Connection, books: Books, name: bytes) -> None:
    row = connection.execute("SELECT calls FROM sources WHERE name = ?", (name,)).fetchone()
    if row and row[0] is not None:
        _take_off_the_books(books, name, row[0])
    connection.execute("DELETE FROM sources WHERE name = ?", (name,))
    connection.execute("DELETE FROM row_chunks WHERE name = ?", (name,))


def _take_off_the_books(books: Books, name: bytes, calls: int) -> None:
    books.calls -= calls
    books.inventory[agent_in(name)] = books.inventory.get(agent_in(name), 0) - inventory_term(name, calls)


def _append(connection: sqlite3.Connection, name: bytes, count: int, chunk: Chunk, may_join: bool) -> int:
    """Returns how many chunks the source now has."""
    number = count
    if may_join and count and is_plain(chunk.rows):
        query = "SELECT keys, rows FROM row_chunks WHERE name = ? AND number = ? AND length(rows) < ?"
        if row := connection.execute(query, (name, count - 1, SMALL_CHUNK)).fetchone():
            last = Chunk(*(checked(value, place_of(name, count - 1)) for value in row))
            if is_plain(last.rows):
                number, chunk = count - 1, Chunk(last.keys + chunk.keys, last.rows + chunk.rows)
    place = place_of(name, number)
    values = with_checksum(chunk.keys, place), with_checksum(chunk.rows, place), name, number
    if number < count:
        connection.execute("UPDATE row_chunks SET keys = ?, rows = ? WHERE name = ? AND number = ?", values)
    else:
        connection.execute("INSERT INTO row_chunks (keys, rows, name, number) VALUES (?, ?, ?, ?)", values)
    return number + 1

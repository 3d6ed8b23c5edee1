"""Reads a ledger of format 1, which costline 0.1.0 wrote, and migrates it."""

import sqlite3
from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct, json

from costline.ledger.checksums import Damaged
from costline.ledger.records import Chunk, Record, decode_keys, decode_rows, packed
from costline.ledger.restore import restore
from costline.ledger.salvage import UNREADABLE, Remains, Salvage, readable_rows
from costline.ledger.schema import create_tables, read_books, write_books
from costline.model.facts import Facts, SessionFile
from costline.sources.source import Checkpoint


class _Sums(Struct, array_like=True):
    """Only the first field is needed: the sums are made again from the rows."""

    total: list[int]  # It begins with the number of calls.


class _File(Struct, array_like=True):
    facts: Facts
    sums: dict[str, _Sums]
    skipped: int = 0
    first_skipped: int = 0
    born: int = 0


class _Record(Struct, array_like=True):
    checkpoint: Checkpoint
    file: _File
    version: int
    prices: Raw
    listed: bool = False


def migrate(connection: sqlite3.Connection) -> None:
    """Within the caller's transaction, so a kill leaves the old format whole. Raises Damaged if any of it is."""
    found = salvage_format_1(connection)
    if not (found.knows_every_source and all(remains.is_whole for remains in found.sources.values())):
        raise Damaged("some of its records cannot be read")
    connection.execute("DROP TABLE files")
    connection.execute("DROP TABLE chunks")
    create_tables(connection)
    books = read_books(connection)
    restore(connection, books, found, backup=Salvage())
    write_books(connection, books)


def salvage_format_1(connection: sqlite3.Connection) -> Salvage:
    """It has no checksums, so a value counts as sound if it decodes."""
    found = Salvage()
    for name, record in readable_rows(connection, "files", "name, record"):
        if record is not None and type(name) is bytes:
            found.sources[name] = _remains(record)
    for name, keys, rows in readable_rows(connection, "chunks", "name, keys, rows"):
        if type(name) is bytes:
            _add_chunk(found.sources.setdefault(name, Remains()), keys, rows)
    with suppress(*UNREADABLE):
        counts = dict(connection.execute("SELECT name, count(*) FROM chunks INDEXED BY chunks_by_name GROUP BY name"))
        for name, remains in found.sources.items():
            remains.chunk_count = counts.get(name, 0)
        query = "SELECT name FROM files INDEXED BY heads WHERE revision NOT NULL"
        names = {name for (name,) in connection.execute(query)}
        has_every_count = all(remains.calls is not None for remains in found.sources.values())
        found.knows_every_source = names == found.sources.keys() and has_every_count
    return found


def _remains(stored: Any) -> Remains:
    try:
        old = json.decode(stored, type=_Record)
        calls = sum(sums.total[0] for sums in old.file.sums.values())
    except (ValueError, TypeError, IndexError):
        return Remains()
    file = SessionFile(old.file.facts, {}, old.file.skipped, old.file.first_skipped, old.file.born)
    # The readers have changed since, so their old state is of no use.
    record = Record(old.checkpoint, file, reader_version=0, prices="", listing="root" if old.listed else "none")
    return Remains(record=record, calls=calls)


def _add_chunk(remains: Remains, keys: Any, rows: Any) -> None:
    with suppress(ValueError, TypeError, AttributeError):
        decode_keys(keys)
        for line in rows.splitlines():
            decode_rows(line)
        remains.chunks[len(remains.chunks)] = Chunk(keys, packed(rows))

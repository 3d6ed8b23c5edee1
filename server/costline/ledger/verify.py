"""Checks a whole ledger: SQLite's own structure, the schema, every checksum and the books."""

import sqlite3
from collections import Counter

from costline.ledger.checksums import Damaged, checked, inventory_term
from costline.ledger.records import agent_in, place_of
from costline.ledger.schema import FORMAT, TABLES, format_of, read_books


def verify(connection: sqlite3.Connection) -> None:
    """Raises Damaged, or an error of SQLite's that is a sign of damage.

    The sums by day are left out: each use checks them, and damage to them only has them made again.
    """
    if format_of(connection) != FORMAT:
        raise Damaged("it is missing, empty or of no known format")
    if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != b"ok":
        raise Damaged("SQLite's integrity check failed")
    statements = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master")}
    if not statements.issuperset(statement.encode() for statement in TABLES):
        raise Damaged("its tables are not as they were made")
    _verify_sources(connection)


def _verify_sources(connection: sqlite3.Connection) -> None:
    chunks_found = Counter[bytes]()
    for name, number, keys, rows in connection.execute("SELECT name, number, keys, rows FROM row_chunks"):
        checked(keys, place_of(name, number))
        checked(rows, place_of(name, number))
        chunks_found[name] += 1
    inventory = Counter[str]()
    query = "SELECT name, calls, chunks, header, reader, record FROM sources"
    for name, calls, chunks, header, reader, record in connection.execute(query):
        for value in (header, reader):
            if value is not None:
                checked(value, name)
        if calls is None:
            continue
        checked(record, name)
        if type(calls) is not int or chunks != chunks_found[name]:
            raise Damaged("rows are missing")
        inventory[agent_in(name)] += inventory_term(name, calls)
    if inventory != Counter(read_books(connection).inventory):
        raise Damaged("sources are missing")

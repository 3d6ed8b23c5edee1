"""The ledger's tables, and the one row that keeps the books of the whole file."""

import os
import sqlite3

from msgspec import Struct, json

from costline.ledger.checksums import checked, with_checksum

FORMAT = 2
FILE_NAME = "ledger.sqlite3"

# A server of format 1 may still be running. It takes any record that it cannot decode for damage, so no table here
# may be called `files` or `chunks`: it then finds no table at all, and leaves the ledger alone.
TABLES = (
    "CREATE TABLE books (books BLOB NOT NULL)",
    """CREATE TABLE sources (
        name BLOB NOT NULL, id TEXT, revision INTEGER, change INTEGER, calls INTEGER, chunks INTEGER,
        from_client INTEGER, summed INTEGER, header BLOB, record BLOB, reader BLOB)""",
    "CREATE UNIQUE INDEX sources_by_name ON sources (name)",
    "CREATE INDEX sources_by_id ON sources (id)",
    "CREATE INDEX sources_from_clients ON sources (name) WHERE from_client",
    "CREATE INDEX sources_not_summed ON sources (name) WHERE NOT summed",
    # A search reads these without the records. After damage they also say which sources there were.
    "CREATE INDEX headers ON sources (name, calls, header)",
    "CREATE TABLE row_chunks (name BLOB NOT NULL, number INTEGER NOT NULL, keys BLOB NOT NULL, rows BLOB NOT NULL)",
    "CREATE UNIQUE INDEX row_chunks_in_order ON row_chunks (name, number)",
    "CREATE TABLE searches (name BLOB PRIMARY KEY, begun INTEGER NOT NULL, search BLOB NOT NULL)",
    # The last two tables are made from the others, and can be emptied at any time. `ledger.sums` describes them.
    """CREATE TABLE chat_groups (
        agent TEXT, number INTEGER, record BLOB NOT NULL, PRIMARY KEY (agent, number)) WITHOUT ROWID""",
    "CREATE TABLE sum_pages (agent TEXT, kind TEXT, number INTEGER, page BLOB NOT NULL, UNIQUE (agent, kind, number))",
)

_BOOKS = b"books"
_MOST_CHANGED_PAGES = 2000  # That is 16 MB in memory.


class Repair(Struct):
    """What happened when the ledger was found damaged."""

    time: int
    cause: str
    set_aside: str | None  # The name of the damaged file, in the ledger's folder.
    sources: int  # How many were restored in all,
    from_backup: int  # how many of those came from the backup,
    incomplete: int  # and how many lacked calls.
    all_accounted_for: bool  # False if sources may have been lost without a trace.


class Books(Struct):
    """Stored by field name, so a new field needs only a default."""

    identity: int  # Random. A cursor from a ledger with another identity means nothing here.
    change: int = 0  # The cursor: it rises with each commit, and each changed source is stamped with it.
    removals: int = 0  # How often chats were forgotten. A forgotten chat leaves no row to stamp.
    calls: int = 0
    calls_at_backup: int = 0
    inventory: dict[str, int] = {}  # By agent, the sum of `inventory_term` over its sources.
    sums: dict[str, int] = {}  # By agent, the checksum of its sums. Without an entry, they must all be made again.
    repairs: list[Repair] = []
    sync_marks: list[int] = []  # Those of the latest syncs. `team.sync` says what they are for.
    outlines_saved: int = 0  # How often a source has been saved in outline,
    filled_in_to: int = 0  # and what that was when all outlines were last filled in.


_books_decoder = json.Decoder(Books)


def random_number() -> int:
    return int.from_bytes(os.urandom(7))


def format_of(connection: sqlite3.Connection) -> int:
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return found


def create_tables(connection: sqlite3.Connection) -> None:
    for statement in TABLES:
        connection.execute(statement)
    connection.execute("INSERT INTO books VALUES (x'')")
    write_books(connection, Books(identity=random_number()))
    connection.execute(f"PRAGMA user_version = {FORMAT}")


def read_books(connection: sqlite3.Connection) -> Books:
    row = connection.execute("SELECT books FROM books").fetchone()
    return _books_decoder.decode(checked(row and row[0], _BOOKS))


def write_books(connection: sqlite3.Connection, books: Books) -> None:
    connection.execute("UPDATE books SET books = ?", (with_checksum(json.encode(books), _BOOKS),))


def connect(path: str, patience: float) -> sqlite3.Connection:
    """The file is made if it is missing. It keeps SQLite's rollback journal, which is safe on a network home."""
    if not os.path.exists(path):
        # SQLite would make it readable by everyone. Its journal gets the same permissions.
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    connection = sqlite3.connect(path, timeout=patience, isolation_level=None)
    connection.text_factory = bytes  # Damage can turn any value into text that is not UTF-8.
    connection.execute("PRAGMA page_size = 8192")  # It applies only to a new file.
    # A large commit would otherwise write its pages out as it goes, and wait for the disk each time.
    connection.execute(f"PRAGMA cache_spill = {_MOST_CHANGED_PAGES}")
    return connection

"""A recent copy of the ledger, made with SQLite's backup API.

An empty file beside it says that the ledger has changed since. It is how a repair knows, even when nothing of the
ledger can be read, whether the backup holds everything.
"""

import os
import sqlite3
import time
from contextlib import closing, suppress

from costline.ledger.schema import Books, connect, read_books, write_books
from costline.settings.atomic_write import replace_file

_GROWTH = 0.04  # A backup is due once this share of the calls is not in it,
_LONGEST_BEHIND = 86_400  # or once it has been behind for this many seconds.
_LONGEST_BACKUP = 600  # Seconds.


def path_of(ledger: str) -> str:
    return ledger + ".backup"


def _marker_of(ledger: str) -> str:
    return ledger + ".backup-is-behind"


def is_behind(ledger: str) -> bool:
    return os.path.exists(_marker_of(ledger))


def note_change(ledger: str) -> None:
    """Call it before the change is committed."""
    os.close(os.open(_marker_of(ledger), os.O_CREAT | os.O_WRONLY, 0o600))


def is_due(ledger: str, books: Books) -> bool:
    if books.calls - books.calls_at_backup > books.calls * _GROWTH or not os.path.exists(path_of(ledger)):
        return True
    return time.time() - os.stat(_marker_of(ledger)).st_mtime > _LONGEST_BEHIND


def back_up(connection: sqlite3.Connection, ledger: str) -> None:
    """Raises Damaged, and keeps the earlier backup, if the ledger is not sound."""
    _remove_abandoned_drafts(ledger)
    draft = f"{path_of(ledger)}.{os.getpid()}.tmp"
    try:
        with closing(connect(draft, patience=0)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")  # A draft that is cut short is never used.
            connection.execute("BEGIN")
            with connection:
                copied = read_books(connection)  # Waits for the lock, which the backup API would do for ever.
                connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if os.path.exists(path_of(ledger)):
                from costline.ledger.verify import verify

                verify(copy)
        _put_in_place(connection, ledger, draft, copied)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def _remove_abandoned_drafts(ledger: str) -> None:
    """A status line can be cancelled while it makes one."""
    folder, name = os.path.split(path_of(ledger))
    for entry in list(os.scandir(folder)):
        with suppress(FileNotFoundError):
            if entry.name.startswith(f"{name}.") and time.time() - entry.stat().st_mtime > _LONGEST_BACKUP:
                os.remove(entry.path)


def _put_in_place(connection: sqlite3.Connection, ledger: str, draft: str, copied: Books) -> None:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        books = read_books(connection)
        if books.removals != copied.removals:
            return  # The draft holds chats that were forgotten meanwhile.
        replace_file(draft, path_of(ledger))
        with suppress(FileNotFoundError):
            os.remove(_marker_of(ledger))
        if books.inventory != copied.inventory:
            note_change(ledger)
        books.calls_at_backup = copied.calls
        write_books(connection, books)

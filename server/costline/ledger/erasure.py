"""Removes sources so that no trace of them is left in the ledger, its backup or the files that were set aside."""

import glob
import os
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress

from costline.ledger import backup
from costline.ledger.database import Database
from costline.ledger.repair import SET_ASIDE, exclusively
from costline.ledger.schema import Books, connect
from costline.ledger.writing import remove_source
from costline.model.errors import UserError

_PATIENCE = 20.0  # Seconds.


def erase(database: Database, names: Collection[bytes]) -> list[str]:
    """Returns the damaged ledgers that were deleted because they held any of it. Raises UserError if it cannot."""

    def remove(connection: sqlite3.Connection, books: Books) -> bool:
        connection.execute("PRAGMA secure_delete = ON")
        for name in names:
            remove_source(connection, books, name)
        # Without these sources other chats may be counted differently, so all sums are made again when needed.
        connection.execute("DELETE FROM chat_groups")
        connection.execute("DELETE FROM sum_pages")
        connection.execute("DELETE FROM searches")
        books.sums.clear()
        books.removals += 1
        return True

    database.check()  # A later repair must have no reason to go back to an older copy.
    if not database.write(remove):
        raise UserError(f"nothing was forgotten. {database.problem}")
    try:
        with exclusively(database.path), closing(connect(database.path, _PATIENCE)) as connection:
            # Earlier states of the same rows can still lie in free pages, and in the log of format 1.
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            backup.back_up(connection, database.path)
            return _delete_other_copies(database.path, names)
    except (sqlite3.Error, OSError) as error:
        raise UserError(f"the chats are forgotten, but traces may be left beside {database.path}: {error}") from None


def _delete_other_copies(ledger: str, names: Collection[bytes]) -> list[str]:
    for draft in glob.glob(glob.escape(ledger) + "*.tmp"):
        with suppress(FileNotFoundError):
            os.remove(draft)
    deleted = []
    for path in glob.glob(glob.escape(ledger + SET_ASIDE) + "*"):
        with open(path, "rb") as file:
            content = file.read()
        if any(name in content for name in names):
            os.remove(path)
            deleted.append(path)
    return deleted

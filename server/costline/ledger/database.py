"""The SQLite file, and what happens when it is locked, read-only, full, damaged, older or newer."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from costline.ledger import backup
from costline.ledger.checksums import Damaged, is_sign_of_damage
from costline.ledger.schema import FILE_NAME, FORMAT, Books, connect, create_tables, format_of, read_books, write_books

T = TypeVar("T")

_RETRY_AFTER = 2.0  # Seconds. Without a pause, every source would wait for the same lock again.
_LONGEST_COMMIT = 2.0  # Seconds. A reader waits this long for another process's commit before it does without.


class NewerFormat(Exception):
    pass


_FAILURES = (sqlite3.Error, OSError, UnicodeDecodeError, Damaged, NewerFormat)


class Database:
    """Runs transactions, and never raises: one that cannot be run gives None and sets `problem`.

    The format is checked in every transaction, since a newer costline can upgrade the file under a server that runs
    for weeks. An older format is migrated, and a damaged file is repaired before the transaction is tried again.
    """

    def __init__(self, folder: str, patience: float) -> None:
        """`patience` is how many seconds a write waits for another process's."""
        self.path = os.path.join(folder, FILE_NAME)
        self.problem: str | None = None
        self.repair_notice: str | None = None  # Set if this process repaired the ledger.
        self.failed_reads = 0  # Figures are floors if this rose while they were being gathered.
        self._patience = patience
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._read_after = self._write_after = 0.0
        self._is_backup_due = False

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T | None:
        if time.monotonic() >= self._read_after:
            try:
                result = self._with_repair(lambda: self._transaction("BEGIN", work))
            except _FAILURES as error:
                self._fail("read", error)
                self._read_after = self._write_after
            else:
                if self._read_after:
                    self._read_after, self.problem = 0.0, None
                return result
        self.failed_reads += 1
        return None

    def write(self, work: Callable[[sqlite3.Connection, Books], T]) -> T | None:
        """Changes that `work` makes to the books are saved with the rest."""

        def with_books(connection: sqlite3.Connection) -> T:
            books = read_books(connection)
            books.change += 1
            calls_before, inventory_before = books.calls, dict(books.inventory)
            result = work(connection, books)
            write_books(connection, books)
            if (books.calls, books.inventory) != (calls_before, inventory_before):
                backup.note_change(self.path)
                self._is_backup_due = backup.is_due(self.path, books)
            return result

        if not self.is_worth_trying():
            return None
        try:
            result = self._with_repair(lambda: self._transaction("BEGIN IMMEDIATE", with_books))
        except _FAILURES as error:
            self._fail("written", error)
            return None
        self.problem = None
        return result

    def books(self) -> Books | None:
        return self.read(read_books)

    def is_worth_trying(self) -> bool:
        """False just after a failure."""
        return time.monotonic() >= self._write_after

    def check(self) -> None:
        """Look at every byte, and repair what is damaged."""
        from costline.ledger.verify import verify

        self.read(verify)

    def back_up_if_due(self) -> bool:
        """Call it after a run of writes. Returns whether a backup was due."""
        if not self._is_backup_due:
            return False
        self._is_backup_due = False
        try:
            self._with_repair(lambda: backup.back_up(self._connected(), self.path))
        except _FAILURES as error:
            self.problem = f"The ledger {self.path} cannot be backed up: {_reason(error)}."
        return True

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _fail(self, verb: str, error: Exception) -> None:
        outcome = "Figures come from the session files" + (" alone, so they are floors." if verb == "read" else ".")
        self.problem = f"The ledger {self.path} cannot be {verb}: {_reason(error)}. {outcome}"
        self._write_after = time.monotonic() + _RETRY_AFTER

    def _with_repair(self, attempt: Callable[[], T]) -> T:
        try:
            return attempt()
        except _FAILURES as error:
            if not is_sign_of_damage(error):
                raise
        from costline.ledger.repair import repair

        self.close()
        self.repair_notice = repair(self.path) or self.repair_notice
        return attempt()

    def _transaction(self, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
        connection = self._connected()
        # Once a wait has been in vain, the lock is probably held for good, and each long wait would stall a server.
        long_wait = self._patience if self.problem else max(self._patience, _LONGEST_COMMIT)
        if begin != "BEGIN":
            _set_patience(connection, self._patience)
        connection.execute(begin)
        _set_patience(connection, long_wait)
        with connection:
            if _supported_format(connection) != FORMAT:
                raise Damaged("its format number has changed")
            return work(connection)

    def _connected(self) -> sqlite3.Connection:
        if self._connection and _inode_of(self.path) != self._inode:
            self.close()  # It was deleted, or another process repaired it.
        if self._connection is None:
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            connection = connect(self.path, self._patience if self.problem else _LONGEST_COMMIT)
            try:
                self._inode = _inode_of(self.path)
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        if _supported_format(connection) != FORMAT:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                self._create_or_migrate(connection)
        if connection.execute("PRAGMA journal_mode").fetchone()[0] == b"wal":
            # Format 1 used a write-ahead log. It can be left only once no older process has the file open.
            _set_patience(connection, 0)
            with suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA journal_mode = DELETE")

    def _create_or_migrate(self, connection: sqlite3.Connection) -> None:
        found = _supported_format(connection)  # Again, as another process may have been first.
        if found == 1:
            from costline.ledger.format_1 import migrate

            migrate(connection)
            self._is_backup_due = True
        elif found != FORMAT:
            if os.path.exists(backup.path_of(self.path)):
                raise Damaged("it is empty, and its backup is not")
            create_tables(connection)


def _supported_format(connection: sqlite3.Connection) -> int:
    found = format_of(connection)
    if found > FORMAT:
        raise NewerFormat(f"it is from a newer version of costline (format {found}) and was left untouched; upgrade")
    return found


def _set_patience(connection: sqlite3.Connection, seconds: float) -> None:
    connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")


def _inode_of(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None


def _reason(error: Exception) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)

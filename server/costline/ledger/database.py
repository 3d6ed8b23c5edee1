"""The SQLite file, and what happens when it is locked, read-only, full, corrupt or too new."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec

T = TypeVar("T")

FORMAT = 1
FILE_NAME = "ledger.sqlite3"

_SCHEMA = (
    """CREATE TABLE files (
        name BLOB PRIMARY KEY, id TEXT, parent TEXT, cwd TEXT,
        revision INTEGER, active INTEGER, record BLOB, reader BLOB)""",
    "CREATE INDEX files_by_id ON files (id)",
    "CREATE INDEX heads ON files (name, id, parent, cwd, revision)",  # A search reads these without the records.
    "CREATE TABLE chunks (number INTEGER PRIMARY KEY, name BLOB NOT NULL, keys BLOB NOT NULL, rows BLOB NOT NULL)",
    "CREATE INDEX chunks_by_name ON chunks (name, number)",
    f"PRAGMA user_version = {FORMAT}",
)
_RETRY_AFTER = 2.0  # Seconds. Without a pause, every file would wait for the same lock again.
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class NewerFormat(Exception):
    pass


class Database:
    """Runs transactions, and never fails: one that cannot be run gives None and sets `problem`."""

    def __init__(self, folder: str, patience: float) -> None:
        self.path = os.path.join(folder, FILE_NAME)
        self.problem: str | None = None
        self.set_aside: str | None = None
        self._patience = patience
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._retry_at = {False: 0.0, True: 0.0}  # By whether the transaction writes.

    def run(self, work: Callable[[sqlite3.Connection], T], write: bool = False) -> T | None:
        if time.monotonic() < self._retry_at[write]:
            return None
        try:
            try:
                result = self._transaction(work, write)
            except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
                if isinstance(error, sqlite3.Error) and getattr(error, "sqlite_errorcode", 0) & 0xFF not in _CORRUPT:
                    raise
                self.move_aside()
                result = self._transaction(work, write)
        except (sqlite3.Error, OSError, NewerFormat, msgspec.DecodeError) as error:
            reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            self.problem = (
                f"The ledger {self.path} cannot be {'written' if write else 'read'}: {reason}. "
                "Figures come from the session files."
            )
            self._retry_at[True] = time.monotonic() + _RETRY_AFTER
            if not write or self._connection is None:
                self._retry_at[False] = self._retry_at[True]
            return None
        if write:
            self.problem = None
        return result

    def is_worth_trying(self) -> bool:
        """False just after a failed write."""
        return time.monotonic() >= self._retry_at[True]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _transaction(self, work: Callable[[sqlite3.Connection], T], write: bool) -> T:
        if self._connection and write and self._current_inode() != self._inode:
            self.close()  # It was deleted, or another process set it aside.
        connection = self._connection or self._open()
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with connection:
            if write:
                _refuse_newer(connection)  # It can be upgraded under a server that runs for weeks.
            return work(connection)

    def _current_inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return None

    def _open(self) -> sqlite3.Connection:
        if self._current_inode() is None:
            os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
            with suppress(FileExistsError):
                # SQLite gives its side files this file's permissions.
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._inode = os.stat(self.path).st_ino
        location = self.path
        if not os.access(os.path.dirname(self.path), os.W_OK) and not os.path.exists(self.path + "-shm"):
            # Reading needs a side file, unless SQLite is told that nobody is writing.
            from pathlib import Path

            location = Path(self.path).as_uri() + "?immutable=1"
        connection = sqlite3.connect(location, timeout=self._patience, isolation_level=None, uri=location != self.path)
        try:
            if _refuse_newer(connection) == 0:
                _create(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def move_aside(self) -> None:
        aside = f"{self.path}.corrupt-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        if self._current_inode() == self._inode:
            if os.name == "nt":
                self.close()  # Windows cannot rename an open file. Elsewhere, closing could delete the log.
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    os.rename(self.path + suffix, aside + suffix)
            self.set_aside = f"The ledger was corrupt. It was set aside as {aside}, and a new one was started."
        self.close()


def _refuse_newer(connection: sqlite3.Connection) -> int:
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise NewerFormat(f"it is from a newer version of costline (format {found}) and was left untouched; upgrade")
    return found


def _create(connection: sqlite3.Connection) -> None:
    connection.execute("PRAGMA page_size = 16384")
    for attempts_left in range(100, -1, -1):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # This statement does not wait for a lock, and several processes can start at once.
            if not attempts_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.005)
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        if _refuse_newer(connection) == 0:
            for statement in _SCHEMA:
                connection.execute(statement)

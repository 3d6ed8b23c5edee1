"""Sessions that share one SQLite database. Each is named `<database>#<id>`, and its agent supplies the queries."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from costline.sources.files import stamp_of
from costline.sources.source import Block, Checkpoint, Restart, Stamp

Cursor = dict[str, int | str]

_BUSY_WAIT = 0.05  # Seconds.
_RECORDS_PER_BLOCK = 500
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3F", "#": "%23"})  # Importing urllib would take two milliseconds.


class SessionDatabase:
    """Another program's database. It is opened read-only, and no transaction outlasts one call."""

    was_any_opened = False  # In this process.

    def __init__(self, path: str, tables: frozenset[str] | None = None) -> None:
        """With `tables`, SQLite refuses to read any other."""
        self.path = path
        self._tables = tables
        self._has_failed = False
        self._versions: tuple[object, dict[str, SessionVersion]] = None, {}
        self.identity = 0  # It differs when the file was replaced.
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """Commits that are only in the write-ahead log show too. Any failure of SQLite is raised as OSError."""
        try:
            connection = self._connected()
            connection.execute("BEGIN")
            try:
                yield connection
            finally:
                connection.rollback()
            if self._has_failed:
                self._has_failed = False
                connection.execute(f"PRAGMA busy_timeout = {round(_BUSY_WAIT * 1000)}")
        except (sqlite3.Error, UnicodeError) as error:
            raise self._failure(error) from None

    def known_versions(self) -> dict[str, "SessionVersion"]:
        """The versions that were found since the last commit, by session. Take it before finding more to add to it.

        This is much quicker than a query, and a report asks about every session.
        """
        try:
            connection = self._connected()
            commit = connection, connection.execute("PRAGMA data_version").fetchone()
        except sqlite3.Error as error:
            raise self._failure(error) from None
        if commit != self._versions[0]:
            self._versions = commit, {}
        return self._versions[1]

    def last_known_stamp(self, session_id: str) -> Stamp | None:
        """From `known_versions`, with no look at the database."""
        version = self._versions[1].get(session_id)
        return self.stamp_for(version) if version else None

    def stamp_for(self, version: "SessionVersion") -> Stamp:
        return Stamp(version.size, version.modified * 10**6, version.revision, self.identity)

    def _failure(self, error: Exception) -> OSError:
        self._has_failed = True
        self.close()
        return OSError(str(error))

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connected(self) -> sqlite3.Connection:
        identity = stamp_of(self.path).identity
        if self._connection is None or identity != self.identity:
            self.close()
            location = f"file:{self.path.translate(_URI_ESCAPES)}?mode=ro"
            # A lock that was waited for in vain is not waited for again by each of thousands of sessions.
            wait = 0 if self._has_failed else _BUSY_WAIT
            self._connection = sqlite3.connect(location, timeout=wait, isolation_level=None, uri=True)
            if self._tables is not None:
                self._connection.set_authorizer(partial(_authorize, self._tables))
            self.identity, SessionDatabase.was_any_opened = identity, True
        return self._connection


def _authorize(tables: frozenset[str], action: int, table: str | None, *_: str | None) -> int:
    is_forbidden = action == sqlite3.SQLITE_READ and table != "sqlite_master" and table not in tables
    return sqlite3.SQLITE_DENY if is_forbidden else sqlite3.SQLITE_OK


class SessionVersion(NamedTuple):
    size: int  # About how many bytes its records take.
    modified: int  # Unix milliseconds.
    revision: int  # It differs after every commit to the session.


class Changes(NamedTuple):
    records: list[tuple[int, bytes]]  # Each with its position.
    cursor: Cursor
    has_more: bool = False  # Ask again with this cursor, in a new transaction.
    problem: str | None = None  # Why there may be more than could be given. It is raised after the records.


class DatabaseSession(ABC):
    """A source whose records are rows. A row that changes is given again, and one that is deleted is not missed."""

    def __init__(self, database: SessionDatabase, session_id: str) -> None:
        self.database = database
        self.session_id = session_id
        self.file = database.path

    @abstractmethod
    def query_version(self, connection: sqlite3.Connection) -> SessionVersion | None:
        """None if there is no such session. It must be cheap."""

    @abstractmethod
    def query_header(self, connection: sqlite3.Connection) -> bytes:
        """The record that says who the session is."""

    @abstractmethod
    def query_changes(self, connection: sqlite3.Connection, cursor: Cursor) -> Changes:
        """The records that are new or changed since the cursor. With an empty cursor, all of them."""

    @abstractmethod
    def query_record(self, connection: sqlite3.Connection, position: int) -> bytes:
        """Empty if the record is gone."""

    def stamp(self) -> Stamp | None:
        try:
            known = self.database.known_versions()
            if self.session_id not in known:
                with self.database.snapshot() as connection:
                    known[self.session_id] = self._version(connection)
            return self.database.stamp_for(known[self.session_id])
        except (FileNotFoundError, NotADirectoryError):
            return None

    def created(self) -> int:
        return 0

    def still_holds(self, checkpoint: Checkpoint) -> bool:
        return False  # Rows can be deleted without a trace.

    def read(self, checkpoint: Checkpoint) -> Iterator[Block | Restart]:
        has_more = True
        while has_more:
            with self.database.snapshot() as connection:
                stamp = self.database.stamp_for(self._version(connection))
                if stamp == checkpoint.stamp:
                    return
                cursor = checkpoint.cursor if checkpoint.identity == stamp.identity else None
                changes = self.query_changes(connection, cursor or {})
            if cursor is None:
                if checkpoint.offset:
                    yield Restart()
                checkpoint = Checkpoint()
            for block in _blocks(changes, stamp, checkpoint):
                checkpoint = block.checkpoint
                yield block
            has_more = changes.has_more
        if changes.problem:
            raise OSError(changes.problem)

    def opening(self) -> list[Block]:
        with self.database.snapshot() as connection:
            header = self.query_header(connection)
        return [Block(records=[header], positions=[0], size=len(header), checkpoint=Checkpoint())]

    def records_at(self, positions: Sequence[int]) -> list[bytes]:
        with self.database.snapshot() as connection:
            return [self.query_record(connection, position) for position in positions]

    def _version(self, connection: sqlite3.Connection) -> SessionVersion:
        version = self.query_version(connection)
        if version is None:
            raise FileNotFoundError(self.session_id)
        return version


def _blocks(changes: Changes, stamp: Stamp, start: Checkpoint) -> Iterator[Block]:
    """Only the last has the cursor, so a read that stops before it begins again."""
    offset, count = start.offset, start.records
    for first in range(0, max(len(changes.records), 1), _RECORDS_PER_BLOCK):
        some = changes.records[first : first + _RECORDS_PER_BLOCK]
        records = [record for _, record in some]
        size = sum(map(len, records))
        offset, count = offset + size, count + len(records)
        reached = Checkpoint(identity=stamp.identity, offset=offset, records=count)
        if first + _RECORDS_PER_BLOCK >= len(changes.records):
            reached.cursor = changes.cursor
            if not (changes.has_more or changes.problem):
                # Both are then the same estimate, so their difference tells how much a later change adds.
                reached.stamp, reached.offset = stamp, max(stamp.size, 1) if count else 0
        yield Block(records, [position for position, _ in some], size, reached)

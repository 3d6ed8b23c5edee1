"""Makes agents' SQLite databases, and writes to them as an agent would."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path


class Writer:
    """The agent's connection. It makes the file at its first write."""

    def __init__(self, path):
        self.path, self._connection = path, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._connection:
            self._connection.close()

    @property
    def connection(self):
        if self._connection is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path, isolation_level=None)
            self._connection.execute("PRAGMA synchronous = OFF")
        return self._connection

    def run(self, script):
        self.connection.executescript(script)


def from_dump(script):
    """The bytes of the database that a script makes."""
    with tempfile.TemporaryDirectory() as folder:
        with Writer(Path(folder, "new.db")) as writer:
            writer.run(script)
        return writer.path.read_bytes()


def row_by_row(database, log=None):
    """Scripts that make a database of these bytes again: its schema, and then one row at a time."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy.db").write_bytes(database)
        Path(folder, "copy.db-wal").write_bytes(log or b"")
        with closing(sqlite3.connect(Path(folder, "copy.db"))) as connection:
            # Full-text indexes, and the tables behind them, cannot be made from a dump.
            schema = connection.execute("""
                SELECT name, sql FROM sqlite_master WHERE (sql LIKE 'CREATE TABLE%' OR sql LIKE 'CREATE%INDEX%')
                AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '*_index_*'
            """).fetchall()
            inserts = tuple(f'INSERT INTO "{name}" ' for name, _ in schema)
            rows = [statement for statement in connection.iterdump() if statement.startswith(inserts)]
    return [f"PRAGMA journal_mode = WAL; BEGIN; {'; '.join(sql for _, sql in schema)}; COMMIT;", *rows]

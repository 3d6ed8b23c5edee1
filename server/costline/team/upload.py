"""Sends calls while more are being made, so that this machine and the database work at the same time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from zlib import crc32

from costline.team.call_row import CallRow
from costline.team.database import Connection

_PAUSE = 0.1  # Seconds, in which calls gather.
_LARGEST_BATCH = 10_000  # Ctrl-C waits for the one that is under way.
_COLUMNS = ("digest", *CallRow.__struct_fields__)
_COPY = r"COPY pg_temp.uploaded FROM STDIN (FORMAT csv, NULL 'null', ESCAPE E'\\')"
_TIMESTAMP = "timestamptz 'epoch' + nullif(time, 0) * interval '1 millisecond'"


@contextmanager
def uploading(connection: Connection, ledger: int, calls: deque[bytes], *, replaces: bool) -> Iterator[None]:
    """Take and send all that the block appends to `calls`. The block must leave the connection alone.

    With `replaces`, the ledger may have some of these calls in the database already.
    """
    # COPY cannot write to a table with row security.
    columns = _columns_with("0::bigint AS time")
    connection.execute(
        f"CREATE TEMP TABLE uploaded ON COMMIT DROP AS SELECT {columns} FROM costline.held_calls LIMIT 0"
    )
    is_complete, is_abandoned = Event(), Event()

    def send_all() -> None:
        while not is_abandoned.is_set() and (not is_complete.is_set() or calls):
            if calls:
                batch = [calls.popleft() for _ in range(min(len(calls), _LARGEST_BATCH))]
                _send_batch(connection, ledger, batch, replaces=replaces)
            else:
                connection.execute("SELECT")  # The database ends a transaction that stays idle.
            if len(calls) < _LARGEST_BATCH:
                is_complete.wait(_PAUSE)

    with ThreadPoolExecutor(max_workers=1) as thread:
        try:
            sending = thread.submit(send_all)
            yield
            is_complete.set()
            sending.result()
        finally:
            is_abandoned.set()


def _send_batch(connection: Connection, ledger: int, calls: list[bytes], *, replaces: bool) -> None:
    with connection.cursor().copy(_COPY) as copy:
        # An array of numbers and printable texts is CSV once its brackets are gone.
        copy.write(b"".join([b"%d,%b\n" % (crc32(call), call[1:-1]) for call in calls]))
    if replaces:
        query = "DELETE FROM costline.held_calls WHERE ledger = %s AND id IN (SELECT id FROM pg_temp.uploaded)"
        connection.execute(query, [ledger])
    connection.execute(
        f"""INSERT INTO costline.held_calls (ledger, {", ".join(_COLUMNS)})
        SELECT {ledger}, {_columns_with(_TIMESTAMP)} FROM pg_temp.uploaded;
        TRUNCATE pg_temp.uploaded"""
    )


def _columns_with(time: str) -> str:
    return ", ".join(time if name == "time" else name for name in _COLUMNS)

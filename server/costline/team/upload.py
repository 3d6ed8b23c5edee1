"""Sends calls while more are being made, so that this machine and the database work at the same time."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from zlib import crc32

from costline.team.call_row import CallRow
from costline.team.database import Connection

_PAUSE = 0.1  # Seconds between batches.
_COLUMNS = ("digest", *CallRow.__struct_fields__)
_COPY = r"COPY pg_temp.uploaded FROM STDIN (FORMAT csv, NULL 'null', ESCAPE E'\\')"
_TIMESTAMP = "timestamptz 'epoch' + nullif(time, 0) * interval '1 millisecond'"


@contextmanager
def uploading(connection: Connection, ledger: int, calls: deque[bytes], *, may_be_there: bool) -> Iterator[None]:
    """Take and send all that the block appends to `calls`. The block must leave the connection alone."""
    # COPY cannot write to a table with row security.
    connection.execute(
        f"""CREATE TEMP TABLE uploaded ON COMMIT DROP
        AS SELECT {_columns_with("0::bigint AS time")} FROM costline.held_calls LIMIT 0"""
    )
    is_complete = Event()
    errors: list[Exception] = []

    def send_all() -> None:
        is_last = False
        try:
            while not is_last:
                is_last = is_complete.wait(_PAUSE)
                batch = [calls.popleft() for _ in range(len(calls))]
                if batch:
                    _send_batch(connection, ledger, batch, may_be_there=may_be_there)
                else:
                    connection.execute("SELECT")  # The database ends a transaction that stays idle.
        except Exception as error:
            errors.append(error)

    thread = Thread(target=send_all, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_complete.set()
        thread.join()
    if errors:
        raise errors[0]


def _send_batch(connection: Connection, ledger: int, calls: list[bytes], *, may_be_there: bool) -> None:
    with connection.cursor().copy(_COPY) as copy:
        # An array of numbers and printable texts is CSV once its brackets are gone.
        copy.write(b"".join([b"%d,%b\n" % (crc32(call), call[1:-1]) for call in calls]))
    delete = f"DELETE FROM costline.held_calls WHERE ledger = {ledger} AND id IN (SELECT id FROM pg_temp.uploaded);"
    insert = f"""INSERT INTO costline.held_calls (ledger, {", ".join(_COLUMNS)})
        SELECT {ledger}, {_columns_with(_TIMESTAMP)} FROM pg_temp.uploaded;"""
    connection.execute(f"{delete if may_be_there else ''} {insert} TRUNCATE pg_temp.uploaded")


def _columns_with(time: str) -> str:
    return ", ".join(time if name == "time" else name for name in _COLUMNS)

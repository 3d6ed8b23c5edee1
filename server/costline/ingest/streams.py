"""What is made from a file's rows beyond its stored sums: sums without copied calls, and histories."""

from collections.abc import Generator, Iterable, Set
from typing import TYPE_CHECKING

from msgspec.structs import replace

from costline.ingest.row_store import RowStore
from costline.model.rows import Call, Row
from costline.model.sums import Price, Sums, latest

if TYPE_CHECKING:
    from costline.model.history import History

NOTHING = Sums()

_ROWS_PER_STEP = 2000


def disowned(rows: list[Row], copies: Set[str]) -> list[Row]:
    if not copies:
        return rows
    return [replace(row, inherited=True) if type(row) is Call and row.key in copies else row for row in rows]


def latest_rows(journal: RowStore, copies: dict[str, Set[str]]) -> Generator[int, None, dict[str, list[Row]]]:
    """For each of the given streams, the rows that sums need."""
    streams: dict[str, list[Row]] = {stream: [] for stream in copies}
    for stream, rows in journal.replay():
        if stream in streams:
            streams[stream] += (row for row in disowned(rows, copies[stream]) if type(row) is not str)
            yield 0
    return {stream: latest(rows) for stream, rows in streams.items()}


def summed(rows: list[Row], keys: set[str], price: Price) -> Generator[int, None, Sums]:
    sums = Sums()
    for start in range(0, len(rows), _ROWS_PER_STEP):
        sums.add(rows[start : start + _ROWS_PER_STEP], keys, price)
        yield 0
    return sums


class Remainder:
    """A stream's sums without the calls that another file owns."""

    def __init__(self, copies: Set[str]) -> None:
        self.copies, self.sums, self.keys = copies, NOTHING, set[str]()


class Histories(dict[str, "History"]):
    """By stream."""

    def add(self, stream: str, rows: Iterable[Row], price: Price) -> None:
        if stream not in self:
            from costline.model.history import History

            self[stream] = History(price)
        self[stream].add(rows)

"""What is made from a source's rows beyond its stored sums: sums without copied calls, and histories."""

from collections.abc import Generator, Iterator, Set
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from costline.ingest.row_store import RowStore
from costline.model.rows import Call, Row
from costline.model.sums import Price, Sums, latest, own_calls

if TYPE_CHECKING:
    from costline.model.history import History, OutlinedRows

NO_SUMS = Sums()

ROWS_PER_STEP = 2000


def summed(rows: list[Row], keys: set[str], price: Price) -> Generator[int, None, Sums]:
    """Also adds the calls to `keys`."""
    sums, needed = Sums(), latest(rows)
    for start in range(0, len(needed), ROWS_PER_STEP):
        sums.add(needed[start : start + ROWS_PER_STEP], keys, price)
        yield 0
    return sums


class Copies(Struct, frozen=True):
    """What a stream holds that another source is charged for."""

    keys: Set[str] = frozenset()  # Whole calls.
    reduced: tuple[Call, ...] = ()  # What is left of the lumps that another source accounts for in part.

    def own_among(self, calls: list[Call]) -> list[Call]:
        return own_calls(self.left_out_of([*calls])) if self.keys or self.reduced else calls

    def left_out_of(self, rows: list[Row]) -> list[Row]:
        """The rows with whole copies marked as inherited, and with those lumps reduced."""
        if not (self.keys or self.reduced):
            return rows
        reduced = {call.key: call for call in self.reduced}

        def own_part(call: Call) -> Call:
            return replace(call, inherited=True) if call.key in self.keys else reduced.get(call.key, call)

        return [own_part(row) if type(row) is Call else row for row in rows]


NO_COPIES = Copies()


class _WithoutCopies(Struct, frozen=True):
    copies: Copies
    sums: Sums | None  # None if no other call is left.
    keys: set[str]


class DerivedFigures:
    """It lives in memory only. It follows appended rows, and is thrown away when earlier rows change."""

    def __init__(self, price: Price, outlined: "OutlinedRows") -> None:
        self.histories: dict[str, History] | None = None  # By stream, once they are loaded.
        self._price, self._outlined = price, outlined
        self._without_copies: dict[str, _WithoutCopies] = {}

    def copies(self, stream: str) -> Copies:
        return self._without_copies[stream].copies if stream in self._without_copies else NO_COPIES

    def sums(self, stream: str) -> Sums | None:
        """None if the stream holds no copies, so that its stored sums are right."""
        if stream not in self._without_copies:
            return None
        return self._without_copies[stream].sums or NO_SUMS

    def add(self, stream: str, rows: list[Row]) -> bool:
        """False if these figures cannot follow, and must be made again."""
        if stream in self._without_copies:
            own = self._without_copies[stream]
            rows = own.copies.left_out_of(rows)
            # With no sums, this stream held only copies, and may now have a call of its own.
            if own.sums is None or not own.sums.add(rows, own.keys, self._price):
                return False
        if self.histories is not None:
            self._extend(self.histories, stream, rows)
        return True

    def exclude_calls(self, store: RowStore, stream: str, copies: Copies) -> Iterator[int]:
        sums, keys = None, set[str]()
        if copies != NO_COPIES and copies.keys != store.keys().get(stream):
            rows = (yield from store.all_rows())[stream]
            sums = yield from summed(copies.left_out_of(rows), keys, self._price)
        self.histories = None
        if copies != NO_COPIES:
            self._without_copies[stream] = _WithoutCopies(copies, sums, keys)
        else:
            self._without_copies.pop(stream, None)

    def load_histories(self, store: RowStore) -> Iterator[int]:
        histories: dict[str, History] = {}
        for stream, rows in store.replay():
            self._extend(histories, stream, self.copies(stream).left_out_of(rows))
            yield 0
        self.histories = histories

    def _extend(self, histories: "dict[str, History]", stream: str, rows: list[Row]) -> None:
        if stream not in histories:
            from costline.model.history import History

            histories[stream] = History(self._price, self._outlined)
        histories[stream].add(rows)

"""One file, kept in step with the disk and with the ledger."""

from collections.abc import Callable, Iterator, Set
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from costline.agents.agent import Agent
from costline.engine.core import Engine
from costline.follow.folders import birth_time
from costline.follow.lines import Checkpoint, Source, stamp_of
from costline.ledger.store import Change, Record, decode_keys, decode_rows, encode_line
from costline.model.facts import Facts, SessionFile
from costline.model.rows import Call, Row
from costline.model.sums import Sums, latest

if TYPE_CHECKING:
    from costline.agents.reader import Batch, Reader
    from costline.model.history import History

_NOTHING = Sums()


class Outdated(Exception):
    """The ledger no longer holds the revision that this process began from."""


class Log:
    # A report makes thousands of these and changes few, so the defaults live on the class.
    revision: int | None = None
    replaces = False  # The unsaved rows start from the beginning of the file.
    unsaved = False
    unsaved_bytes = 0  # Of the file.
    overtaken = False  # Another process saved first.
    relink = False
    changes = 0
    histories: "dict[str, History] | None" = None
    words: dict[int, str | None] | None = None  # By offset.
    _keys: dict[str, set[str]] | None = None
    _reader: "Reader[Any] | None" = None
    _copies: dict[str, tuple[Set[str], Sums, set[str]]] | None = None  # With the sums and keys of the rest.

    def __init__(self, engine: Engine, agent: Agent, path: str, stored: tuple[int, Record] | None) -> None:
        self.engine, self.agent, self.path = engine, agent, path
        self.new_keys: list[str] = []  # Since whoever checks them for copies last emptied this.
        self._rows: list[bytes] = []
        self._key_lines: list[bytes] = []
        if stored:
            self.revision, self.record = stored
            self.file = self.record.file
            self.file.path = path
        else:
            self._restart()

    def _restart(self, listed: bool = False) -> None:
        self.file = SessionFile(Facts(), {}, path=self.path)
        self.record = Record(Checkpoint(), self.file, self.agent.version, self.engine.table.fingerprint, listed)
        self._forget()
        self.replaces, self._keys = True, {}

    def _forget(self) -> None:
        self._rows, self._key_lines, self.unsaved_bytes = [], [], 0
        self._keys = self._reader = self._copies = self.histories = self.words = None
        self.relink = True
        self.changes += 1

    def adopt(self, stored: tuple[int, Record]) -> None:
        self.revision, self.record = stored
        self.file = self.record.file
        self.file.path = self.path
        self._forget()
        self.replaces = self.unsaved = self.overtaken = False

    def backlog(self) -> int | None:
        """About how many bytes `update` would read, or None if it has nothing to do."""
        record = self.record
        priced = record.prices == self.engine.table.fingerprint
        try:
            stamp = stamp_of(self.path)
        except OSError as error:
            return None if priced and self.file.gone and isinstance(error, FileNotFoundError) else 0
        if stamp != record.checkpoint.stamp or record.version != self.agent.version or self.file.gone:
            offset = record.checkpoint.offset
            return stamp[0] - offset if stamp[0] >= offset and record.version == self.agent.version else stamp[0]
        return None if priced and not self.file.problem else 0

    def update(self) -> Iterator[int]:
        """Read what is new, yielding the size of each block."""
        return self._persevere(lambda: iter(()))

    def _persevere(self, then: Callable[[], Iterator[int]], current: bool = False) -> Iterator[int]:
        for attempts_left in (3, 2, 1, 0):
            try:
                if not current:
                    yield from self._read()
                    if self.record.prices != self.engine.table.fingerprint:
                        yield from self._sum_again()
                yield from then()
            except Outdated:
                current = False
                if attempts_left > 1 and (stored := self.engine.ledger.records([self.path]).get(self.path)):
                    self.adopt(stored)
                elif self.file.gone or self.file.problem:
                    return
                else:
                    self._restart(self.record.listed)
            else:
                return

    def _read(self) -> Iterator[int]:
        before = self.file.gone, self.file.problem
        try:
            with Source(self.path) as source:
                self.file.gone, self.file.problem = False, None
                yield from self._read_from(source)
        except (FileNotFoundError, NotADirectoryError):
            self.file.gone, self.file.problem = True, None
        except OSError as error:
            self.file.problem = error.strerror or str(error)
        if before != (self.file.gone, self.file.problem):
            self.relink = True
            self.changes += 1

    def _read_from(self, source: Source) -> Iterator[int]:
        record = self.record
        current = record.version == self.agent.version
        if current and source.stamp == record.checkpoint.stamp and source.is_intact(record.checkpoint):
            return
        kind = self.agent.reader(self.path)
        if kind.document:
            yield self._read_document(source)
            return
        if not (current and source.continues(record.checkpoint)):
            self._restart(record.listed)
        checkpoint = self.record.checkpoint
        reader = self._resume()
        self.keys()
        checkpoint.inode, checkpoint.stamp = source.stamp[3], None
        for size, lines in source.blocks(checkpoint.offset):
            if lines is None:
                self._skip(checkpoint.lines + 1)
                checkpoint.skip(size)
            else:
                self._take(reader.feed(lines, checkpoint.offset, self.file.facts), lines)
                checkpoint.advance(size, lines)
            self.unsaved = True
            self.unsaved_bytes += size
            yield size
        checkpoint.stamp, self.unsaved = source.stamp, True
        if self.file.facts.source and not self.file.born:
            self.file.born = birth_time(self.path)

    def _read_document(self, source: Source) -> int:
        old, data = self.file, source.whole()
        reader = self.agent.reader(self.path).start(self.path, facts := Facts())
        batch = reader.feed([data], 0, facts)
        if batch.damaged and old.facts != Facts():
            return len(data)  # It is being written; the next look will find it whole.
        relink = self.relink or old.facts != facts or bool(batch.rows)
        self._restart(self.record.listed)
        self.file.facts, self._reader = facts, reader
        self._take(batch, [data])
        self.record.checkpoint.stamp, self.unsaved = source.stamp, True
        if not relink:
            # Status files are rewritten all through a run, mostly to no effect on the tree.
            old.skipped, self.relink = self.file.skipped, False
            self.file = self.record.file = old
        return len(data)

    def _resume(self) -> "Reader[Any]":
        if self._reader is None:
            kind = self.agent.reader(self.path)
            if not self.record.checkpoint.offset:
                self._reader = kind.start(self.path, self.file.facts)
            else:
                state = self.engine.ledger.reader(self.path, self.revision or 0)
                try:
                    self._reader = msgspec.json.decode(state or b"", type=kind)
                except msgspec.DecodeError:
                    raise Outdated from None
        return self._reader

    def _skip(self, line: int) -> None:
        self.file.skipped += 1
        self.file.first_skipped = self.file.first_skipped or line
        self.changes += 1

    def _take(self, batch: "Batch", lines: list[bytes]) -> None:
        self.relink |= batch.relink
        self.changes += 1
        if batch.damaged:
            offset = self.record.checkpoint.offset
            for number, line in enumerate(lines, self.record.checkpoint.lines + 1):
                if offset in batch.damaged:
                    self._skip(number)
                offset += len(line)
        for strand, rows in batch.strands.items():
            if rows:
                self._add(strand, rows)

    def _add(self, strand: str, rows: list[Row]) -> None:
        price = self.engine.price
        if strand not in self.file.sums:
            self.file.sums[strand], self.relink = Sums(), True
        keys = [row.key for row in rows if type(row) is Call and not row.inherited]
        self.new_keys += keys
        self._rows.append(encode_line(strand, rows))
        self._key_lines.append(encode_line(strand, keys))
        exact = self.file.sums[strand].add(rows, self.keys().setdefault(strand, set()), price)
        if self._copies and strand in self._copies:
            copies, sums, own = self._copies[strand]
            if sums is _NOTHING:
                del self._copies[strand]
                self.relink = True
            else:
                rows = _disowned(rows, copies)
                exact &= sums.add(rows, own, price)
        if self.histories is not None:
            self._history(self.histories, strand).add(rows)
        if not exact:
            self.record.prices = ""

    def keys(self, stored: list[tuple[str, list[str]]] | None = None) -> dict[str, set[str]]:
        """The keys of each strand's own calls. `stored` spares a query when they were fetched for many files."""
        if self._keys is None:
            if stored is None:
                found = self.engine.ledger.keys([self.path])
                if found is None:
                    raise Outdated
                stored = found.get(self.path, [])
            self._keys = {}
            for strand, keys in (*stored, *decode_keys(b"".join(self._key_lines))):
                self._keys.setdefault(strand, set()).update(keys)
        return self._keys

    def distrust(self) -> None:
        """Read the file from its start at the next update, if it still exists."""
        self.record.version = 0
        self.relink = True

    @property
    def has_keys(self) -> bool:
        return self._keys is not None

    def _replay(self) -> Iterator[tuple[str, list[Row]]]:
        stored = [] if self.replaces else self.engine.ledger.rows(self.path, self.revision or 0)
        if stored is None:
            raise Outdated
        for chunk in (*stored, *self._rows):
            for line in chunk.splitlines():
                yield from decode_rows(line)

    def _summed(self, copies: dict[str, Set[str]]) -> Iterator[tuple[str, Sums, set[str]] | None]:
        """Sum the given strands from their rows. None is a pause."""
        strands: dict[str, list[Row]] = {strand: [] for strand in copies}
        for strand, rows in self._replay():
            if strand in strands:
                strands[strand] += (row for row in _disowned(rows, copies[strand]) if type(row) is not str)
                yield None
        for strand, rows in strands.items():
            sums, keys, rows = Sums(), set[str](), latest(rows)
            for start in range(0, len(rows), 2000):
                sums.add(rows[start : start + 2000], keys, self.engine.price)
                yield None
            yield strand, sums, keys

    def _sum_again(self) -> Iterator[int]:
        fingerprint, made = self.engine.table.fingerprint, {}
        for summed in self._summed(dict.fromkeys(self.file.sums, frozenset())):
            if summed:
                made[summed[0]] = summed[1]
            yield 0
        self.file.sums, self.record.prices = made, fingerprint
        self._copies = self.histories = None
        self.unsaved = self.relink = True
        self.changes += 1

    def sums(self, strand: str) -> Sums:
        """Without the calls that another file owns."""
        if self._copies and strand in self._copies:
            return self._copies[strand][1]
        return self.file.sums.get(strand, _NOTHING)

    def copies(self, strand: str) -> Set[str]:
        return self._copies[strand][0] if self._copies and strand in self._copies else frozenset()

    def disown(self, strand: str, copies: Set[str]) -> Iterator[int]:
        """Leave these calls to the file that owns them."""

        def without_copies() -> Iterator[int]:
            sums, own = _NOTHING, set[str]()
            if copies and copies != self.keys().get(strand):
                for summed in self._summed({strand: copies}):
                    if summed:
                        _, sums, own = summed
                    yield 0
            self._copies = self._copies or {}
            self._copies[strand], self.histories = (copies, sums, own), None
            if not copies:
                del self._copies[strand]
            self.changes += 1

        return self._persevere(without_copies, current=True)

    def recall(self) -> Iterator[int]:
        """Make `histories`, which is then kept up to date."""

        def from_rows() -> Iterator[int]:
            histories: dict[str, History] = {}
            for strand, rows in self._replay():
                self._history(histories, strand).add(_disowned(rows, self.copies(strand)))
                yield 0
            self.histories = histories
            self.changes += 1

        return self._persevere(from_rows, current=True)

    def calls(self, strand: str) -> list[Call]:
        """Each of the strand's own calls once, as last revised."""
        found: list[Row] = []

        def from_rows() -> Iterator[int]:
            copies = self.copies(strand)
            found[:] = latest(row for name, rows in self._replay() if name == strand for row in _disowned(rows, copies))
            yield 0

        for _ in self._persevere(from_rows, current=True):
            pass
        return [row for row in found if type(row) is Call and not row.inherited]

    def _history(self, histories: "dict[str, History]", strand: str) -> "History":
        from costline.model.history import History

        return histories.get(strand) or histories.setdefault(strand, History(self.engine.price))

    def lines_at(self, offsets: list[int]) -> Iterator[bytes]:
        with Source(self.path) as source:
            document = self.agent.reader(self.path).document
            for offset in offsets:
                yield source.whole() if document else source.line_at(offset)

    def change(self) -> Change:
        record = replace(self.record, file=replace(self.file, path="", gone=False, problem=None))
        reader = None if self._reader is None else msgspec.json.encode(self._reader)
        keys, rows = b"".join(self._key_lines), b"".join(self._rows)
        return Change(self.path, self.agent.name, self.revision, self.replaces, record, reader, keys, rows)

    def saved(self, revision: int | None) -> None:
        self.overtaken = revision is None
        self.unsaved_bytes = 0
        if revision is not None:
            self.revision, self._rows, self._key_lines = revision, [], []
            self.replaces = self.unsaved = False

    def release(self) -> None:
        """Drop what can be fetched from the ledger again."""
        self.new_keys = []
        if not self.unsaved:
            self._keys = self._reader = None


def _disowned(rows: list[Row], copies: Set[str]) -> list[Row]:
    if not copies:
        return rows
    return [replace(row, inherited=True) if type(row) is Call and row.key in copies else row for row in rows]

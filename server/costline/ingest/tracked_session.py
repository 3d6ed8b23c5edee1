"""One file, kept in step with the disk and with the ledger. Its generators yield the bytes that each step read."""

from collections.abc import Callable, Iterator, Set
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from costline.agents.agent import Agent
from costline.ingest.row_store import Outdated, RowStore
from costline.ingest.streams import NOTHING, Histories, Remainder, disowned, latest_rows, summed
from costline.ledger.store import Change, Record, Stored
from costline.model.facts import Facts, SessionFile
from costline.model.rows import Call, Row
from costline.model.sums import Sums
from costline.runtime.services import Services
from costline.sources.folders import birth_time
from costline.sources.lines import Checkpoint, Source, stamp_of

if TYPE_CHECKING:
    from costline.agents.reader import Batch, Reader


class TrackedSession:
    # A report makes thousands of these and changes few, so the defaults live on the class.
    unsaved = False
    overtaken = False  # Another process saved first.
    relink = False  # Something changed that can change a tree.
    changes = 0
    histories: Histories | None = None
    words: dict[int, str | None] | None = None  # By offset.
    _reader: "Reader[Any] | None" = None
    _remainders: dict[str, Remainder] | None = None

    def __init__(self, services: Services, agent: Agent, path: str, stored: Stored | None) -> None:
        self.services, self.agent, self.path = services, agent, path
        self.new_keys: list[str] = []  # Since whoever checks them for copies last emptied this.
        if stored:
            self._begin(*stored, replaces=False)
        else:
            self._begin(None, self._blank(listed=False), replaces=True)
            self.relink = True

    def _blank(self, listed: bool) -> Record:
        return Record(
            Checkpoint(), SessionFile(Facts(), {}), self.agent.version, self.services.table.fingerprint, listed
        )

    def _begin(self, revision: int | None, record: Record, replaces: bool) -> None:
        self.record, self.file = record, record.file
        self.file.path = self.path
        self.journal = RowStore(self.services.shelves[self.agent.name], self.path, revision, replaces)

    def _changed_throughout(self) -> None:
        self._remainders = self.histories = None
        self.relink = True
        self.changes += 1

    def _restart(self) -> None:
        self._begin(self.journal.revision, self._blank(self.record.listed), replaces=True)
        self._reader = self.words = None
        self._changed_throughout()

    def stored(self) -> Stored | None:
        """What the ledger has now."""
        return self.journal.shelf.records([self.path]).get(self.path)

    def adopt(self, stored: Stored) -> None:
        """Go on from the ledger's record, dropping whatever is not saved."""
        self._begin(*stored, replaces=False)
        self._reader = self.words = None
        self.unsaved = self.overtaken = False
        self._changed_throughout()

    def include_in_reports(self) -> None:
        if not self.record.listed:
            self.record.listed = self.unsaved = True

    def backlog(self) -> int | None:
        """About how many bytes `update` would read, or None if it has nothing to do."""
        record = self.record
        priced = record.prices == self.services.table.fingerprint
        try:
            stamp = stamp_of(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None if priced and self.file.gone else 0
        except OSError:
            return 0
        if stamp != record.checkpoint.stamp or record.version != self.agent.version or self.file.gone:
            offset = record.checkpoint.offset
            return stamp[0] - offset if stamp[0] >= offset and record.version == self.agent.version else stamp[0]
        return None if priced and not self.file.problem else 0

    def _note_state(self, gone: bool, problem: str | None) -> None:
        if gone != self.file.gone or problem != self.file.problem:
            self.file.gone, self.file.problem, self.relink = gone, problem, True
            self.changes += 1

    def update(self) -> Iterator[int]:
        return self._persevere(self._catch_up)

    def _persevere(self, job: Callable[[], Iterator[int]]) -> Iterator[int]:
        """If the ledger has moved on, follow it; if it keeps moving or cannot be read, read the file instead."""
        for attempt in range(4):
            try:
                if attempt:
                    yield from self._catch_up()
                yield from job()
            except Outdated:
                if attempt < 2 and (stored := self.stored()):
                    self.adopt(stored)
                elif self.file.gone or self.file.problem:
                    return
                else:
                    self._restart()
            else:
                return

    def _catch_up(self) -> Iterator[int]:
        try:
            with Source(self.path) as source:
                yield from self._read(source)
            self._note_state(gone=False, problem=None)
        except (FileNotFoundError, NotADirectoryError):
            self._note_state(gone=True, problem=None)
        except OSError as error:
            self._note_state(gone=False, problem=error.strerror or str(error))
        if self.record.prices != (fingerprint := self.services.table.fingerprint):
            streams = yield from latest_rows(self.journal, dict.fromkeys(self.file.sums, frozenset()))
            sums = {}
            for stream, rows in streams.items():
                sums[stream] = yield from summed(rows, set(), self.services.table.price)
            self.file.sums, self.record.prices, self.unsaved = sums, fingerprint, True
            self._changed_throughout()

    def _read(self, source: Source) -> Iterator[int]:
        record = self.record
        current = record.version == self.agent.version
        if current and source.stamp == record.checkpoint.stamp and source.is_intact(record.checkpoint):
            return
        kind = self.agent.reader(self.path)
        if kind.document:
            yield self._read_document(source, kind)
            return
        if not (current and source.continues(record.checkpoint)):
            self._restart()
        checkpoint, reader = self.record.checkpoint, self._resume(kind)
        self.journal.keys()  # Fetched now, since nothing may fail once the reader has moved on.
        checkpoint.inode, checkpoint.stamp = source.stamp[3], None
        for size, lines in source.blocks(checkpoint.offset):
            if lines is None:
                self._skip(checkpoint.lines + 1)
                checkpoint.skip(size)
            else:
                self._take(reader.feed(lines, checkpoint.offset, self.file.facts), lines)
                checkpoint.advance(size, lines)
            self.unsaved = True
            yield size
        checkpoint.stamp, self.unsaved = source.stamp, True
        if self.file.facts.source and not self.file.born:
            self.file.born = birth_time(self.path)

    def _read_document(self, source: Source, kind: "type[Reader[Any]]") -> int:
        old, data, facts = self.file, source.whole(), Facts()
        batch = kind.start(self.path, facts).feed([data], 0, facts)
        if (batch.damaged or not data) and old.facts != Facts():
            return len(data)  # It is being written; the next look will find it whole.
        # A status file is rewritten all through a run, mostly to no effect on the tree.
        if old.facts != facts or batch.rows or old.skipped != len(batch.damaged):
            self._restart()
            self.file.facts = facts
            self._take(batch, [data])
        self.record.checkpoint.stamp, self.record.version = source.stamp, self.agent.version
        self.words, self.unsaved = None, True
        return len(data)

    def _resume(self, kind: "type[Reader[Any]]") -> "Reader[Any]":
        if self._reader is None and not self.record.checkpoint.offset:
            self._reader = kind.start(self.path, self.file.facts)
        elif self._reader is None:
            try:
                self._reader = msgspec.json.decode(self.journal.reader_state(), type=kind)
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
            self.relink |= self.file.facts.id is None
        for stream, rows in batch.streams.items():
            if rows:
                self._add(stream, rows)

    def _add(self, stream: str, rows: list[Row]) -> None:
        price = self.services.table.price
        if stream not in self.file.sums:
            self.file.sums[stream], self.relink = Sums(), True
        exact = self.file.sums[stream].add(rows, self.journal.keys().setdefault(stream, set()), price)
        self.new_keys += self.journal.append(stream, rows)
        if self._remainders and (rest := self._remainders.get(stream)):
            if rest.sums is NOTHING:
                self._changed_throughout()  # A mere copy has begun a life of its own.
            else:
                rows = disowned(rows, rest.copies)
                exact &= rest.sums.add(rows, rest.keys, price)
        if self.histories is not None:
            self.histories.add(stream, rows, price)
        if not exact:
            self.record.prices = ""

    def sums(self, stream: str) -> Sums:
        """Without the calls that another file owns."""
        if self._remainders and stream in self._remainders:
            return self._remainders[stream].sums
        return self.file.sums.get(stream, NOTHING)

    def copies(self, stream: str) -> Set[str]:
        return self._remainders[stream].copies if self._remainders and stream in self._remainders else frozenset()

    def exclude_calls(self, stream: str, copies: Set[str]) -> Iterator[int]:
        """Leave these calls to the file that owns them."""

        def job() -> Iterator[int]:
            rest = Remainder(copies)
            if copies and copies != self.journal.keys().get(stream):
                rows = yield from latest_rows(self.journal, {stream: copies})
                rest.sums = yield from summed(rows[stream], rest.keys, self.services.table.price)
            self._remainders, self.histories = self._remainders or {}, None
            self._remainders[stream] = rest
            if not copies:
                del self._remainders[stream]
            self.changes += 1

        return self._persevere(job)

    def recall(self) -> Iterator[int]:
        """Make `histories`, which is then kept up to date."""

        def job() -> Iterator[int]:
            histories = Histories()
            for stream, rows in self.journal.replay():
                histories.add(stream, disowned(rows, self.copies(stream)), self.services.table.price)
                yield 0
            self.histories = histories
            self.changes += 1

        return self._persevere(job)

    def calls(self) -> dict[str, list[Call]]:
        """Each stream's own calls once, as last revised."""
        found: dict[str, list[Row]] = {}
        copies = {stream: self.copies(stream) for stream in self.file.sums}

        def job() -> Iterator[int]:
            found.update((yield from latest_rows(self.journal, copies)))

        for _ in self._persevere(job):
            pass
        return {name: [row for row in rows if type(row) is Call and not row.inherited] for name, rows in found.items()}

    def distrust(self) -> None:
        """Read the file from its start at the next update, if it still exists."""
        self.record.version, self.relink = 0, True

    def change(self) -> Change:
        record = replace(self.record, file=replace(self.file, path="", gone=False, problem=None))
        reader = None if self._reader is None else msgspec.json.encode(self._reader)
        journal = self.journal
        return Change(
            journal.shelf.name(self.path), journal.revision, journal.replaces, record, reader, *journal.unsaved()
        )

    def saved(self, revision: int | None) -> None:
        self.overtaken = self.unsaved = revision is None
        if revision is not None:
            self.journal.saved(revision)

    def release(self) -> None:
        """Drop what can be fetched from the ledger again."""
        self.new_keys = []
        if not self.unsaved:
            self._reader = None
            self.journal.drop_keys()

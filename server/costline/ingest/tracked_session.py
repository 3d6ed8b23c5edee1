"""One source, kept in step with its storage and with the ledger."""

from collections.abc import Callable, Iterable, Iterator, Set
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from costline.agents.agent import Agent
from costline.ingest import accumulate, git_facts
from costline.ingest.changes import ChangeLog
from costline.ingest.derived import NO_SUMS, ROWS_PER_STEP, DerivedFigures, summed
from costline.ingest.records_to_rows import read_block
from costline.ingest.row_store import Outdated, RowStore, Streams
from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.records import Change, Listing, Record, Stored, StoredKeys
from costline.ledger.schema import random_number
from costline.model.facts import Facts, SessionFile
from costline.model.rows import Call, Row
from costline.model.sums import Sums, own_calls
from costline.runtime.services import Services
from costline.sources.source import Block, Checkpoint, Restart

if TYPE_CHECKING:
    from costline.agents.reader import Reader
    from costline.model.history import History

_ATTEMPTS_WITH_THE_LEDGER = 2


class TrackedSession:
    """It guarantees that a call it has seen stays in its rows, whatever then happens to the source or the ledger.

    Its generators yield the number of bytes that each step read, and leave it consistent at every step. It tells
    its `ChangeLog` of every change; nothing else about it is set from outside.
    """

    # A report makes thousands of these and changes few, so the defaults live on the class.
    _is_unsaved = False
    _is_overtaken = False  # Another process saved first.
    _rewrites = 0
    _reader: "Reader[Any] | None" = None
    _derived: DerivedFigures | None = None
    _unplaced_rows: tuple[Streams, ...] = ()  # Seen here, and perhaps not in the record that was then taken over.
    _displaced: "tuple[TrackedSession, ...]" = ()

    def __init__(
        self, services: Services, agent: Agent, ledger: AgentLedger, path: str, stored: Stored | None, log: ChangeLog
    ) -> None:
        self.services, self.agent, self.ledger, self.path = services, agent, ledger, path
        self.source = agent.source(path)
        self._log = log
        self._begin(stored)
        log.links_changed(path)

    def _begin(self, stored: Stored | None) -> None:
        if stored:
            self._record = stored.record
        else:
            file = SessionFile(Facts(), {})
            self._record = Record(Checkpoint(), file, self.agent.version, self.services.table.fingerprint)
        self.file = self._record.file
        self.file.path = self.path
        self._rows = RowStore(self.ledger, self.path, stored.revision if stored else None, replaces_rows=not stored)

    # What others may ask.

    @property
    def revision(self) -> int | None:
        """None while the ledger does not hold it."""
        return self._rows.revision

    @property
    def is_unsaved(self) -> bool:
        return self._is_unsaved

    @property
    def is_overtaken(self) -> bool:
        return self._is_overtaken

    @property
    def listing(self) -> Listing:
        return self._record.listing

    @property
    def has_records(self) -> bool:
        return bool(self._record.checkpoint.offset)

    @property
    def rewrites(self) -> int:
        """It rises whenever a position may have come to mean another record."""
        return self._rewrites

    @property
    def lost_at(self) -> int:
        """When damage to the ledger took calls that are still missing, or 0."""
        return self._record.loss.time if self._record.loss and self.file.lost_calls else 0

    @property
    def displaced(self) -> "tuple[TrackedSession, ...]":
        """Other sessions that this source held before. They are saved with it."""
        return self._displaced

    @property
    def histories(self) -> "dict[str, History] | None":
        return self._derived.histories if self._derived else None

    def sums(self, stream: str) -> Sums:
        """Without the calls that another source is charged for."""
        without_copies = self._derived.sums(stream) if self._derived else None
        return without_copies or self.file.sums.get(stream, NO_SUMS)

    def copies(self, stream: str) -> Set[str]:
        return self._derived.copies(stream) if self._derived else frozenset()

    def backlog(self) -> int | None:
        """About how many bytes `update` would read, or None if it has nothing to do."""
        record, file = self._record, self.file
        is_settled = record.prices == self.services.table.fingerprint and not (file.problem or self._unplaced_rows)
        try:
            stamp = self.source.stamp()
        except OSError:
            return 0
        if stamp is None:
            return None if is_settled and file.gone else 0
        if record.reader_version != self.agent.version:
            return stamp.size
        if stamp != record.checkpoint.stamp or file.gone:
            unread = stamp.size - record.checkpoint.offset
            return unread if unread >= 0 else stamp.size
        return None if is_settled else 0

    # What others may have it do.

    def list_in_reports(self, listing: Listing) -> None:
        if listing not in ("none", self._record.listing):
            self._record.listing, self._is_unsaved = listing, True

    def update(self) -> Iterator[int]:
        return self._despite_rivals(self._catch_up)

    def update_without_reading(self) -> Iterator[int]:
        """Bring its prices up to date and notice if it is gone, but leave its new records unread."""
        return self._despite_rivals(lambda: self._catch_up(reads=False))

    def exclude_calls(self, stream: str, copies: Set[str]) -> Iterator[int]:
        """Leave these calls to the source that is charged for them."""
        yield from self._despite_rivals(lambda: self._figures().exclude_calls(self._rows, stream, copies))
        self._log.figures_changed(self.path)

    def load_histories(self) -> Iterator[int]:
        """Make `histories`, which is then kept up to date."""
        yield from self._despite_rivals(lambda: self._figures().load_histories(self._rows))
        self._log.figures_changed(self.path)

    @property
    def has_keys(self) -> bool:
        return self._rows.has_keys

    def load_keys(self, stored: StoredKeys) -> None:
        """For keys that were fetched for many sources in one query."""
        self._rows.load_keys(stored)

    def keys(self, stream: str) -> Set[str]:
        for _ in self._despite_rivals(self._fetch_keys):
            pass
        return self._rows.keys().get(stream, set()) if self.has_keys else set()

    def calls(self) -> dict[str, list[Call]]:
        """Each stream's calls once, as last revised, without those that another source is charged for."""
        found: dict[str, list[Call]] = {}
        copies = {stream: self.copies(stream) for stream in self.file.sums}

        def collect() -> Iterator[int]:
            for stream, rows in (yield from self._rows.all_rows()).items():
                found[stream] = [call for call in own_calls(rows) if call.key not in copies.get(stream, ())]

        for _ in self._despite_rivals(collect):
            pass
        return found

    def release(self) -> None:
        """Drop what can be fetched from the ledger again."""
        if not self._is_unsaved:
            self._reader = None
            self._rows.drop_keys()

    # Saving.

    def unsaved_change(self) -> Change:
        is_summed = bool(self._record.prices or self.file.sums)
        return Change(
            name=self.ledger.name(self.path),
            base=self._rows.revision,
            revision=random_number(),
            record=self._record,
            calls=sum(sums.total.calls for sums in self.file.sums.values()) if is_summed else None,
            reader=None if self._reader is None else msgspec.json.encode(self._reader),
            chunks=self._rows.unsaved_chunks(),
            replaces_rows=self._rows.replaces_rows,
        )

    def note_saved(self, revision: int) -> None:
        self._is_unsaved = self._is_overtaken = False
        self._rows.saved(revision)

    def note_overtaken(self) -> None:
        self._is_overtaken = True

    def twin(self) -> "TrackedSession":
        """The same source as the ledger has it now. Updating the twin adds whatever only this one has seen."""
        twin = TrackedSession(self.services, self.agent, self.ledger, self.path, self._stored(), ChangeLog())
        twin._take_unsaved_from(self._record, self._rows)
        return twin

    def agree_with(self, twin: "TrackedSession") -> None:
        """Once the twin is saved. If both have read the same, what is in memory here stays."""
        if twin.revision is None or twin.is_unsaved:
            return
        ours, theirs = self._record.checkpoint, twin._record.checkpoint
        if _progress(self._record) == _progress(twin._record):
            self.note_saved(twin.revision)
        elif theirs.offset <= ours.offset or twin.file.gone:
            self._rows = RowStore(self.ledger, self.path, None, replaces_rows=True)  # The twin has saved them.
            self.adopt(Stored(twin.revision, twin._record))
        # Otherwise the source has grown meanwhile. The next update reads that, and the next save tries again.

    def adopt(self, stored: Stored | None) -> None:
        """Go on from the ledger's record. The next update adds to it whatever only this process has seen."""
        record, rows = self._record, self._rows
        self._begin(stored)
        self._reader = None
        self._is_unsaved = self._is_overtaken = False
        self._take_unsaved_from(record, rows)
        self._changed_throughout()
        self._rewrites += 1
        if record.file.facts.id and self.file.facts.id not in (None, record.file.facts.id):
            displaced = self._track_displaced(record.file.facts.id)
            self._displaced += (displaced,) if displaced.revision is not None else ()

    def _take_unsaved_from(self, record: Record, rows: RowStore) -> None:
        self.list_in_reports(record.listing)
        if self.file.facts.id not in (None, record.file.facts.id):
            return  # Another session has taken this place, and whoever saw that has dealt with the old one.
        if unsaved := rows.unsaved_rows():
            self._unplaced_rows += (unsaved,)
            if self.file.facts.id is None:
                self.file.facts = replace(record.file.facts, title=None)

    def _stored(self) -> Stored | None:
        return self.ledger.records([self.path]).get(self.path)

    def _despite_rivals(self, job: Callable[[], Iterator[int]]) -> Iterator[int]:
        """If the ledger has moved on, follow it. If it keeps moving or cannot be read, do without it for now."""
        for attempt in range(_ATTEMPTS_WITH_THE_LEDGER + 2):
            try:
                if attempt and job != self._catch_up:
                    yield from self._catch_up()
                yield from job()
                return
            except Outdated:
                failures = self.ledger.database.failed_reads
                stored = self._stored() if attempt < _ATTEMPTS_WITH_THE_LEDGER else None
                if self.ledger.database.failed_reads > failures and (self.file.gone or self.file.problem):
                    return  # The sums that it has are all there is.
                self.adopt(stored)

    # Reading.

    def _catch_up(self, reads: bool = True) -> Iterator[int]:
        try:
            if reads:
                yield from self._read_source()
            self._note_state(gone=False if reads else self.source.stamp() is None, problem=None)
        except (FileNotFoundError, NotADirectoryError):
            self._note_state(gone=True, problem=None)
        except OSError as error:
            self._note_state(gone=False, problem=error.strerror or str(error))
        if self._unplaced_rows or self._record.prices != self.services.table.fingerprint:
            yield from self._sum_again()

    def _note_state(self, gone: bool, problem: str | None) -> None:
        if gone != self.file.gone or problem != self.file.problem:
            self.file.gone, self.file.problem = gone, problem
            self._log.links_changed(self.path)

    def _read_source(self) -> Iterator[int]:
        record, checkpoint = self._record, self._record.checkpoint
        if record.reader_version != self.agent.version:
            same_records = bool(checkpoint.offset) and self.source.still_holds(checkpoint)
            yield from self._read_again(self.source.read(Checkpoint()), same_records)
        elif not checkpoint.offset and (self.file.sums or self.file.facts.id or record.has_kept_rows):
            if checkpoint.stamp is None or checkpoint.stamp != self.source.stamp():
                yield from self._read_again(self.source.read(Checkpoint()), same_records=False)
        else:
            yield from self._read_on(self.source.read(checkpoint))
        if self.file.facts.source and not self.file.born:
            self.file.born = self.source.created()

    def _read_on(self, blocks: Iterator[Block | Restart]) -> Iterator[int]:
        modified = None
        for block in blocks:
            if isinstance(block, Restart):
                yield from self._read_again(blocks, same_records=False)
                return
            if block.records or block.oversized:
                if modified is None:
                    # Whatever can fail is done now, before the reader has moved on.
                    stamp = self.source.stamp()
                    modified = stamp.modified if stamp else 0
                    if not self._record.prices:
                        yield from self._sum_again()
                    self._rows.keys()
                    self._reader = self._reader or self._resume_reader()
                if self._reader is None:
                    yield from self._read_again(self.source.read(Checkpoint()), same_records=False)
                    return
                self._append(self._reader, block, modified)
            self._record.checkpoint, self._is_unsaved = block.checkpoint, True
            yield block.size

    def _resume_reader(self) -> "Reader[Any] | None":
        """None if its state has been lost."""
        kind = self.agent.reader(self.path)
        if not self._record.checkpoint.offset:
            return kind.start(self.path, self.file.facts)
        try:
            reader: Reader[Any] = msgspec.json.decode(self._rows.reader_state(), type=kind)
        except msgspec.DecodeError:
            return None
        return reader

    def _append(self, reader: "Reader[Any]", block: Block, source_modified: int) -> None:
        file, skipped, cwd = self.file, self.file.skipped, self.file.facts.cwd
        batch = read_block(reader, block, file, self._record.checkpoint.records)
        self._log.figures_changed(self.path)
        # A damaged file that names no session is in no tree, and must be found a place as a stray.
        if batch.relink or (file.skipped > skipped and file.facts.id is None):
            self._log.links_changed(self.path)
        if file.facts.cwd != cwd or file.repository is None:
            self._note_repository()
        git_facts.note_branches(batch.streams, file.facts, source_modified)
        for stream, rows in batch.streams.items():
            if rows:
                self._add_rows(stream, rows)

    def _note_repository(self) -> None:
        if self.file.facts.cwd:
            self.file.repository = git_facts.repository_of(self.file.facts.cwd) or self.file.repository

    def _add_rows(self, stream: str, rows: list[Row]) -> None:
        if stream not in self.file.sums:
            self.file.sums[stream] = Sums()
            self._log.links_changed(self.path)
        known_keys = self._rows.keys().setdefault(stream, set())
        new_keys = self._rows.append(stream, rows)
        # A call that was kept can come back under another key, as when a file is still being written anew.
        brings_back = self._record.has_kept_rows and self.agent.same_calls(set(new_keys) - known_keys, known_keys)
        if not self.file.sums[stream].add(rows, known_keys, self.services.table.price) or brings_back:
            self._record.prices = ""
        self._log.calls_added(self.path, new_keys)
        if self._derived and not self._derived.add(stream, rows):
            self._changed_throughout()

    def _read_again(self, blocks: Iterable[Block | Restart], same_records: bool) -> Iterator[int]:
        """Nothing here changes until all is read, so a job that is dropped half-way loses nothing."""
        from costline.ingest import rewrite

        old_file = self.file
        content = yield from rewrite.read_again(self.agent, self.path, self.source, blocks, old_file.facts)
        old_rows = yield from self._rows.all_rows()
        content, kept, displaced_rows = rewrite.rewrite(self.agent, old_file, old_rows, content, same_records)
        stamp = content.checkpoint.stamp
        git_facts.note_branches(content.streams, content.file.facts, stamp.modified if stamp else 0)
        streams = accumulate.joined(kept, content.streams)
        # A status file is written anew all through a run, mostly to no effect on the tree.
        is_unchanged = (
            streams == old_rows and content.file.facts == old_file.facts and content.file.skipped == old_file.skipped
        )
        displaced = None
        if displaced_rows and old_file.facts.id:
            displaced = self._track_displaced(old_file.facts.id)
            yield from displaced._receive(self._record, displaced_rows)
        if not is_unchanged:
            yield from self._replace_rows(streams, content.file)
            self._record.has_kept_rows = bool(kept)
        self._displaced += (displaced,) if displaced else ()
        self._record.checkpoint, self._record.reader_version = content.checkpoint, self.agent.version
        self._reader, self._is_unsaved = content.reader if content.checkpoint.offset else None, True
        self._rewrites += 1
        self._log.figures_changed(self.path)

    def _track_displaced(self, session_id: str) -> "TrackedSession":
        from costline.ingest.rewrite import displaced_name

        path = displaced_name(self.path, session_id)
        stored = self.ledger.records([path]).get(path)
        displaced = TrackedSession(self.services, self.agent, self.ledger, path, stored, self._log)
        displaced.file.gone = True
        return displaced

    def _receive(self, old_record: Record, rows: Streams) -> Iterator[int]:
        """For a displaced session: take what was known of it under its old name."""
        self.list_in_reports(old_record.listing)
        self.file.facts, self.file.repository = replace(old_record.file.facts, title=None), old_record.file.repository
        self._unplaced_rows += (rows,)
        yield from self.update()

    def _sum_again(self) -> Iterator[int]:
        streams = yield from self._rows.all_rows()
        if self._unplaced_rows or self._record.has_kept_rows:
            kept, current = accumulate.split_kept(streams)
            kept = accumulate.rows_to_keep(kept, current, self.agent.same_calls)
            for unplaced in self._unplaced_rows:
                held = accumulate.joined(kept, current)
                for stream, rows in accumulate.rows_to_keep(unplaced, held, self.agent.same_calls).items():
                    kept.setdefault(stream, []).extend(rows)
            merged = accumulate.joined(kept, current)
            if merged != streams:
                yield from self._replace_rows(merged, self.file)
                self._record.has_kept_rows, self._unplaced_rows = bool(kept), ()
                return
            self._unplaced_rows = ()
            if self._record.prices == self.services.table.fingerprint:
                return
        sums = {}
        for stream, rows in streams.items():
            sums[stream] = yield from summed(rows, set(), self.services.table.price)
        self._use_sums(sums, streams)

    def _replace_rows(self, streams: Streams, file: SessionFile) -> Iterator[int]:
        store, sums = RowStore(self.ledger, self.path, self._rows.revision, replaces_rows=True), {}
        for stream, rows in streams.items():
            for start in range(0, len(rows), ROWS_PER_STEP):
                store.append(stream, rows[start : start + ROWS_PER_STEP])
                yield 0
            sums[stream] = yield from summed(rows, store.keys().setdefault(stream, set()), self.services.table.price)
        self._rows = store
        self._record.file = self.file = file
        file.path = self.path
        self._use_sums(sums, streams)

    def _use_sums(self, sums: dict[str, Sums], streams: Streams) -> None:
        self.file.sums, self._record.prices, self._is_unsaved = sums, self.services.table.fingerprint, True
        if loss := self._record.loss:
            calls = (call for rows in streams.values() for call in own_calls(rows))
            self.file.lost_calls = max(loss.calls_before - sum(c.count for c in calls if c.time <= loss.time), 0)
            self._record.loss = loss if self.file.lost_calls else None
        if self.file.repository is None:
            self._note_repository()
        self._changed_throughout()

    def _fetch_keys(self) -> Iterator[int]:
        self._rows.keys()
        yield 0

    def _figures(self) -> DerivedFigures:
        self._derived = self._derived or DerivedFigures(self.services.table.price)
        return self._derived

    def _changed_throughout(self) -> None:
        self._derived = None
        self._log.links_changed(self.path)


def _progress(record: Record) -> object:
    """It is equal for two records that have read the same and hold the same calls."""
    checkpoint = record.checkpoint
    totals = {stream: sums.total for stream, sums in record.file.sums.items()}
    return checkpoint.stamp, checkpoint.offset, totals, record.has_kept_rows, record.file.lost_calls

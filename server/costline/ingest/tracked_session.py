"""One source, kept in step with its storage and with the ledger."""

from collections.abc import Callable, Iterator, Set
from typing import TYPE_CHECKING
from zlib import crc32

from costline.agents.agent import Agent
from costline.ingest.changes import ChangeLog
from costline.ingest.derived import NO_COPIES, NO_SUMS, Copies
from costline.ingest.row_store import Outdated, Streams
from costline.ingest.session_rows import SessionRows
from costline.ingest.source_reading import SourceReading
from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.records import Change, Listing, Stored, StoredKeys
from costline.model.facts import SessionFile
from costline.model.rows import Call
from costline.model.sums import Sums, own_calls
from costline.runtime.services import Services
from costline.sources.source import Stamp

if TYPE_CHECKING:
    from costline.model.history import History

_ATTEMPTS_WITH_THE_LEDGER = 2


def displaced_name(path: str, session_id: str) -> str:
    """What a session is called in the ledger once another has taken its place. No such file exists."""
    return f"{path}#displaced-{crc32(session_id.encode()):08x}"


class TrackedSession:
    """It guarantees that a call it has seen stays in its rows, whatever then happens to the source or the ledger.

    Its generators yield the number of bytes that each step read, and leave it consistent at every step. It tells
    its `ChangeLog` of every change; nothing else about it is set from outside.
    """

    # A report makes thousands of these and changes few, so the defaults live on the class.
    _is_overtaken = False  # Another process saved first.
    _adoptions = 0
    _reading: SourceReading | None = None
    _displaced: "tuple[TrackedSession, ...]" = ()

    def __init__(
        self,
        services: Services,
        agent: Agent,
        ledger: AgentLedger,
        path: str,
        stored: Stored | None,
        log: ChangeLog,
        needs_detail: bool = False,
    ) -> None:
        """With `needs_detail`, an update never makes an outline, and fills in one that the ledger has."""
        self.services, self.agent, self.ledger, self.path = services, agent, ledger, path
        self.needs_detail = needs_detail
        self.source = agent.source(path)
        self._log = log
        self._rows = SessionRows(services, agent, ledger, path, stored, log)

    @property
    def file(self) -> SessionFile:
        return self._rows.record.file

    @property
    def revision(self) -> int | None:
        """None while the ledger does not hold it."""
        return self._rows.store.revision

    @property
    def is_unsaved(self) -> bool:
        return self._rows.is_unsaved

    @property
    def is_overtaken(self) -> bool:
        return self._is_overtaken

    @property
    def listing(self) -> Listing:
        return self._rows.record.listing

    @property
    def is_outline(self) -> bool:
        return self._rows.record.is_outline

    @property
    def has_records(self) -> bool:
        return bool(self._rows.record.checkpoint.offset)

    @property
    def stamp_when_read(self) -> Stamp | None:
        """None unless this release's reader has read it to its end."""
        record = self._rows.record
        return record.checkpoint.stamp if record.reader_version == self.agent.version else None

    @property
    def has_keys(self) -> bool:
        return self._rows.store.has_keys

    @property
    def content_version(self) -> object:
        """It differs whenever a position may have come to mean another record."""
        return self._adoptions, self._reading.rewrites if self._reading else 0

    @property
    def lost_at(self) -> int:
        """When damage to the ledger took calls that are still missing, or 0."""
        loss = self._rows.record.loss
        return loss.time if loss and self.file.lost_calls else 0

    @property
    def displaced(self) -> "tuple[TrackedSession, ...]":
        """Other sessions that this source held before. They are saved with it."""
        return self._displaced

    @property
    def histories(self) -> "dict[str, History] | None":
        return self._rows.derived.histories if self._rows.derived else None

    def sums(self, stream: str) -> Sums:
        """Without the calls that another source is charged for."""
        rows = self._rows
        return (rows.derived and rows.derived.sums(stream)) or rows.record.file.sums.get(stream, NO_SUMS)

    def copies(self, stream: str) -> Copies:
        return self._rows.derived.copies(stream) if self._rows.derived else NO_COPIES

    def backlog(self) -> int | None:
        """About how many bytes `update` would read, or None if it has nothing to do."""
        record = self._rows.record
        is_settled = not (record.file.problem or self._rows.must_sum_again)
        try:
            stamp = self.source.stamp()
        except OSError:
            return 0
        if stamp is None:
            return None if is_settled and record.file.gone else 0
        if record.reader_version != self.agent.version or self._rows.must_fill_in(self.needs_detail, lambda: stamp):
            return stamp.size
        if stamp != record.checkpoint.stamp or record.file.gone:
            unread = stamp.size - record.checkpoint.offset
            return unread if unread >= 0 else stamp.size
        return None if is_settled else 0

    def was_finished_since(self, revision: int | None) -> bool:
        """Whether another process has since read it to its end, and left nothing for this one to do."""
        rows = self._rows
        is_enough = not (rows.must_sum_again or (rows.record.is_outline and self.needs_detail))
        return is_enough and self.revision != revision and self.stamp_when_read is not None

    def list_in_reports(self, listing: Listing) -> None:
        self._rows.list_in_reports(listing)

    # Reading.

    def update(self, in_bulk: bool = False) -> Iterator[int]:
        """`in_bulk` says that there is much to read, so that a new source is worth reading in outline."""
        return self._despite_rivals(lambda: self._catch_up(in_outline=in_bulk and not self.needs_detail))

    def update_without_reading(self) -> Iterator[int]:
        """Bring its prices up to date and notice if it is gone, but leave its new records unread."""
        return self._despite_rivals(lambda: self._catch_up(reads=False))

    def _catch_up(self, reads: bool = True, in_outline: bool = False) -> Iterator[int]:
        try:
            if reads:
                self._reading = self._reading or SourceReading(
                    self.agent, self.path, self.source, self._rows, self._log
                )
                yield from self._reading.read(self._displace, needs_detail=self.needs_detail, in_outline=in_outline)
            self._rows.note_presence(gone=not reads and self.source.stamp() is None, problem=None)
        except (FileNotFoundError, NotADirectoryError):
            self._rows.note_presence(gone=True, problem=None)
        except OSError as error:
            self._rows.note_presence(gone=False, problem=error.strerror or str(error))
        if self._rows.must_sum_again:
            yield from self._rows.sum_again()

    def _displace(self, rows: Streams) -> Iterator[int]:
        displaced = self._track_displaced(self.file.facts.id or "")
        displaced.list_in_reports(self.listing)
        displaced._rows.keep_calls_of(rows, self.file)
        yield from displaced.update()
        self._displaced += (displaced,)

    def _track_displaced(self, session_id: str) -> "TrackedSession":
        path = displaced_name(self.path, session_id)
        displaced = TrackedSession(self.services, self.agent, self.ledger, path, self._stored(path), self._log)
        displaced._rows.note_presence(gone=True, problem=None)
        return displaced

    def forget_stream(self, stream: str) -> Iterator[int]:
        """Only for calls that the user has asked to forget."""
        return self._despite_rivals(lambda: self._rows.drop_stream(stream))

    # What is made from its rows.

    def exclude_calls(self, stream: str, copies: Copies) -> Iterator[int]:
        """Leave these calls to the source that is charged for them."""
        yield from self._despite_rivals(
            lambda: self._rows.derived_figures().exclude_calls(self._rows.store, stream, copies)
        )
        self._log.figures_changed(self.path)

    def load_histories(self) -> Iterator[int]:
        """Make `histories`, which is then kept up to date."""
        yield from self._despite_rivals(lambda: self._rows.derived_figures().load_histories(self._rows.store))
        self._log.figures_changed(self.path)

    def drop_histories(self) -> None:
        if self._rows.derived:
            self._rows.derived.histories = None

    def load_keys(self, stored: StoredKeys) -> None:
        """For keys that were fetched for many sources in one query."""
        self._rows.store.load_keys(stored)

    def keys(self, stream: str) -> Set[str]:
        def fetch() -> Iterator[int]:
            self._rows.store.keys()
            yield 0

        for _ in () if self.has_keys else self._despite_rivals(fetch):
            pass
        return self._rows.store.keys().get(stream, set()) if self.has_keys else set()

    def calls(self) -> dict[str, list[Call]]:
        """Each stream's calls once, as last revised, without those that another source is charged for."""
        copies = {stream: self.copies(stream) for stream in self.file.sums}
        found = self.calls_with_copies()
        return {stream: copies.get(stream, NO_COPIES).own_among(calls) for stream, calls in found.items()}

    def calls_with_copies(self) -> dict[str, list[Call]]:
        found: dict[str, list[Call]] = {}

        def collect() -> Iterator[int]:
            for stream, rows in (yield from self._rows.store.all_rows()).items():
                found[stream] = own_calls(rows)

        for _ in self._despite_rivals(collect):
            pass
        return found

    def release(self) -> None:
        """Drop what can be fetched from the ledger again."""
        if not self.is_unsaved:
            self._rows.store.drop_keys()
            if self._reading:
                self._reading.drop_reader()

    # Saving, beside other processes that save the same source.

    def unsaved_change(self) -> Change:
        return self._rows.unsaved_change(self._reading.reader_state() if self._reading else None)

    def note_saved(self, revision: int) -> None:
        self._is_overtaken = False
        self._rows.note_saved(revision)

    def note_overtaken(self) -> None:
        self._is_overtaken = True

    def twin(self) -> "TrackedSession":
        """The same source as the ledger has it now. Updating the twin adds whatever only this one has seen."""
        stored = self._stored(self.path)
        twin = TrackedSession(self.services, self.agent, self.ledger, self.path, stored, ChangeLog(), self.needs_detail)
        twin._take_unsaved_from(self._rows)
        return twin

    def agree_with(self, twin: "TrackedSession") -> None:
        """Once the twin is saved. If both have read the same, what is in memory here stays."""
        if twin.revision is None or twin.is_unsaved:
            return
        if self._rows.progress == twin._rows.progress:
            self.note_saved(twin.revision)
        elif twin._rows.record.checkpoint.offset <= self._rows.record.checkpoint.offset or twin.file.gone:
            self.note_saved(twin.revision)  # The twin has saved whatever only this one had.
            self.adopt(Stored(twin.revision, twin._rows.record))
        # Otherwise the source has grown meanwhile. The next update reads that, and the next save tries again.

    def adopt(self, stored: Stored | None) -> None:
        """Go on from the ledger's record. The next update adds to it whatever only this process has seen."""
        before = self._rows
        self._rows = SessionRows(self.services, self.agent, self.ledger, self.path, stored, self._log)
        self._reading, self._is_overtaken = None, False
        self._adoptions += 1
        self._take_unsaved_from(before)
        earlier_id = before.record.file.facts.id
        if earlier_id and self.file.facts.id not in (None, earlier_id):
            displaced = self._track_displaced(earlier_id)
            if displaced.revision is not None:
                self._displaced += (displaced,)

    def _take_unsaved_from(self, other: SessionRows) -> None:
        self.list_in_reports(other.record.listing)
        # If another session has taken this place, whoever saw that has dealt with the old one.
        if self.file.facts.id in (None, other.record.file.facts.id):
            for rows in filter(None, (other.store.unsaved_rows(), *other.unplaced)):
                self._rows.keep_calls_of(rows, other.record.file)

    def _stored(self, path: str) -> Stored | None:
        return self.ledger.records([path]).get(path)

    def _despite_rivals(self, job: Callable[[], Iterator[int]]) -> Iterator[int]:
        """If the ledger has moved on, follow it. If it keeps moving or cannot be read, do without it for now."""
        for attempt in range(_ATTEMPTS_WITH_THE_LEDGER + 2):
            try:
                if attempt:
                    yield from self._catch_up()
                yield from job()
                return
            except Outdated:
                failed_reads = self.ledger.database.failed_reads
                stored = self._stored(self.path) if attempt < _ATTEMPTS_WITH_THE_LEDGER else None
                if self.ledger.database.failed_reads > failed_reads and (self.file.gone or self.file.problem):
                    return  # The sums that it has are all there is.
                self.adopt(stored)

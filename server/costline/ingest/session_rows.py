"""All that is known of one source: its record, its rows, and the sums that are kept in step with them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from costline.agents.agent import Agent
from costline.ingest import accumulate, git_facts
from costline.ingest.changes import ChangeLog
from costline.ingest.derived import ROWS_PER_STEP, DerivedFigures, summed
from costline.ingest.row_store import RowStore, Streams
from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.records import Change, Listing, Record, Stored
from costline.ledger.schema import random_number
from costline.model.facts import Facts, SessionFile
from costline.model.rows import Row
from costline.model.sums import Sums
from costline.runtime.services import Services
from costline.sources.source import Checkpoint, Stamp

if TYPE_CHECKING:
    from costline.model.history import OutlinedRows


class SessionRows:
    """It starts from one revision in the ledger, and never reads the source. Others read its fields and set none.

    Its generators change nothing until their last step, and raise Outdated if the ledger has moved on.
    """

    # A report makes thousands of these and changes few, so the defaults live on the class.
    is_unsaved = False
    derived: DerivedFigures | None = None
    unplaced: tuple[Streams, ...] = ()  # Rows that were seen elsewhere, and may hold calls that these lack.

    def __init__(
        self, services: Services, agent: Agent, ledger: AgentLedger, path: str, stored: Stored | None, log: ChangeLog
    ) -> None:
        self._services, self._agent, self._ledger, self._path, self._log = services, agent, ledger, path, log
        if stored:
            self.record = stored.record
            if self.record.prices != services.table.fingerprint:
                self._keep_sums_if_priced_alike()
        else:
            self.record = Record(Checkpoint(), SessionFile(Facts(), {}), agent.version, services.table.fingerprint)
        self.record.file.path = path
        self.store = RowStore(ledger, path, stored.revision if stored else None, replaces_rows=not stored)
        log.links_changed(path)

    def _keep_sums_if_priced_alike(self) -> None:
        """Another table changes nothing here unless it differs for one of these models."""
        record = self.record
        if record.prices and record.model_prices == self._model_prices():
            record.prices = self._services.table.fingerprint

    def _model_prices(self) -> dict[str, str]:
        models = {bucket.model for sums in self.record.file.sums.values() for bucket in sums.buckets}
        return {model: self._services.table.fingerprint_of(model) for model in models}

    @property
    def must_sum_again(self) -> bool:
        return bool(self.unplaced) or self.record.prices != self._services.table.fingerprint

    def must_fill_in(self, needs_detail: bool, stamp_now: Callable[[], Stamp | None]) -> bool:
        """Whether it is an outline that has to be read in full. Nothing can be appended to one."""
        return self.record.is_outline and (needs_detail or self.record.checkpoint.stamp != stamp_now())

    @property
    def progress(self) -> object:
        """It is equal for two that have read the same and hold the same calls."""
        record, checkpoint = self.record, self.record.checkpoint
        totals = {stream: sums.total for stream, sums in record.file.sums.items()}
        how_far = checkpoint.stamp, checkpoint.offset, record.is_outline
        return how_far, totals, record.has_kept_rows, record.file.lost_calls

    def list_in_reports(self, listing: Listing) -> None:
        if listing not in ("none", self.record.listing):
            self.record.listing, self.is_unsaved = listing, True

    def note_progress(self, checkpoint: Checkpoint, is_outline: bool) -> None:
        """The rows now hold what the present reader makes of the source up to here."""
        record = self.record
        record.checkpoint, record.reader_version, record.is_outline = checkpoint, self._agent.version, is_outline
        self.is_unsaved = True

    def note_presence(self, gone: bool, problem: str | None) -> None:
        file = self.record.file
        if gone != file.gone or problem != file.problem:
            file.gone, file.problem = gone, problem
            self._log.links_changed(self._path)

    def note_repository(self) -> None:
        file = self.record.file
        if file.facts.cwd:
            file.repository = git_facts.repository_of(file.facts.cwd) or file.repository

    def keep_calls_of(self, rows: Streams, file: SessionFile) -> None:
        """Have `sum_again` add the calls among these that are missing here. `file` says whose they are."""
        self.unplaced += (rows,)
        own = self.record.file
        if own.facts.id is None:
            own.facts, own.repository = accumulate.without_positions(file.facts), file.repository

    def append(self, stream: str, rows: list[Row]) -> None:
        """The store's keys must have been fetched, so that this cannot fail half-way."""
        sums = self.record.file.sums
        if stream not in sums:
            sums[stream] = Sums()
            self._log.links_changed(self._path)
        known_keys = self.store.keys().setdefault(stream, set())
        new_keys = self.store.append(stream, rows)
        # A call that was kept can come back under another key, as when a file is still being written anew.
        brings_back = self.record.has_kept_rows and self._agent.same_calls(set(new_keys) - known_keys, known_keys)
        if not sums[stream].add(rows, known_keys, self._services.table.price) or brings_back:
            self.record.prices = ""
        self._log.calls_added(self._path, new_keys)
        if self.derived and not self.derived.add(stream, rows):
            self._drop_derived()

    def replace(self, kept: Streams, current: Streams, file: SessionFile) -> Iterator[int]:
        """Put these in the place of all its rows."""
        streams = accumulate.joined(kept, current)
        store, sums = RowStore(self._ledger, self._path, self.store.revision, replaces_rows=True), {}
        for stream, rows in streams.items():
            for start in range(0, len(rows), ROWS_PER_STEP):
                store.append(stream, rows[start : start + ROWS_PER_STEP])
                yield 0
            sums[stream] = yield from summed(rows, store.keys().setdefault(stream, set()), self._services.table.price)
        self.store, self.record.file, self.record.has_kept_rows = store, file, bool(kept)
        file.path = self._path
        self._use_sums(sums, streams)

    def drop_stream(self, stream: str) -> Iterator[int]:
        streams = yield from self.store.all_rows()
        kept, current = accumulate.split_kept({name: rows for name, rows in streams.items() if name != stream})
        yield from self.replace(kept, current, self.record.file)

    def sum_again(self) -> Iterator[int]:
        streams = yield from self.store.all_rows()
        if self.unplaced or self.record.has_kept_rows:
            kept, current = accumulate.kept_anew(streams, self.unplaced, self._agent)
            if accumulate.joined(kept, current) != streams:
                yield from self.replace(kept, current, self.record.file)
            self.unplaced = ()
        if self.must_sum_again:
            sums = {}
            for stream, rows in streams.items():
                sums[stream] = yield from summed(rows, set(), self._services.table.price)
            self._use_sums(sums, streams)

    def _use_sums(self, sums: dict[str, Sums], streams: Streams) -> None:
        record, file = self.record, self.record.file
        file.sums, record.prices, self.is_unsaved = sums, self._services.table.fingerprint, True
        if record.loss:
            calls = accumulate.own_calls_in(streams)
            still_held = sum(call.count for call in calls if call.time <= record.loss.time)
            file.lost_calls = max(record.loss.calls_before - still_held, 0)
            record.loss = record.loss if file.lost_calls else None
        if file.repository is None:
            self.note_repository()
        self._drop_derived()

    def derived_figures(self) -> DerivedFigures:
        self.derived = self.derived or DerivedFigures(self._services.table.price, self._outlined_rows())
        return self.derived

    def _outlined_rows(self) -> "OutlinedRows":
        if self.record.is_outline:
            return "all"
        return "kept" if self.record.file.facts.lacks_tool_results else "none"

    def _drop_derived(self) -> None:
        self.derived = None
        self._log.links_changed(self._path)

    def unsaved_change(self, reader_state: bytes | None) -> Change:
        record = self.record
        has_sums = bool(record.prices or record.file.sums)  # A migrated record has none until they are first made.
        record.model_prices = self._model_prices() if record.prices == self._services.table.fingerprint else None
        return Change(
            name=self._ledger.name(self._path),
            base=self.store.revision,
            revision=random_number(),
            record=record,
            calls=sum(sums.total.calls for sums in record.file.sums.values()) if has_sums else None,
            reader=reader_state,
            chunks=self.store.unsaved_chunks(),
            replaces_rows=self.store.replaces_rows,
        )

    def note_saved(self, revision: int) -> None:
        self.is_unsaved = False
        self.store.saved(revision)

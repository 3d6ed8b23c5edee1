"""Brings a source's rows up to date from the source."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from costline.agents.agent import Agent
from costline.ingest import accumulate, git_facts
from costline.ingest.changes import ChangeLog
from costline.ingest.records_to_rows import read_block
from costline.ingest.row_store import Streams
from costline.ingest.session_rows import SessionRows
from costline.protocol.wire import encode
from costline.sources.source import Block, Checkpoint, Restart, SessionSource

if TYPE_CHECKING:
    from costline.agents.reader import Reader

# Finds another place for the rows of a session that its source has ceased to hold.
Displace = Callable[[Streams], Iterator[int]]


class SourceReading:
    """It appends what the source has gained. If the source was rewritten, it reads all of it and merges the two."""

    def __init__(self, agent: Agent, path: str, source: SessionSource, rows: SessionRows, log: ChangeLog) -> None:
        self.rewrites = 0
        self._agent, self._path, self._source, self._rows, self._log = agent, path, source, rows, log
        self._reader: Reader[Any] | None = None

    def reader_state(self) -> bytes | None:
        """None if the ledger's is still the right one."""
        return None if self._reader is None else encode(self._reader)

    def drop_reader(self) -> None:
        self._reader = None

    def read(self, displace: Displace) -> Iterator[int]:
        """Yields the bytes read. Raises OSError if the source cannot be read, and Outdated if the ledger moved on."""
        record, source = self._rows.record, self._source
        checkpoint = record.checkpoint
        has_earlier_content = record.file.sums or record.file.facts.id or record.has_kept_rows
        if record.reader_version != self._agent.version:
            same_records = bool(checkpoint.offset) and source.still_holds(checkpoint)
            yield from self._read_again(source.read(Checkpoint()), displace, same_records)
        elif checkpoint.offset or not has_earlier_content:
            yield from self._read_on(source.read(checkpoint), displace)
        elif checkpoint.stamp is None or checkpoint.stamp != source.stamp():
            yield from self._read_again(source.read(Checkpoint()), displace)
        file = self._rows.record.file
        if file.facts.source and not file.born:
            file.born = source.created()

    def _read_on(self, blocks: Iterator[Block | Restart], displace: Displace) -> Iterator[int]:
        modified = None
        for block in blocks:
            if isinstance(block, Restart):
                yield from self._read_again(blocks, displace)
                return
            if block.records or block.oversized:
                if modified is None:
                    modified = self._agent.modified(self._path)
                    yield from self._prepare_to_append()
                if self._reader is None:
                    yield from self._read_again(self._source.read(Checkpoint()), displace)
                    return
                self._append(self._reader, block, modified)
            self._rows.note_progress(block.checkpoint)
            yield block.size

    def _prepare_to_append(self) -> Iterator[int]:
        """Does whatever can fail before the reader has moved on. It leaves no reader if its state has been lost."""
        record, kind = self._rows.record, self._agent.reader(self._path)
        if not record.prices:
            yield from self._rows.sum_again()
        self._rows.store.keys()
        if self._reader is None and not record.checkpoint.offset:
            self._reader = kind.start(self._path, record.file.facts)
        elif self._reader is None:
            with suppress(msgspec.DecodeError):
                self._reader = msgspec.json.decode(self._rows.store.reader_state(), type=kind)

    def _append(self, reader: "Reader[Any]", block: Block, source_modified: int) -> None:
        file = self._rows.record.file
        skipped_before, cwd_before = file.skipped, file.facts.cwd
        batch = read_block(reader, block, file, self._rows.record.checkpoint.records)
        self._log.figures_changed(self._path)
        # A damaged file that names no session is in no tree, and must be found a place as a stray.
        if batch.relink or (file.skipped > skipped_before and file.facts.id is None):
            self._log.links_changed(self._path)
        if file.facts.cwd != cwd_before or file.repository is None:
            self._rows.note_repository()
        git_facts.note_branches(batch.streams, file.facts, source_modified)
        for stream, rows in batch.streams.items():
            if rows:
                self._rows.append(stream, rows)

    def _read_again(
        self, blocks: Iterable[Block | Restart], displace: Displace, same_records: bool = False
    ) -> Iterator[int]:
        """The rows do not change until all is read, so a job that is dropped half-way loses nothing."""
        from costline.ingest.rewrite import read_again, rewrite

        old_file = self._rows.record.file
        old_rows = yield from self._rows.store.all_rows()
        content = yield from read_again(self._agent, self._path, self._source, blocks, old_file.facts, old_rows)
        content, kept, displaced = rewrite(self._agent, old_file, old_rows, content, same_records)
        git_facts.note_branches(content.streams, content.file.facts, self._agent.modified(self._path))
        if displaced:
            yield from displace(displaced)
        # A status file is written anew all through a run, mostly to no effect on the tree.
        says_the_same = (content.file.facts, content.file.skipped) == (old_file.facts, old_file.skipped)
        if not (says_the_same and accumulate.joined(kept, content.streams) == old_rows):
            yield from self._rows.replace(kept, content.streams, content.file)
        self._rows.note_progress(content.checkpoint)
        self._reader = content.reader if content.checkpoint.offset else None
        self.rewrites += 1
        self._log.figures_changed(self._path)

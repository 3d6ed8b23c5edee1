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
        """None if the ledger's is still the right one. An outline needs none, as nothing is ever appended to it."""
        return None if self._reader is None or self._rows.record.is_outline else encode(self._reader)

    def drop_reader(self) -> None:
        self._reader = None

    def read(self, displace: Displace, *, needs_detail: bool, in_outline: bool) -> Iterator[int]:
        """Yields the bytes read. Raises OSError if the source cannot be read, and Outdated if the ledger moved on.

        `in_outline` applies only to a source of which nothing is known yet.
        """
        record, source = self._rows.record, self._source
        checkpoint = record.checkpoint
        has_earlier_content = record.file.sums or record.file.facts.id or record.has_kept_rows
        if record.reader_version != self._agent.version:
            yield from self._read_anew(displace)
        elif self._rows.must_fill_in(needs_detail, source.stamp):
            # An outline's calls are right, so any that the source has lost since are kept.
            yield from self._read_again(source.read(Checkpoint()), displace)
        elif checkpoint.offset or not has_earlier_content:
            is_new = not checkpoint.offset and self._rows.store.replaces_rows
            yield from self._read_on(source.read(checkpoint), displace, in_outline and is_new)
        elif checkpoint.stamp is None or checkpoint.stamp != source.stamp():
            yield from self._read_again(source.read(Checkpoint()), displace)
        file = self._rows.record.file
        if file.facts.source and not file.born:
            file.born = source.created()

    def _read_anew(self, displace: Displace) -> Iterator[int]:
        """For a source that need not have changed, whose rows may be wrong. What is read takes their place."""
        checkpoint = self._rows.record.checkpoint
        same_records = bool(checkpoint.offset) and self._source.still_holds(checkpoint)
        yield from self._read_again(self._source.read(Checkpoint()), displace, same_records)

    def _read_on(self, blocks: Iterator[Block | Restart], displace: Displace, in_outline: bool) -> Iterator[int]:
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
                self._append(self._reader, block, modified, in_outline)
            record = self._rows.record
            is_outline = record.is_outline or (in_outline and record.file.facts.lacks_tool_results)
            self._rows.note_progress(block.checkpoint, is_outline)
            # This comes before the source's end is noted, so that such an outline is never saved as finished.
            if is_outline and self._reader and self._reader.needs_every_line(record.file.facts):
                yield from self._read_anew(displace)
                return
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

    def _append(self, reader: "Reader[Any]", block: Block, source_modified: int, in_outline: bool) -> None:
        file = self._rows.record.file
        skipped_before, cwd_before = file.skipped, file.facts.cwd
        batch = read_block(reader, block, file, self._rows.record.checkpoint.records, in_outline)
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
        self._rows.note_progress(content.checkpoint, is_outline=False)
        self._reader = content.reader if content.checkpoint.offset else None
        self.rewrites += 1
        self._log.figures_changed(self._path)

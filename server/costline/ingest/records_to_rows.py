"""Hands a source's records to its agent's reader."""

from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from costline.ingest.row_store import Streams
from costline.model.facts import SessionFile
from costline.sources.source import Block, Checkpoint, Restart

if TYPE_CHECKING:
    from costline.agents.reader import Batch, Reader


class Content(Struct, frozen=True):
    """All that a source holds now. `file` has no sums yet."""

    file: SessionFile
    streams: Streams
    reader: "Reader[Any]"
    checkpoint: Checkpoint


def read_block(
    reader: "Reader[Any]", block: Block, file: SessionFile, records_before: int, in_outline: bool = False
) -> "Batch":
    """Updates the file's facts, and its count of skipped records."""
    batch = reader.feed(block, file.facts, in_outline)
    skipped = [0] if block.oversized else []
    if batch.damaged:
        skipped += [index for index, position in enumerate(block.positions) if position in batch.damaged]
    if skipped:
        file.skipped += len(skipped)
        # Records with a negative position come from elsewhere, and are no lines of the file.
        lines_before = records_before + sum(position >= 0 for position in block.positions[: skipped[0]])
        file.first_skipped = file.first_skipped or lines_before + 1
    return batch


def read_whole(
    reader: "Reader[Any]", blocks: Iterable[Block | Restart], file: SessionFile
) -> Generator[int, None, Content]:
    streams: Streams = {}
    checkpoint = Checkpoint()
    for block in blocks:
        if isinstance(block, Block):
            for stream, rows in read_block(reader, block, file, checkpoint.records).streams.items():
                if rows:
                    streams.setdefault(stream, []).extend(rows)
            checkpoint = block.checkpoint
            yield block.size
    return Content(file, streams, reader, checkpoint)

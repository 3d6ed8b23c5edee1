"""A session that is one JSON document, which its agent writes anew at each change."""

import time
from collections.abc import Iterator, Sequence

from costline.sources.files import birth_time, open_regular_file, stamp_of, stamp_unless_gone
from costline.sources.lenient_json import is_json
from costline.sources.source import LARGEST_RECORD, Block, Checkpoint, Restart, Stamp

_LONGEST_WRITE = 2 * 10**9  # Nanoseconds. A document that is still incomplete after this long is damaged.


class JsonDocument:
    """The whole document is one record, at position 0."""

    def __init__(self, path: str) -> None:
        self.file = path

    def stamp(self) -> Stamp | None:
        return stamp_unless_gone(self.file)

    def created(self) -> int:
        return birth_time(self.file)

    def read(self, checkpoint: Checkpoint) -> Iterator[Block | Restart]:
        if self.still_holds(checkpoint):
            return
        block = self._whole()
        if checkpoint.offset:
            if _is_being_written(block):
                return  # The checkpoint stays behind, so the next look tries again.
            yield Restart()
        yield block

    def still_holds(self, checkpoint: Checkpoint) -> bool:
        return stamp_of(self.file) == checkpoint.stamp

    def opening(self) -> Iterator[Block]:
        yield self._whole()

    def records_at(self, positions: Sequence[int]) -> list[bytes]:
        return (self._whole().records or [b""]) * len(positions)

    def _whole(self) -> Block:
        with open_regular_file(self.file) as file:
            stamp = stamp_of(file.fileno())
            checkpoint = Checkpoint(stamp, stamp.identity, offset=stamp.size, records=1)
            if stamp.size > LARGEST_RECORD:
                return Block(records=[], positions=[], size=stamp.size, checkpoint=checkpoint, oversized=True)
            return Block(records=[file.read(stamp.size)], positions=[0], size=stamp.size, checkpoint=checkpoint)


def _is_being_written(block: Block) -> bool:
    stamp = block.checkpoint.stamp
    is_recent = stamp is not None and abs(time.time_ns() - stamp.modified) < _LONGEST_WRITE
    return is_recent and not block.oversized and not is_json(block.records[0])

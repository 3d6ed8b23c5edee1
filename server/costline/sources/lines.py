"""A session that is a file of JSON lines, plain or compressed. A record's position is its offset in bytes."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from zlib import crc32

from msgspec.structs import replace

from costline.sources.files import birth_time, open_regular_file, stamp_of, stamp_unless_gone
from costline.sources.lenient_json import BLANK, is_json, split_records
from costline.sources.source import LARGEST_RECORD, Block, Checkpoint, Restart, Stamp

_BLOCK_SIZE = 1 << 18  # Small enough to stay in the processor's cache, and for a server to answer between blocks.
_OPENING_SIZE = 4096
_SAMPLE_SIZE = 4096
_SAMPLED_LINES = 4


class JsonLines:
    """It gives only complete lines, and notices a rewrite by the stamp and by samples of the bytes it has read."""

    def __init__(self, path: str, shorten_header: Callable[[bytes], bytes | None] | None = None) -> None:
        """For a format whose first line is long, `shorten_header` makes a short one from the file's first bytes."""
        self.file = path
        self._shorten_header = shorten_header

    def stamp(self) -> Stamp | None:
        return stamp_unless_gone(self.file)

    def created(self) -> int:
        return birth_time(self.file)

    def read(self, checkpoint: Checkpoint) -> Iterator[Block | Restart]:
        with self._opened() as file:
            stamp = stamp_of(file.fileno())
            if not self._continues(file, stamp, checkpoint):
                yield Restart()
                checkpoint = Checkpoint()
            elif stamp == checkpoint.stamp:
                return
            checkpoint = replace(checkpoint, stamp=None, identity=stamp.identity)
            for block in _blocks(file, checkpoint, _BLOCK_SIZE):
                checkpoint = block.checkpoint
                yield block
            yield Block(records=[], positions=[], size=0, checkpoint=replace(checkpoint, stamp=stamp))

    def still_holds(self, checkpoint: Checkpoint) -> bool:
        with self._opened() as file:
            return self._continues(file, stamp_of(file.fileno()), checkpoint)

    def opening(self) -> Iterator[Block]:
        with self._opened() as file:
            header = self._shorten_header(file.read(_OPENING_SIZE)) if self._shorten_header else None
            if header:
                yield Block(records=[header], positions=[0], size=len(header), checkpoint=Checkpoint())
            else:
                yield from _blocks(file, Checkpoint(), _OPENING_SIZE)

    def records_at(self, positions: Sequence[int]) -> Iterator[bytes]:
        with self._opened() as file:
            for position in positions:
                file.seek(position)
                yield file.readline(LARGEST_RECORD)

    @property
    def _is_compressed(self) -> bool:
        return self.file.endswith(".zst")

    @contextmanager
    def _opened(self) -> Iterator[io.BufferedIOBase]:
        with open_regular_file(self.file) as file:
            if not self._is_compressed:
                yield file
                return
            from costline.sources import zstd

            try:
                yield zstd.ZstdFile(file)
            except (EOFError, zstd.ZstdError) as error:
                raise OSError(f"damaged compressed data ({error})") from None

    def _continues(self, file: io.BufferedIOBase, stamp: Stamp, checkpoint: Checkpoint) -> bool:
        """Whether the bytes before the checkpoint are still those that were read."""
        if not checkpoint.offset:
            return True
        if self._is_compressed:
            return stamp == checkpoint.stamp
        if stamp.identity != checkpoint.identity or stamp.size < checkpoint.offset:
            return False
        if not _samples_match(file, checkpoint):
            return False
        if checkpoint.stamp and checkpoint.stamp != stamp and stamp.size <= checkpoint.stamp.size:
            # It changed without growing. That is a rewrite, unless an append had set the time and not yet the size.
            return stamp_of(file.fileno()).size > checkpoint.stamp.size
        return True


def _sample(data: bytes) -> tuple[int, int]:
    return len(data), crc32(data)


def _end_of(lines: list[bytes]) -> bytes:
    return b"".join([line[-_SAMPLE_SIZE:] for line in lines[-_SAMPLED_LINES:]])[-_SAMPLE_SIZE:]


def _samples_match(file: io.BufferedIOBase, checkpoint: Checkpoint) -> bool:
    """Samples show a rewrite that was too quick to change the stamp, or that also made the file longer."""
    last_start = checkpoint.offset - checkpoint.last_sample[0]
    for start, sample in ((0, checkpoint.first_sample), (last_start, checkpoint.last_sample)):
        file.seek(start)
        if _sample(file.read(sample[0])) != sample:
            return False
    return True


def _blocks(file: io.BufferedIOBase, checkpoint: Checkpoint, block_size: int) -> Iterator[Block]:
    file.seek(checkpoint.offset)
    for size, lines in _runs_of_lines(file, block_size):
        start, end = checkpoint.offset, checkpoint.offset + size
        if lines is None:
            checkpoint = replace(checkpoint, offset=end, records=checkpoint.records + 1, last_sample=_sample(b""))
            yield Block(records=[], positions=[], size=size, checkpoint=checkpoint, oversized=True)
            continue
        # A last line with no newline is counted when its newline comes.
        ended_lines = len(lines) if lines[-1].endswith(b"\n") else len(lines) - 1
        checkpoint = replace(
            checkpoint,
            offset=end,
            records=checkpoint.records + ended_lines,
            first_sample=checkpoint.first_sample if start else _sample(lines[0][:_SAMPLE_SIZE]),
            last_sample=_sample(_end_of(lines)),
        )
        positions = list(accumulate(map(len, lines[:-1]), initial=start))
        yield Block(lines, positions, size, checkpoint)


def _runs_of_lines(file: io.BufferedIOBase, block_size: int) -> Iterator[tuple[int, list[bytes] | None]]:
    """Runs of complete lines with their size in bytes. None stands for one line that is too long."""
    unended: list[bytes] = []  # The pieces so far of a line whose end has not been read.
    unended_size = 0
    while data := file.read1(block_size):
        lines = io.BytesIO(data).readlines()
        rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
        if lines:
            size = unended_size + len(data) - len(rest)
            if unended_size + len(lines[0]) > LARGEST_RECORD:
                skipped = unended_size + len(lines.pop(0))
                size -= skipped
                yield skipped, None
            elif unended_size:
                lines[0] = b"".join([*unended, lines[0]])
            unended, unended_size = [], 0
            if lines:
                yield size, lines
        unended.append(rest)
        unended_size += len(rest)
        if unended_size > LARGEST_RECORD:
            unended.clear()
    if unended_size > LARGEST_RECORD:
        yield unended_size, None  # Waiting for its end would mean reading it all again at every change.
    elif unended_size and _lacks_only_its_newline(last_line := b"".join(unended)):
        yield unended_size, [last_line]


def _lacks_only_its_newline(line: bytes) -> bool:
    """Also true of what no further bytes can mend: bare carriage returns between records, or no record's start."""
    if b"}\r{" in line or line.lstrip(BLANK)[:1] not in (b"", b"{"):
        return True
    return line[-64:].rstrip().endswith(b"}") and (is_json(line) or split_records(line)[1])

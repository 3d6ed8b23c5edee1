"""Reads the complete lines that a file has gained since a checkpoint."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from zlib import crc32

from msgspec import Raw, Struct, json

BLOCK = 1 << 18  # Small enough to stay in the processor's cache, and for a server to answer between blocks.
LONGEST_LINE = 64 << 20
BLANK = b" \t\r\n\xef\xbb\xbf"  # White space and the byte-order mark.
NOT_A_FILE = "not a regular file"
_LONGEST_REPAIRED = 16 << 20  # Lenient parsing builds every value, and takes many times the size of a line.
_SAMPLE = 512

# Size, modification time, change time and inode.
Stamp = tuple[int, int, int, int]


class Checkpoint(Struct, array_like=True, gc=False):
    stamp: Stamp | None = None  # Set once the file has been read to its end.
    inode: int = 0
    offset: int = 0
    lines: int = 0
    head: tuple[int, int] = (0, 0)  # Length and checksum of the first bytes,
    tail: tuple[int, int] = (0, 0)  # and of those just before `offset`.

    def advance(self, size: int, lines: list[bytes]) -> None:
        if not self.offset:
            self.head = _sample(lines[0][:_SAMPLE])
        self.tail = _sample(lines[-1][-_SAMPLE:])
        self.offset += size
        self.lines += len(lines) - (not lines[-1].endswith(b"\n"))

    def skip(self, size: int) -> None:
        self.tail = _sample(b"")
        self.offset += size
        self.lines += 1


def _sample(data: bytes) -> tuple[int, int]:
    return len(data), crc32(data)


def stamp_of(file: str | int) -> Stamp:
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(NOT_A_FILE)
    # Inodes on Windows can be 128 bits wide.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino & (1 << 63) - 1


def stamp_if_any(path: str) -> Stamp | None:
    try:
        return stamp_of(path)
    except OSError:
        return None


def _has_ended(tail: bytes) -> bool:
    """Whether a last line lacks only its newline, or is corrupt in a way that no more bytes can mend."""
    if b"}\r{" in tail:
        return True
    if not tail[-64:].rstrip().endswith(b"}"):
        return False
    try:
        json.decode(tail, type=Raw)
    except (ValueError, RecursionError):
        return parse_leniently(tail) is not None
    return True


def decode_any(data: bytes) -> object:
    try:
        return json.decode(data)
    except (ValueError, RecursionError):
        return parse_leniently(data)


def parse_leniently(line: bytes) -> object:
    """JSON that msgspec refuses: half an emoji, a byte-order mark, NaN. None if it is no JSON at all."""
    if len(line) > _LONGEST_REPAIRED:
        return None
    import json

    try:
        return json.loads(line.decode("utf-8-sig", "replace"), parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError):
        return None


def encode_soundly(value: object) -> bytes:
    """What `parse_leniently` gave, as JSON that msgspec accepts: half an emoji becomes a question mark."""
    import json

    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _finite(text: str) -> float | str:
    return float(text) if abs(float(text)) < 1e300 else text


class Source:
    """An open session file, plain or compressed."""

    def __init__(self, path: str) -> None:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        flags = getattr(os, "O_NONBLOCK", 0)
        self._raw = open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags))  # noqa: SIM115
        self.file: io.BufferedIOBase = self._raw
        self._damage: tuple[type[Exception], ...] = ()
        try:
            self.stamp = stamp_of(self._raw.fileno())
        except OSError:
            self._raw.close()
            raise
        if path.endswith(".zst"):
            if sys.version_info >= (3, 14):
                from compression import zstd
            else:
                from backports import zstd
            self.file = zstd.ZstdFile(self._raw)
            self._damage = (EOFError, zstd.ZstdError)

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        self._raw.close()
        if isinstance(error, self._damage):
            raise OSError(f"damaged compressed data ({error})") from None

    def is_intact(self, checkpoint: Checkpoint) -> bool:
        """Compares two samples, which can show a rewrite that is too quick or too sly to change the stamp."""
        if self.file is not self._raw:
            return True
        for start, sample in ((0, checkpoint.head), (checkpoint.offset - checkpoint.tail[0], checkpoint.tail)):
            self._raw.seek(start)
            if _sample(self._raw.read(sample[0])) != sample:
                return False
        return True

    def continues(self, checkpoint: Checkpoint) -> bool:
        """Whether the bytes before the checkpoint are still those that were read."""
        if not checkpoint.offset:
            return True
        if self.file is not self._raw or self.stamp[3] != checkpoint.inode or self.stamp[0] < checkpoint.offset:
            return False
        if not self.is_intact(checkpoint):
            return False
        if checkpoint.stamp and checkpoint.stamp != self.stamp and checkpoint.stamp[0] >= self.stamp[0]:
            # Changed but no larger: rewritten, unless an append had set the time and not yet the size.
            self.stamp = stamp_of(self._raw.fileno())
            return self.stamp[0] > checkpoint.stamp[0]
        return True

    def blocks(self, offset: int, block: int = BLOCK) -> Iterator[tuple[int, list[bytes] | None]]:
        """Runs of complete lines with their size in bytes. None stands for one line that is too long."""
        self.file.seek(offset)
        pieces: list[bytes] = []
        held = 0
        while data := self.file.read1(block):
            lines = io.BytesIO(data).readlines()
            rest = b"" if lines[-1].endswith(b"\n") else lines.pop()
            if lines:
                size = held + len(data) - len(rest)
                if held + len(lines[0]) > LONGEST_LINE:
                    skipped = held + len(lines.pop(0))
                    size -= skipped
                    yield skipped, None
                elif held:
                    lines[0] = b"".join([*pieces, lines[0]])
                pieces, held = [], 0
                if lines:
                    yield size, lines
            held += len(rest)
            pieces.append(rest)
            if held > LONGEST_LINE:
                pieces.clear()
        if held > LONGEST_LINE:
            yield held, None  # Waiting for its end would mean reading it all again at every change.
        elif held and _has_ended(tail := b"".join(pieces)):
            yield held, [tail]

    def line_at(self, offset: int) -> bytes:
        self.file.seek(offset)
        return self.file.readline(LONGEST_LINE)

    def whole(self) -> bytes:
        return self.file.read(min(self.stamp[0], LONGEST_LINE))

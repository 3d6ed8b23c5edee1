"""The LSP base protocol over standard input and output, each on a thread so that neither can block the loop."""

import io
import os
import threading
from collections import deque
from collections.abc import Callable

LARGEST_MESSAGE = 16 << 20
_LARGEST_SKIPPED = 512 << 20  # A length beyond this is taken for broken framing.
_LONGEST_HEADER = 8 << 10
_CONGESTED = 128 << 10
_FULL = 32 << 20


class FramingError(Exception):
    pass


def _content_length(stream: io.BufferedReader) -> int | None:
    """None at the end of the input."""
    length, size = None, 0
    while line := stream.readline(_LONGEST_HEADER):
        if not line.strip():
            if length is not None:
                return length
            if size:
                raise FramingError("a message has no Content-Length header")
            continue
        size += len(line)
        name, colon, value = line.partition(b":")
        if not colon or size >= _LONGEST_HEADER or not name.replace(b"-", b"").strip().isalnum():
            raise FramingError("expected a header such as Content-Length: 52")
        if name.strip().lower() == b"content-length":
            if not value.strip().isdigit() or len(value) > 32:
                raise FramingError("Content-Length is not a whole number")
            length = int(value)
    return None


def read_messages(stream: io.BufferedReader, deliver: Callable[[bytes], None], refuse: Callable[[str], None]) -> None:
    """Returns at the end of the input. Raises FramingError when the start of the next message cannot be found."""
    while (length := _content_length(stream)) is not None:
        if length <= LARGEST_MESSAGE:
            if len(body := stream.read(length)) == length:
                deliver(body)
            continue
        complaint = f"a message of {length:,} bytes is over the limit of {LARGEST_MESSAGE >> 20} MiB"
        if length > _LARGEST_SKIPPED:
            raise FramingError(complaint)
        refuse(complaint)
        while length and (skipped := stream.read(min(length, 1 << 20))):
            length -= len(skipped)


def take_standard_streams() -> tuple[io.BufferedReader, io.BufferedWriter]:
    """Afterwards a stray `print` goes to standard error, where it cannot corrupt a message."""
    descriptors = os.dup(0), os.dup(1)
    os.dup2(2, 1)
    # On Windows, a library that inspects standard input as it loads would wait behind the thread that reads it.
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return open(descriptors[0], "rb"), open(descriptors[1], "wb")


class Outbox:
    """Queues bytes for a client that may not be reading. The callbacks run on its thread."""

    def __init__(
        self, stream: io.BufferedWriter, on_drained: Callable[[], None], on_broken: Callable[[], None]
    ) -> None:
        self._stream, self._on_drained, self._on_broken = stream, on_drained, on_broken
        self._queue: deque[bytes] = deque()
        self._backlog = 0
        self._wants_notice = False
        self._changed = threading.Condition()
        threading.Thread(target=self._run, daemon=True).start()

    def write(self, body: bytes) -> None:
        with self._changed:
            self._queue.append(body)
            self._backlog += len(body)
            self._changed.notify_all()

    def close(self) -> None:
        self.wait_below(1, timeout=0.5)

    def is_congested(self) -> bool:
        """If so, `on_drained` will be called once it is empty."""
        with self._changed:
            self._wants_notice |= self._backlog > _CONGESTED
            return self._wants_notice

    def wait_below(self, size: int = _FULL, timeout: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._backlog < size, timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                data = self._queue.popleft()
            try:
                self._stream.write(b"Content-Length: %d\r\n\r\n" % len(data))
                self._stream.write(data)
                self._stream.flush()
            except OSError:
                self._on_broken()
            with self._changed:
                self._backlog -= len(data)
                drained = self._wants_notice and not self._backlog
                self._wants_notice &= not drained
                self._changed.notify_all()
            del data
            if drained:
                self._on_drained()

"""A session whose file lacks something that the agent stores elsewhere, read as one run of records in order of time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol
from zlib import crc32

from msgspec.structs import replace

from costline.sources.source import Block, Checkpoint, Restart, SessionSource, Stamp

_EXTRAS_PER_BLOCK = 500


class Extra(NamedTuple):
    """A record of a supplement."""

    number: int  # Positive, and higher for each later one.
    time: int  # Unix milliseconds.
    record: bytes


class SupplementState(NamedTuple):
    last_number: int = 0
    identity: int = 0  # It differs when the numbering has begun again.
    status: bytes = b""  # A record that has no time. The reader gets it first, and again whenever it changes.


class Supplement(Protocol):
    """What is stored elsewhere about one session. It raises nothing: a failure shows in its status."""

    def state(self) -> SupplementState:
        """It must be cheap."""

    def read(self, after: int) -> tuple[SupplementState, list[Extra]]: ...

    def time_alone(self) -> int:
        """When it last changed, if it makes a session even without the file. Otherwise 0."""


class _Progress(NamedTuple):
    """What a checkpoint's cursor holds."""

    number: int = 0
    identity: int = 0
    status: int = 0  # A checksum.
    extra_time: int = 0  # Of the last extra that was given.
    record_time: int = 0  # Of the last of the file's records whose order matters.
    mark: int = 0  # What the supplement has mixed into the stamp.


class _OutOfOrder(Exception):
    """A record has come after one that should follow it."""


class SupplementedSource:
    """The reader gets the same records in the same order, however the writes to the two places were interleaved.

    When a record comes too late for that, the source starts again. Extras have negative positions.
    """

    def __init__(self, main: SessionSource, supplement: Supplement, time_of: Callable[[bytes], int]) -> None:
        """`time_of` gives 0 for a record of the file whose order among the extras does not matter."""
        self.file = main.file
        self._main, self._supplement, self._time_of = main, supplement, time_of

    def stamp(self) -> Stamp | None:
        stamp = self._main.stamp() or self._stamp_without_file()
        return _mixed(stamp, _mark(self._supplement.state())) if stamp else None

    def created(self) -> int:
        return self._main.created()

    def still_holds(self, checkpoint: Checkpoint) -> bool:
        progress, state = _progress(checkpoint), self._supplement.state()
        if progress.number and (state.identity != progress.identity or state.last_number < progress.number):
            return False
        return self._main.stamp() is not None and self._main.still_holds(_of_the_file(checkpoint))

    def opening(self) -> Iterator[Block]:
        if status := self._supplement.state().status:
            yield Block(records=[status], positions=[-1], size=0, checkpoint=Checkpoint())
        yield from self._main.opening()

    def records_at(self, positions: Sequence[int]) -> Iterable[bytes]:
        return self._main.records_at(positions)

    def read(self, checkpoint: Checkpoint) -> Iterator[Block | Restart]:
        if checkpoint.stamp and checkpoint.stamp == self.stamp():
            return
        try:
            yield from self._read_on(checkpoint if checkpoint.offset else Checkpoint())
        except _OutOfOrder:
            yield Restart()
            yield from self._read_on(Checkpoint())

    def _stamp_without_file(self) -> Stamp | None:
        time = self._supplement.time_alone()
        return Stamp(size=0, modified=time * 10**6, revision=0, identity=0) if time else None

    def _read_on(self, checkpoint: Checkpoint) -> Iterator[Block]:
        before, reached = _progress(checkpoint), _of_the_file(checkpoint)
        stamp_without_file = None if self._main.stamp() else self._stamp_without_file()
        # The file is opened first. An extra that was written before one of its lines is then nearly always there.
        blocks = iter(()) if stamp_without_file else self._main.read(reached)
        block = next(blocks, None)
        state, extras = self._supplement.read(after=before.number)
        is_renumbered = before.number and state.last_number and state.identity != before.identity
        if is_renumbered or (extras and extras[0].time <= before.record_time):
            raise _OutOfOrder
        merge = _Merge(before._replace(mark=0), state, extras, self._time_of)
        if crc32(state.status) != before.status:
            yield merge.status_block(reached)
        while block:
            if isinstance(block, Restart):
                raise _OutOfOrder
            reached = block.checkpoint
            yield merge.with_earlier_extras(block)
            block = next(blocks, None)
        yield from merge.remaining_extras(reached)
        stamp, mark = stamp_without_file or reached.stamp, _mark(state)
        cursor = merge.progress._replace(mark=mark)._asdict()
        done = replace(reached, stamp=stamp and _mixed(stamp, mark), cursor=cursor)
        yield Block(records=[], positions=[], size=0, checkpoint=done)


class _Merge:
    """One read. Each block that it makes has a checkpoint from which a later read can go on."""

    def __init__(
        self, progress: _Progress, state: SupplementState, extras: list[Extra], time_of: Callable[[bytes], int]
    ) -> None:
        self.progress = progress
        self._state, self._waiting, self._time_of = state, deque(extras), time_of
        self._time_to_check = progress.extra_time  # The first new record must not be older than this.

    def status_block(self, reached: Checkpoint) -> Block:
        self.progress = self.progress._replace(status=crc32(self._state.status))
        return Block(records=[self._state.status], positions=[-1], size=0, checkpoint=self._checkpoint(reached))

    def with_earlier_extras(self, block: Block) -> Block:
        if self._time_to_check and (first_time := self._first_time(block.records)):
            if first_time < self._time_to_check:
                raise _OutOfOrder
            self._time_to_check = 0
        last_time = self._first_time(reversed(block.records))
        records, positions = block.records, block.positions
        if self._waiting and self._waiting[0].time <= last_time:
            records, positions = [], []
            for record, position in zip(block.records, block.positions, strict=True):
                time = self._time_of(record) if self._waiting else 0
                while time and self._waiting and self._waiting[0].time <= time:
                    extra = self._next_extra()
                    records.append(extra.record)
                    positions.append(-1 - extra.number)
                records.append(record)
                positions.append(position)
        self.progress = self.progress._replace(record_time=last_time or self.progress.record_time)
        return Block(records, positions, block.size, self._checkpoint(block.checkpoint), block.oversized)

    def remaining_extras(self, reached: Checkpoint) -> Iterator[Block]:
        while self._waiting:
            extras = [self._next_extra() for _ in range(min(len(self._waiting), _EXTRAS_PER_BLOCK))]
            positions = [-1 - extra.number for extra in extras]
            yield Block([extra.record for extra in extras], positions, size=0, checkpoint=self._checkpoint(reached))

    def _first_time(self, records: Iterable[bytes]) -> int:
        return next(filter(None, map(self._time_of, records)), 0)

    def _next_extra(self) -> Extra:
        extra = self._waiting.popleft()
        self.progress = self.progress._replace(
            number=extra.number, identity=self._state.identity, extra_time=extra.time
        )
        return extra

    def _checkpoint(self, reached: Checkpoint) -> Checkpoint:
        return replace(reached, stamp=None, cursor=self.progress._asdict())


def _mark(state: SupplementState) -> int:
    return crc32(b"%d %d %b" % state)


def _mixed(stamp: Stamp, mark: int) -> Stamp:
    """Mixing the same mark in twice gives the first stamp back."""
    return replace(stamp, revision=stamp.revision ^ mark)


def _progress(checkpoint: Checkpoint) -> _Progress:
    return _Progress(**{name: int(value) for name, value in (checkpoint.cursor or {}).items()})


def _of_the_file(checkpoint: Checkpoint) -> Checkpoint:
    stamp = checkpoint.stamp and _mixed(checkpoint.stamp, _progress(checkpoint).mark)
    return replace(checkpoint, stamp=stamp, cursor=None)

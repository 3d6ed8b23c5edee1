"""Reads sources one after another, saving as it goes."""

from collections.abc import Iterable
from typing import NamedTuple

from costline.ingest.saving import commit
from costline.ingest.tracked_session import TrackedSession
from costline.runtime.jobs import Job

_SAVE_EVERY = 16 << 20  # Bytes read. A status line that is cancelled keeps what it had saved.
_SAVE_EVERY_IN_BULK = 48 << 20  # Each commit waits for the disk, and holds up the other processes of a large scan.
_COST_OF_A_FILE = 40_000  # Opening and recording a file takes as long as reading this many bytes.
_STAMPS_PER_STEP = 1024


class Unread(NamedTuple):
    size: int  # About how many bytes.
    session: TrackedSession

    @property
    def work(self) -> int:
        """In bytes' worth of time."""
        return self.size + _COST_OF_A_FILE if self.size else 0


def find_unread(sessions: Iterable[TrackedSession]) -> Job[list[Unread]]:
    found = []
    for count, session in enumerate(sessions, start=1):
        size = session.backlog()
        if size is not None:
            found.append(Unread(size, session))
        if count % _STAMPS_PER_STEP == 0:
            yield None
    return found


def read_in_turn(backlog: list[Unread], in_bulk: bool = False) -> Job[None]:
    """`in_bulk` saves less often, and has each session drop what it can once it is saved."""
    total = sum(size for size, _ in backlog)
    done = saved = 0
    unsaved: list[TrackedSession] = []
    for _, session in backlog:
        unsaved.append(session)
        for size in session.update():
            done += size
            if done - saved > (_SAVE_EVERY_IN_BULK if in_bulk else _SAVE_EVERY):
                commit(unsaved)
                if in_bulk:
                    for finished in unsaved[:-1]:
                        finished.release()
                unsaved, saved = [session], done
            yield min(done, total), total

"""Reads sources one after another, saving as it goes."""

import time
from collections.abc import Iterable, Iterator

from msgspec import Struct

from costline.ingest.saving import commit
from costline.ingest.tracked_session import TrackedSession
from costline.runtime.jobs import Job

_SAVE_EVERY = 16 << 20  # Bytes read. A status line that is cancelled keeps what it had saved.
# Processes must take turns to save, and all finish a large scan together, so small saves end it soonest.
_SAVE_EVERY_IN_BULK = 64 << 20
_SOURCES_IN_A_SAVE = 150
# On a slow disk it saves less often: after a save, it reads for at least this many times as long as it had to wait.
_READING_TIME_PER_WAITING_TIME = 8
_MOST_SOURCES_IN_A_SAVE = 1000  # A long commit holds up the other processes.
_COST_OF_A_FILE = 40_000  # Opening and recording a file takes as long as reading this many bytes.
_STAMPS_PER_STEP = 1024


class Unread(Struct, frozen=True):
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


def read_in_turn(backlog: list[Unread]) -> Job[None]:
    """What it reads last is left for the caller to save."""
    total = sum(unread.size for unread in backlog)
    done = saved = 0
    unsaved: list[TrackedSession] = []
    for unread in backlog:
        session = unread.session
        unsaved.append(session)
        for size in session.update():
            done += size
            if done - saved > _SAVE_EVERY:
                commit(unsaved)
                unsaved, saved = [session], done
            yield min(done, total), total


def read_in_bulk(sessions: Iterable[TrackedSession]) -> Iterator[int]:
    """Saves everything, and has each session drop what it can once it is saved. Yields the bytes read so far."""
    done = saved = 0
    earliest_save = 0.0
    unsaved: list[TrackedSession] = []
    for session in sessions:
        unsaved.append(session)
        for size in session.update(in_bulk=True):
            done += size
            is_due = done - saved > _SAVE_EVERY_IN_BULK or len(unsaved) > _SOURCES_IN_A_SAVE
            if is_due and (time.monotonic() > earliest_save or len(unsaved) > _MOST_SOURCES_IN_A_SAVE):
                waited = _commit_and_time_the_wait(unsaved)
                for finished in unsaved[:-1]:
                    finished.release()
                unsaved, saved = [session], done
                earliest_save = time.monotonic() + waited * _READING_TIME_PER_WAITING_TIME
            yield done
    commit(unsaved)


def _commit_and_time_the_wait(sessions: list[TrackedSession]) -> float:
    """The seconds that it spent waiting for the disk or for another process."""
    began, used_before = time.monotonic(), time.process_time()
    commit(sessions)
    return time.monotonic() - began - (time.process_time() - used_before)

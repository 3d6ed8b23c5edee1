"""Shares a large first read among processes. Each worker saves its sources to the ledger, where the caller finds them.

Every process takes another portion when it has finished its last, so all end together, however long a worker takes to
start and however fast its processor is.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from costline.ingest import worker
from costline.ingest.in_turn import Unread, find_unread, read_in_bulk, read_in_turn
from costline.ingest.saving import adopt_stored
from costline.ingest.tracked_session import TrackedSession
from costline.ingest.worker_process import WorkerProcess, start_worker
from costline.runtime.jobs import Job

_MOST_PROCESSES = 4
_BYTES_PER_PROCESS = 32 << 20
# A portion is this part of what is left for each process. So portions shrink, and the last ones keep nobody waiting.
_PART_IN_A_PORTION = 1 / 4
_SMALLEST_PORTION = 2 << 20

Portions = deque[list[TrackedSession]]


def read_in_parallel(backlog: list[Unread]) -> Job[None]:
    total_size, total_work = sum(unread.size for unread in backlog), sum(unread.work for unread in backlog)
    processes = min(_processors(), _MOST_PROCESSES, 1 + total_work // _BYTES_PER_PROCESS)
    own = [unread.session for unread in backlog if not _can_be_shared(unread)]
    portions = _divide(list(filter(_can_be_shared, backlog)), processes)

    def own_sessions() -> Iterator[TrackedSession]:
        yield from own.copy()
        while portion := _take(portions):
            own.extend(portion)
            yield from portion

    started: list[WorkerProcess] = []
    with suppress(OSError):
        for _ in range(processes - 1):
            started.append(start_worker(backlog[0].session.services))
    workers = [_Worker(process, portions) for process in started]
    try:
        for done in read_in_bulk(own_sessions()):
            # The workers are taken to be as far along as this process.
            yield min(done * (1 + len(workers)), total_size), total_size
        for each in workers:
            yield from each.wait()
    finally:
        for each in workers:
            each.stop()
    read_here = set(own)
    theirs = [unread.session for unread in backlog if unread.session not in read_here]
    revisions = [session.revision for session in theirs]
    adopt_stored(theirs)
    # Whatever a worker did not get to, or could not save, is read here.
    unfinished = [
        session for session, revision in zip(theirs, revisions, strict=True) if not session.was_finished_since(revision)
    ]
    yield from read_in_turn((yield from find_unread(unfinished)))


def _processors() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _can_be_shared(unread: Unread) -> bool:
    """A worker starts from what the ledger has."""
    has_unsaved_rows = unread.session.is_unsaved and unread.session.has_records
    return unread.size > 0 and not has_unsaved_rows


def _divide(backlog: list[Unread], processes: int) -> Portions:
    """The largest sources come first, since none can be divided."""
    portions: Portions = deque()
    work_left, room = sum(unread.work for unread in backlog), 0.0
    for unread in sorted(backlog, key=lambda unread: unread.size, reverse=True):
        if room <= 0:
            portions.append([])
            room = max(work_left / processes * _PART_IN_A_PORTION, _SMALLEST_PORTION)
        portions[-1].append(unread.session)
        work = unread.work
        room -= work
        work_left -= work
    return portions


def _take(portions: Portions) -> list[TrackedSession]:
    """Empty if none is left. Several threads can call it at once."""
    try:
        return portions.popleft()
    except IndexError:
        return []


class _Worker:
    """A process that runs `ingest.worker`, and a thread that hands it a portion whenever it asks."""

    def __init__(self, process: WorkerProcess, portions: Portions) -> None:
        self._process = process
        self._has_work = False
        self._thread = threading.Thread(target=self._hand_out, args=(portions,), daemon=True)
        self._thread.start()

    def _hand_out(self, portions: Portions) -> None:
        """It ends when the process does."""
        requests, assignments = self._process.requests, self._process.assignments
        with suppress(OSError), requests, assignments:
            while requests.read(1):
                self._has_work = True
                assignments.write(worker.encode_assignment(_take(portions)))
                assignments.flush()

    def wait(self) -> Job[None]:
        """Call it once no portion is left. It does not wait for a worker that is still starting."""
        while self._has_work and self._thread.is_alive():
            self._thread.join(0.002)
            yield None

    def stop(self) -> None:
        self._process.kill()
        self._thread.join()

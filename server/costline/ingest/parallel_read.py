"""Shares a large first read among processes. Each worker saves its sources to the ledger, where the caller finds them.

Run as a module, this is the worker. It is a fresh interpreter on every system, since forking a server that has
threads is unsafe.
"""

import gc
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import msgpack

from costline.ingest.changes import ChangeLog
from costline.ingest.in_turn import Unread, find_unread, read_in_turn
from costline.ingest.saving import commit
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.records import Listing, Stored
from costline.model.agent_name import AgentName
from costline.runtime.jobs import Job
from costline.runtime.services import Services

if TYPE_CHECKING:
    import subprocess

_MOST_PROCESSES = 4
_BYTES_PER_PROCESS = 32 << 20
_COST_OF_STARTING = 25 << 20
_LENGTH_SIZE = 8  # The bytes before an assignment that give its length.

Assignment = list[tuple[AgentName, bytes, Listing]]


def read_in_parallel(backlog: list[Unread]) -> Job[None]:
    services = backlog[0].session.services
    can_save = services.ledger.write(lambda *_: True)
    own, *shares = _divide(backlog) if can_save else [backlog]
    workers: list[subprocess.Popen[bytes]] = []
    try:
        with suppress(OSError):
            for share in shares:
                workers.append(_start_worker(share))
        total = sum(size for size, _ in backlog)
        for progress in read_in_turn(own, in_bulk=True):
            yield (total * progress[0] // max(progress[1], 1), total) if progress else None
        commit(session for _, session in own)
        for worker in workers:
            yield from _wait_for(worker)
    finally:
        for worker in workers:
            _stop(worker)
    theirs = [session for share in shares for _, session in share]
    stored = _stored(services, [(session.agent.name, session.path) for session in theirs])
    for session in theirs:
        if (session.agent.name, session.path) in stored:
            session.adopt(stored[session.agent.name, session.path])
    # Whatever a worker did not get to is read here.
    yield from read_in_turn((yield from find_unread(theirs)))


def _processors() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _divide(backlog: list[Unread]) -> list[list[Unread]]:
    """The first share is the caller's own."""
    count = min(_processors(), _MOST_PROCESSES, 1 + sum(unread.work for unread in backlog) // _BYTES_PER_PROCESS)
    shares: list[list[Unread]] = [[] for _ in range(count)]
    loads = [0] + [_COST_OF_STARTING] * (count - 1)
    for unread in sorted(backlog, key=lambda unread: -unread.size):
        has_unsaved_rows = unread.session.is_unsaved and unread.session.has_records
        chosen = 0 if has_unsaved_rows or not unread.size else loads.index(min(loads))
        shares[chosen].append(unread)
        loads[chosen] += unread.work
    return [shares[0], *filter(None, shares[1:])]


def _start_worker(share: list[Unread]) -> "subprocess.Popen[bytes]":
    import subprocess

    # -P keeps the current folder, which can be anybody's project, off the import path.
    command = [sys.executable, "-P", "-m", __name__]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assignment = msgpack.encode([(each.agent.name, os.fsencode(each.path), each.listing) for _, each in share])

    def send() -> None:
        if worker.stdin:
            with suppress(OSError, ValueError):
                worker.stdin.write(len(assignment).to_bytes(_LENGTH_SIZE) + assignment)
                worker.stdin.flush()

    # The assignment is larger than a pipe, and the worker takes a moment to start reading it.
    threading.Thread(target=send, daemon=True).start()
    return worker


def _wait_for(worker: "subprocess.Popen[bytes]") -> Job[None]:
    from subprocess import TimeoutExpired

    while worker.poll() is None:
        with suppress(TimeoutExpired):
            worker.wait(0.002)
        yield None


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    worker.kill()
    worker.wait()
    if worker.stdin:
        with suppress(OSError):
            worker.stdin.close()


def _stored(services: Services, sources: list[tuple[AgentName, str]]) -> dict[tuple[AgentName, str], Stored]:
    found: dict[tuple[AgentName, str], Stored] = {}
    for agent in {agent for agent, _ in sources}:
        records = services.ledger_of(agent).records([path for name, path in sources if name == agent])
        found |= {(agent, path): stored for path, stored in records.items()}
    return found


def _exit_with_caller() -> None:
    # The caller keeps this pipe open, so it closes however the caller ends.
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    gc.disable()
    length = int.from_bytes(sys.stdin.buffer.read(_LENGTH_SIZE))
    assignment = msgpack.decode(sys.stdin.buffer.read(length), type=Assignment)
    threading.Thread(target=_exit_with_caller, daemon=True).start()
    services, log = Services(strict=False), ChangeLog()
    stored = _stored(services, [(agent, os.fsdecode(path)) for agent, path, _ in assignment])
    sessions = []
    for agent, encoded_path, listing in assignment:
        path, ledger = os.fsdecode(encoded_path), services.ledger_of(agent)
        session = TrackedSession(services, services.agent(agent), ledger, path, stored.get((agent, path)), log)
        session.list_in_reports(listing)
        sessions.append(session)
    for _ in read_in_turn([Unread(0, session) for session in sessions], in_bulk=True):
        if services.ledger.problem:
            return
    commit(sessions)
    os._exit(0)


if __name__ == "__main__":
    main()

"""Shares a large first read among processes. Each helper saves its files to the ledger, where the caller finds them.

Run as a module, this is the helper. It is a fresh interpreter on every system, since forking a
server that has threads is unsafe.
"""

import gc
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import msgpack

from costline.ingest.session_set import commit, effort, read_in_turn, update
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.store import Stored, commit_changes
from costline.model.agent_name import AgentName
from costline.runtime.jobs import Job
from costline.runtime.services import Services

if TYPE_CHECKING:
    import subprocess

_MOST_PROCESSES = 4
_BYTES_PER_PROCESS = 32 << 20
_COST_OF_STARTING = 25 << 20

Assignment = list[tuple[AgentName, bytes, bool]]


def _processors() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _divide(backlog: list[tuple[int, TrackedSession]]) -> list[list[tuple[int, TrackedSession]]]:
    """The first share is the caller's own."""
    count = min(_processors(), _MOST_PROCESSES, 1 + effort(backlog) // _BYTES_PER_PROCESS)
    shares: list[list[tuple[int, TrackedSession]]] = [[] for _ in range(count)]
    loads = [0] + [_COST_OF_STARTING] * (count - 1)
    for size, log in sorted(backlog, key=lambda item: -item[0]):
        # Rows that this process has not saved would be lost by taking over a helper's.
        lightest = 0 if not size or (log.unsaved and log.record.checkpoint.offset) else loads.index(min(loads))
        shares[lightest].append((size, log))
        loads[lightest] += effort([(size, log)])
    return [shares[0], *filter(None, shares[1:])]


def _start() -> "subprocess.Popen[bytes]":
    import subprocess

    # -P keeps the current folder, which can be anybody's project, off the import path.
    command = [sys.executable, "-P", "-m", __name__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _send(helper: "subprocess.Popen[bytes]", share: list[tuple[int, TrackedSession]]) -> None:
    job = msgpack.encode([(log.agent.name, os.fsencode(log.path), log.record.listed) for _, log in share])
    if helper.stdin:
        with suppress(OSError):
            helper.stdin.write(len(job).to_bytes(8) + job)
            helper.stdin.flush()


def _stored(services: Services, files: list[tuple[AgentName, str]]) -> list[Stored | None]:
    found = {
        name: shelf.records([path for agent, path in files if agent == name])
        for name, shelf in services.shelves.items()
    }
    return [found[agent].get(path) for agent, path in files]


def read_in_parallel(backlog: list[tuple[int, TrackedSession]]) -> Job[None]:
    from subprocess import TimeoutExpired

    services = backlog[0][1].services
    own, *shares = _divide(backlog) if commit_changes(services.ledger, []) is not None else [backlog]
    helpers = []
    try:
        with suppress(OSError):
            for share in shares:
                helpers.append(helper := _start())
                # The job is larger than a pipe, and the helper takes a moment to start reading it.
                threading.Thread(target=_send, args=(helper, share), daemon=True).start()
        total = sum(size for size, _ in backlog)
        for progress in read_in_turn(own, release=True):
            yield (total * progress[0] // max(progress[1], 1), total) if progress else None
        commit(log for _, log in own)
        for helper in helpers:
            while helper.poll() is None:
                with suppress(TimeoutExpired):
                    helper.wait(0.002)
                yield None
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()
            if helper.stdin:
                with suppress(OSError):
                    helper.stdin.close()
    theirs = [log for share in shares for _, log in share]
    for log, stored in zip(theirs, _stored(services, [(log.agent.name, log.path) for log in theirs]), strict=True):
        if stored:
            log.adopt(stored)
    yield from update(theirs, share=False)


def _exit_with_caller() -> None:
    # The caller keeps this pipe open, so it closes however the caller ends.
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    gc.disable()
    job = msgpack.decode(sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(8))), type=Assignment)
    threading.Thread(target=_exit_with_caller, daemon=True).start()
    services = Services(strict=False)
    files = [(agent, os.fsdecode(path)) for agent, path, _ in job]
    logs = []
    for (agent, path), (*_, listed), stored in zip(files, job, _stored(services, files), strict=True):
        logs.append(log := TrackedSession(services, services.agent(agent), path, stored))
        log.record.listed |= listed
    for _ in read_in_turn([(0, log) for log in logs], release=True):
        if services.ledger.problem:
            return
    commit(logs)
    os._exit(0)


if __name__ == "__main__":
    main()

"""Starts a process that runs `ingest.worker`, with a pipe in each direction."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple

from costline.ingest import worker
from costline.runtime.services import Services
from costline.sources.database import SessionDatabase


class WorkerProcess(NamedTuple):
    requests: IO[bytes]
    assignments: IO[bytes]
    kill: Callable[[], None]  # It also waits for the process to end.


def start_worker(services: Services) -> WorkerProcess:
    """Raises OSError."""
    # A fork saves the 60 ms that a new interpreter takes to start, but must inherit no thread and no open database.
    is_alone = services.is_brief and threading.active_count() == 1
    if is_alone and not SessionDatabase.was_any_opened:
        services.ledger.close()
        return _forked_if_on_linux()
    return _spawned()


def _spawned() -> WorkerProcess:
    import subprocess

    # -P keeps the current folder, which can be anybody's project, off the import path.
    command = [sys.executable, "-P", "-m", worker.__name__]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def kill() -> None:
        process.kill()
        process.wait()

    assert process.stdout and process.stdin
    return WorkerProcess(process.stdout, process.stdin, kill)


def _forked_if_on_linux() -> WorkerProcess:
    if sys.platform != "linux":
        return _spawned()
    (workers_input, assignments), (requests, workers_output) = os.pipe(), os.pipe()
    process_id = os.fork()
    if process_id == 0:
        try:
            os.dup2(workers_input, 0)
            os.dup2(workers_output, 1)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            os.close(assignments)  # Or its input would never end.
            worker.main()
        finally:
            os._exit(1)
    os.close(workers_input)
    os.close(workers_output)

    def kill() -> None:
        # Under a launcher that ignores SIGCHLD, an ended worker is gone at once.
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(process_id, signal.SIGKILL)
            os.waitpid(process_id, 0)

    return WorkerProcess(os.fdopen(requests, "rb"), os.fdopen(assignments, "wb"), kill)

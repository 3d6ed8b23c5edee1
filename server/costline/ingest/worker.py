"""A process that reads sources into the ledger for `ingest.parallel_read`, and exits with its caller.

It writes one byte to ask for an assignment, which comes as a line of JSON. An empty one means that no work is left.
"""

import gc
import os
import threading
from collections.abc import Iterator
from queue import SimpleQueue

from msgspec import Struct, json

from costline.ingest.changes import ChangeLog
from costline.ingest.in_turn import read_in_bulk
from costline.ingest.saving import adopt_stored
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.records import Listing
from costline.model.agent_name import AgentName
from costline.runtime.services import Services

_INPUT, _OUTPUT = 0, 1


class _Source(Struct, array_like=True, gc=False):
    agent: AgentName
    path: bytes
    listing: Listing
    is_in_ledger: bool
    needs_detail: bool


def encode_assignment(sessions: list[TrackedSession]) -> bytes:
    sources = [
        _Source(each.agent.name, os.fsencode(each.path), each.listing, each.revision is not None, each.needs_detail)
        for each in sessions
    ]
    return json.encode(sources) + b"\n"


def _receive(assignments: SimpleQueue[bytes]) -> None:
    # A fork's `sys.stdin` may still hold some of its caller's input.
    for line in os.fdopen(_INPUT, "rb"):
        assignments.put(line)
    # The caller keeps this pipe open, so it closes however the caller ends.
    os._exit(1)


def _open(services: Services, source: _Source) -> TrackedSession:
    path, ledger = os.fsdecode(source.path), services.ledger_of(source.agent)
    agent = services.agent(source.agent)
    session = TrackedSession(services, agent, ledger, path, None, ChangeLog(), source.needs_detail)
    session.list_in_reports(source.listing)
    return session


def _assigned_sessions(services: Services, assignments: SimpleQueue[bytes]) -> Iterator[TrackedSession]:
    while True:
        os.write(_OUTPUT, b"?")
        sources = json.decode(assignments.get(), type=list[_Source])
        if not sources:
            return
        sessions = [_open(services, source) for source in sources]
        # A look at the ledger can wait for another process's commit, and a first scan needs none.
        adopt_stored([session for session, source in zip(sessions, sources, strict=True) if source.is_in_ledger])
        yield from sessions


def main() -> None:
    gc.disable()
    assignments: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_receive, args=(assignments,), daemon=True).start()
    try:
        services = Services(strict=False)
        for _ in read_in_bulk(_assigned_sessions(services, assignments)):
            if services.ledger.problem:
                break
    finally:
        # An ordinary exit would wait for the thread that holds standard input. The caller redoes what was not saved.
        os._exit(0)


if __name__ == "__main__":
    main()

"""Reads in full the sources that a large scan read only in outline, so that their detail outlasts their files."""

import sqlite3

from costline.chats.period_sums import update_sums
from costline.ledger.schema import Books
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_SOURCES_AT_ONCE = 20  # For a server. What it has done is kept if it ends, and another server does not do it again.


def fill_in_outlines(services: Services, *, in_parallel: bool) -> Job[None]:
    """It costs one look at the ledger if there are none."""
    books = services.ledger.books()
    if books is None or books.outlines_saved == books.filled_in_to:
        return
    outlines_saved, failed_reads = books.outlines_saved, services.ledger.failed_reads
    for agent in books.inventory:
        paths = services.ledger_of(agent).paths_without_reader_state()
        step = max(len(paths), 1) if in_parallel else _SOURCES_AT_ONCE
        for start in range(0, len(paths), step):
            yield from _fill_in(services, agent, paths[start : start + step], in_parallel)
            if services.ledger.problem or services.ledger.failed_reads > failed_reads:
                return

    def note_done(_: sqlite3.Connection, now: Books) -> None:
        now.filled_in_to = outlines_saved

    services.ledger.write(note_done)
    # Without this, the next hook under a period's cap would have to link all these chats again.
    yield from update_sums(services, list(books.inventory), reads=True, needs_detail=True)


def _fill_in(services: Services, agent: str, paths: list[str], in_parallel: bool) -> Job[None]:
    from costline.chats.all_chats import may_be_read
    from costline.ingest.saving import save
    from costline.ingest.session_set import SessionSet, update

    sessions = SessionSet(services, services.agent(agent), needs_detail=True)
    readable = list(filter(may_be_read, sessions.open(paths)))
    yield from update(readable, in_parallel)
    yield from save(readable)

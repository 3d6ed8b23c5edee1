"""Writes what tracked sessions have read to the ledger."""

import sqlite3
from collections.abc import Callable, Iterable

from costline.ingest.tracked_session import TrackedSession
from costline.ledger.schema import Books
from costline.ledger.sums_writer import SumsWriter
from costline.ledger.writing import apply_change
from costline.runtime.jobs import Job

# Runs in the same transaction as the sessions' rows, if all of them were saved. It gets their new revisions by source.
WriteSums = Callable[[SumsWriter, dict[str, int]], None]


def commit(sessions: Iterable[TrackedSession], write_sums: WriteSums | None = None) -> None:
    """In one transaction. A session that another process has saved meanwhile is marked as overtaken."""
    with_displaced = dict.fromkeys(each for session in sessions for each in (*session.displaced, session))
    unsaved = [session for session in with_displaced if session.is_unsaved and not session.is_overtaken]
    if not (unsaved and unsaved[0].services.ledger.is_worth_trying()):
        return
    changes = [session.unsaved_change() for session in unsaved]

    def write(connection: sqlite3.Connection, books: Books) -> list[bool]:
        applied = [apply_change(connection, books, change) for change in changes]
        if write_sums and all(applied):
            revisions = {session.path: change.revision for session, change in zip(unsaved, changes, strict=True)}
            write_sums(SumsWriter(connection, books, unsaved[0].ledger), revisions)
        return applied

    outcomes = unsaved[0].services.ledger.write(write)
    if outcomes is None:
        return
    for session, change, was_applied in zip(unsaved, changes, outcomes, strict=True):
        if was_applied:
            session.note_saved(change.revision)
        else:
            session.note_overtaken()


def save(sessions: Iterable[TrackedSession], write_sums: WriteSums | None = None) -> Job[None]:
    """Record everything that was read, also where another process has recorded part of it."""
    sessions = list(sessions)
    commit(sessions, write_sums)
    for session in sessions:
        if session.is_overtaken:
            # The other process stopped at another place, so its record is carried forward instead.
            twin = session.twin()
            for _ in twin.update():
                yield None
            commit([twin])
            session.agree_with(twin)


def adopt_stored(sessions: list[TrackedSession]) -> None:
    """Have each session that the ledger holds go on from its record there."""
    for agent in {session.agent.name for session in sessions}:
        of_agent = [session for session in sessions if session.agent.name == agent]
        stored = of_agent[0].ledger.records([session.path for session in of_agent])
        for session in of_agent:
            if session.path in stored:
                session.adopt(stored[session.path])

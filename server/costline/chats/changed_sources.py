"""Finds which sources have changed since they were summed, without loading any of them."""

import os

from msgspec import Struct

from costline.agents.agent import Agent
from costline.chats.all_chats import list_roots
from costline.chats.groups import LOOK_AGAIN
from costline.ingest.discovery import FileDiscovery
from costline.ingest.session_set import SessionSet
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.sums import SumsState
from costline.runtime.jobs import Job
from costline.sources.source import Stamp

# The ledger keeps a number for each stamp. These stand for no stamp.
_ABSENT = 1  # It lies outside the roots, where no listing would show its arrival.
_UNUSED = 2  # It is there, and is in no report, so only its going matters.

_STAMPS_PER_STEP = 1024


class Survey(Struct, frozen=True):
    under_roots: set[str]
    changed: set[str]  # New, changed or gone.
    unlisted: set[str]  # Folders that could not be listed.


def survey(sessions: SessionSet, state: SumsState, stamps: dict[str, int]) -> Job[Survey]:
    agent = sessions.agent
    under_roots = set((yield from list_roots(sessions)))
    elsewhere = FileDiscovery(sessions.services, agent)
    for folder, deep in state.folders.items():
        elsewhere.on_disk(os.fsdecode(folder), deep)
    changed = (under_roots | elsewhere.listed) - stamps.keys()
    for count, (path, summed_at) in enumerate(stamps.items(), start=1):
        now = _number_now(agent, path, is_listed=path in under_roots)
        is_unchanged = now != _ABSENT if summed_at == _UNUSED else now == summed_at != LOOK_AGAIN
        if not is_unchanged:
            changed.add(path)
        if count % _STAMPS_PER_STEP == 0:
            yield None
    return Survey(under_roots, changed, {*sessions.discovery.unlisted, *elsewhere.unlisted})


def stamps_after_reading(sessions: SessionSet, looked_at: set[str]) -> dict[str, int | None]:
    """What `survey` will compare with next time. None is for a path that needs no further look."""
    agent, awaited = sessions.agent, sessions.discovery.awaited
    stamps: dict[str, int | None] = {}
    for path in looked_at - sessions.tracked.keys():
        # A file that is gone may be awaited by a chat that was not linked this time.
        stamps[path] = _number_for_gone(agent, path) if _number_now(agent, path) == _ABSENT else _UNUSED
    for path in awaited - sessions.tracked.keys():
        stamps[path] = _number_for_gone(agent, path)
    for path, session in sessions.tracked.items():
        stamps[path] = _number_as_read(session)
    return stamps


def _number_as_read(session: TrackedSession) -> int | None:
    if session.file.gone:
        return _number_for_gone(session.agent, session.path)
    stamp = session.stamp_when_read
    return LOOK_AGAIN if stamp is None or session.file.problem else _number_of(stamp)


def _number_for_gone(agent: Agent, path: str) -> int | None:
    """Deleted chats must cost a report nothing, and the listing of the roots shows any that comes back."""
    return None if agent.holds(path) else _ABSENT


def _number_now(agent: Agent, path: str, is_listed: bool = False) -> int:
    try:
        stamp = agent.stamp_of_listed(path) if is_listed else agent.source(path).stamp()
    except OSError:
        return LOOK_AGAIN
    return _number_of(stamp) if stamp else _ABSENT


def _number_of(stamp: Stamp) -> int:
    # Unlike that of a text, the hash of some integers is the same in every process.
    return hash((stamp.size, stamp.modified, stamp.revision, stamp.identity))

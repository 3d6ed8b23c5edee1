"""Finds which sources have changed since they were summed, without loading any of them."""

import os
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import astuple

from costline import VERSION
from costline.agents.agent import Agent
from costline.chats.floors import history_incomplete_before
from costline.ingest.discovery import FileDiscovery
from costline.ledger.schema import Books
from costline.ledger.sums import SumsState, read_sums
from costline.model.agent_name import AgentName
from costline.model.sums import SUMS_VERSION
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.sources.source import Stamp

if TYPE_CHECKING:
    from costline.ingest.session_set import SessionSet
    from costline.ingest.tracked_session import TrackedSession

# The ledger keeps a number for each stamp. These stand for no stamp.
LOOK_AGAIN = 0  # It equals no stamp, so the next report looks at the source again.
_ABSENT = 1  # It lies outside the roots, where no listing would show its arrival.
_UNUSED = 2  # It is there, and is in no report, so only its going matters.

_STAMPS_PER_STEP = 1024


class Outstanding(Struct, frozen=True):
    """What one agent's sums do not hold yet."""

    state: SumsState
    discovery: FileDiscovery | None  # The search that found it.
    under_roots: set[str]
    changed: set[str]  # New, changed or gone.


def basis_of_sums(history_incomplete_before: int) -> str:
    """Another release may link differently, and a repair can make a floor of any older chat."""
    return f"{VERSION} {SUMS_VERSION} {history_incomplete_before}"


def find_outstanding(services: Services, name: AgentName, books: Books, *, reads: bool) -> Job[Outstanding | None]:
    """None if the sums must all be made again. Without `reads`, it looks at no source."""
    stored = read_sums(services.ledger, name, lambda sums: (sums.state, sums.stamps() if reads else {}))
    if stored is None or stored[0].basis != basis_of_sums(history_incomplete_before(books)):
        return None
    state, stamps = stored
    if not reads:
        return Outstanding(state, None, under_roots=set(), changed=set())
    agent = services.agent(name)
    if state.reader_version != agent.version:
        return None
    discovery, elsewhere = FileDiscovery(services, agent), FileDiscovery(services, agent)
    under_roots = set((yield from discovery.under_roots()))
    for folder, deep in state.folders.items():
        elsewhere.on_disk(os.fsdecode(folder), deep)
    if set(map(os.fsencode, {*discovery.unlisted, *elsewhere.unlisted})) != state.troubles.unlisted:
        return None
    changed = under_roots.difference(stamps).union(elsewhere.listed.difference(stamps))
    changed.update((yield from _with_other_stamps(agent, stamps, under_roots)))
    return Outstanding(state, discovery, under_roots, changed)


def _with_other_stamps(agent: Agent, stamps: dict[str, int], listed: set[str]) -> Job[list[str]]:
    changed = []
    stamp_of_listed = agent.stamp_of_listed
    for count, (path, summed_at) in enumerate(stamps.items(), start=1):
        if count % _STAMPS_PER_STEP == 0:
            yield None
        # Nearly every source ends here, and this loop is most of what a later report does.
        try:
            if path in listed and (stamp := stamp_of_listed(path)) and _number_of(stamp) == summed_at:
                continue
        except OSError:
            pass
        now = _number_now(agent, path)
        is_unchanged = now != _ABSENT if summed_at == _UNUSED else now == summed_at != LOOK_AGAIN
        if not is_unchanged:
            changed.append(path)
    return changed


def stamps_after_reading(sessions: "SessionSet", looked_at: set[str]) -> dict[str, int | None]:
    """What `find_outstanding` will compare with next time. None is for a path that needs no further look."""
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


def _number_as_read(session: "TrackedSession") -> int | None:
    if session.file.gone:
        return _number_for_gone(session.agent, session.path)
    stamp = session.stamp_when_read
    return LOOK_AGAIN if stamp is None or session.file.problem else _number_of(stamp)


def _number_for_gone(agent: Agent, path: str) -> int | None:
    """Deleted chats must cost a report nothing, and the listing of the roots shows any that comes back."""
    return None if agent.holds(path) else _ABSENT


def _number_now(agent: Agent, path: str) -> int:
    try:
        stamp = agent.source(path).stamp()
    except OSError:
        return LOOK_AGAIN
    return _number_of(stamp) if stamp else _ABSENT


def _number_of(stamp: Stamp) -> int:
    # Unlike that of a text, the hash of some integers is the same in every process.
    return hash(astuple(stamp))

"""Reads what a period's cap must not miss, without linking anything."""

from functools import partial

from costline.agents import AGENT_NAMES
from costline.ingest.in_turn import find_unread
from costline.ingest.saving import commit, save
from costline.ingest.session_set import SessionSet, update
from costline.ingest.tracked_session import TrackedSession
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def read_recent_sources(services: Services, since: int, in_parallel: bool) -> Job[bool]:
    """Read into the ledger every source that was written since then, the newest first.

    Older ones that were never read come last: one of them may be what a recent fork was copied from. What was read
    is kept if the job is dropped. Returns whether every folder and database could be listed.
    """
    sets = [SessionSet(services, services.agent(name)) for name in AGENT_NAMES]
    modified: dict[str, int] = {}
    for sessions in sets:
        agent = sessions.agent
        paths = [path for root in agent.roots for path in sessions.discovery.on_disk(root, deep=True)]
        paths += sessions.discovery.in_likely_projects() + sessions.ledger.paths_from_clients()
        times = {path: agent.modified(path) for path in paths if agent.read_by_default(path)}
        known = sessions.ledger.all_paths() if paths else set()
        for session in sessions.open(path for path, time in times.items() if time >= since or path not in known):
            if session.listing == "none":
                session.list_in_reports("root")  # A link under a root leads to it.
        modified |= times
        yield None
    recent = [session for sessions in sets for session in sessions.tracked.values()]
    recent.sort(key=lambda session: modified[session.path], reverse=True)
    try:
        if not in_parallel:
            yield from _fill_in_changed_outlines(recent)
        yield from update(recent, in_parallel)
        for sessions in sets:
            yield from sessions.grow(partial(sessions.agent.named, discovery=sessions.discovery))
        yield from save(session for sessions in sets for session in sessions.tracked.values())
    except GeneratorExit:
        commit(recent)
        raise
    return not any(sessions.discovery.unlisted for sessions in sets)


def _fill_in_changed_outlines(sessions: list[TrackedSession]) -> Job[None]:
    """It reports progress only between sources, since a caller with a time limit can give up at any report.

    Nothing is kept of an outline that is half filled in, so a large one would hold up that caller every time.
    """
    backlog = yield from find_unread(session for session in sessions if session.is_outline)
    done, total = 0, sum(unread.size for unread in backlog)
    for unread in backlog:
        for _ in unread.session.update():
            yield None
        done += unread.size
        yield done, total

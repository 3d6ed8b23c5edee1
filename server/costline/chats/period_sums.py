"""Brings the ledger's sums by day up to date, so that they give what a report would."""

from collections.abc import Iterable
from functools import partial

from costline.agents import AGENT_NAMES
from costline.chats.chat import Chat
from costline.ingest.saving import commit, save
from costline.ingest.session_set import SessionSet, update
from costline.ledger.sums import paths_not_summed, write_sums
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_MOST_SUMMED_SINGLY = 24  # With more sources to sum than this, linking all of an agent's chats at once is quicker.


def read_recent_sources(services: Services, since: int, in_parallel: bool) -> Job[None]:
    """Read into the ledger every source that was written since then, the newest first.

    Older ones that were never read come last: one of them may be what a recent fork was copied from. What was read
    is kept if the job is dropped.
    """
    sets = [SessionSet(services, services.agent(name)) for name in AGENT_NAMES]
    modified: dict[str, int] = {}
    for sessions in sets:
        agent = sessions.agent
        paths = [path for root in agent.roots for path in sessions.discovery.on_disk(root, deep=True)]
        paths += sessions.ledger.paths_from_clients()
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
        yield from update(recent, in_parallel)
        for sessions in sets:
            yield from sessions.grow(partial(sessions.agent.named, discovery=sessions.discovery))
        yield from save(session for sessions in sets for session in sessions.tracked.values())
    except GeneratorExit:
        commit(recent)
        raise


def catch_up_sums(services: Services) -> Job[bool]:
    """Sum whatever any process has put in the ledger. No source is read. False if the sums could not be written."""
    books = services.ledger.books()
    if books is None:
        return False
    waiting, is_written = paths_not_summed(services.ledger), True
    for agent in AGENT_NAMES:
        paths, state = waiting.get(agent, []), books.sums.get(agent)
        is_kept_up = state is not None and state.prices == services.table.fingerprint
        if agent not in books.inventory or (is_kept_up and not paths):
            continue
        if is_kept_up and len(paths) <= _MOST_SUMMED_SINGLY and (yield from _sum_singly(services, agent, paths)):
            continue
        is_written &= yield from _sum_all(services, agent)
    return is_written


def _sum_singly(services: Services, agent: AgentName, paths: Iterable[str]) -> Job[bool]:
    """Through the chat of each source. False if that was not enough."""
    ledger, done = services.ledger_of(agent), set[str]()
    for path in paths:
        if path in done:
            continue
        chat = Chat(services, path, agent, reads=False)
        try:
            yield from chat.update()
        except UserError:
            return False
        if not (chat.tree and chat.tree.is_in_reports):
            return False
        yield from chat.save()
        write_sums(ledger, partial(chat.write_sums, new_revisions={}))
        done.update(chat.tree.sessions.tracked)
    books = services.ledger.books()
    still_waiting = set(paths_not_summed(services.ledger).get(agent, ()))
    return books is not None and agent in books.sums and still_waiting.isdisjoint(paths)


def _sum_all(services: Services, agent: AgentName) -> Job[bool]:
    from costline.chats.all_chats import scan_all_chats

    ledger, failed_reads = services.ledger_of(agent), services.ledger.failed_reads
    # Sources that are in no report are summed too, to nothing.
    waiting = ledger.records(paths_not_summed(services.ledger).get(agent, []))
    revisions: dict[str, int | None] = {path: stored.revision for path, stored in waiting.items()}
    found = yield from scan_all_chats(services, [agent], reads=False)
    revisions |= {path: session.revision for path, session in found.sets[0].tracked.items()}
    chats = [tree.for_ledger() for tree in found.trees]
    if services.ledger.failed_reads > failed_reads:
        return False
    prices = services.table.fingerprint
    return write_sums(ledger, lambda writer: writer.replace_all(chats, revisions, prices))

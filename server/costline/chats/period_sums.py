"""Brings the ledger's sums by day up to date, so that they give what linking every chat would."""

import os
import sqlite3
from collections.abc import Collection, Iterable
from functools import partial

from msgspec import Struct

from costline.agents import AGENT_NAMES
from costline.chats.all_chats import LinkedChats, scan_all_chats
from costline.chats.changed_sources import stamps_after_reading, survey
from costline.chats.floors import FOR_EVER, history_incomplete_before
from costline.chats.groups import LOOK_AGAIN, basis_of_sums, groups_of
from costline.chats.relinking import Relinking
from costline.ingest.saving import commit, save
from costline.ingest.session_set import SessionSet, update
from costline.ledger.schema import Books
from costline.ledger.sums import StoredSums, SumsState, Troubles, models_of, paths_not_summed, read_sums
from costline.ledger.sums_writer import NewSums, SumsWriter, write_sums
from costline.model.agent_name import AgentName
from costline.runtime.jobs import Job
from costline.runtime.services import Services


class SumsUpdate(Struct, frozen=True):
    """What it took to bring one agent's sums up to date."""

    linked: LinkedChats | None  # None if nothing had changed.
    is_whole: bool = False  # Every one of the agent's chats was linked.
    is_stored: bool = True  # If not, the ledger could not take the result, which is then always whole.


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
        yield from update(recent, in_parallel)
        for sessions in sets:
            yield from sessions.grow(partial(sessions.agent.named, discovery=sessions.discovery))
        yield from save(session for sessions in sets for session in sessions.tracked.values())
    except GeneratorExit:
        commit(recent)
        raise
    return not any(sessions.discovery.unlisted for sessions in sets)


def catch_up_sums(services: Services) -> Job[bool]:
    """Sum whatever any process has put in the ledger, without reading on. False if the sums could not be written."""
    books = services.ledger.books()
    if books is None:
        return False
    agents = [agent for agent in AGENT_NAMES if agent in books.inventory]
    updates = yield from update_sums(services, agents, reads=False)
    return all(each.is_stored for each in updates.values())


def update_sums(services: Services, agents: Collection[AgentName], *, reads: bool) -> Job[dict[AgentName, SumsUpdate]]:
    """With `reads`, first look at every source that still exists, and read what is new."""
    books, waiting = services.ledger.books(), paths_not_summed(services.ledger)
    updates = {}
    for agent in agents:
        if books and agent in books.sums:
            partial_update = yield from _sum_what_changed(services, agent, books, waiting.get(agent, []), reads=reads)
            if partial_update:
                updates[agent] = partial_update
    return updates | (
        yield from sum_everything(services, [each for each in agents if each not in updates], reads=reads)
    )


def sum_everything(services: Services, agents: list[AgentName], *, reads: bool) -> Job[dict[AgentName, SumsUpdate]]:
    if not agents:
        return {}
    books = services.ledger.books()
    failed_reads = services.ledger.failed_reads
    found = yield from scan_all_chats(services, agents, reads)
    whole_sums: dict[AgentName, tuple[NewSums, SumsState]] = {}
    for linked in found.by_agent:
        if books and services.ledger.failed_reads == failed_reads and _is_saved(linked):
            looked_at = set(linked.sessions.discovery.listed) if reads else set()
            new = _new_sums(linked, looked_at, books, reads=reads)
            whole_sums[linked.sessions.agent.name] = new, _state_of_whole(linked)
        yield None
    stored = _store_whole(services, whole_sums) if whole_sums else set()
    updates = {}
    for linked in found.by_agent:
        agent = linked.sessions.agent.name
        updates[agent] = SumsUpdate(linked, is_whole=True, is_stored=agent in stored)
    return updates


def _state_of_whole(linked: LinkedChats) -> SumsState:
    sessions = linked.sessions
    return SumsState(
        basis=basis_of_sums(linked.sources_missing_before),
        reader_version=sessions.agent.version,
        prices=sessions.services.table.fingerprint,
        troubles=_troubles_of(linked),
        folders=_folders_outside_roots(sessions),
    )


def _store_whole(services: Services, whole_sums: dict[AgentName, tuple[NewSums, SumsState]]) -> set[AgentName]:
    """Returns the agents whose sums were stored. They share one transaction, since each waits for the disk."""

    def write(connection: sqlite3.Connection, books: Books) -> set[AgentName]:
        stored = set()
        for agent, (new, state) in whole_sums.items():
            if SumsWriter(connection, books, services.ledger_of(agent)).replace_all(new, state):
                stored.add(agent)
        return stored

    return services.ledger.write(write) or set()


def _sum_what_changed(
    services: Services, agent: AgentName, books: Books, not_summed: list[str], *, reads: bool
) -> Job[SumsUpdate | None]:
    """None if that is not enough."""
    ledger, table, failed_reads = services.ledger, services.table, services.ledger.failed_reads
    stored = read_sums(ledger, agent, lambda sums: (sums.state, sums.stamps() if reads else {}))
    if stored is None or stored[0].basis != basis_of_sums(history_incomplete_before(books)):
        return None
    state, stamps = stored
    is_repriced = state.prices != table.fingerprint
    if not (reads or not_summed or is_repriced):
        return SumsUpdate(linked=None)

    sessions = SessionSet(services, services.agent(agent))
    changed, under_roots = set(not_summed), set[str]()
    if reads:
        if state.reader_version != sessions.agent.version:
            return None
        found = yield from survey(sessions, state, stamps)
        if _encoded(found.unlisted) != state.troubles.unlisted:
            return None
        changed, under_roots = changed | found.changed, found.under_roots
    if not (changed or is_repriced):
        return SumsUpdate(linked=None)

    repriced_models = _repriced_models(services, state) if is_repriced else set()
    groups = read_sums(ledger, agent, partial(_groups_that_used, models=repriced_models))
    if groups is None:
        return None
    relinking = Relinking(sessions, state.troubles, under_roots, reads=reads)
    linked = yield from relinking.run(changed, groups)
    if linked is None or ledger.failed_reads > failed_reads or not _is_saved(linked):
        return None
    troubles = _troubles_of(linked)
    if not troubles.strays <= state.troubles.strays or basis_of_sums(linked.sources_missing_before) != state.basis:
        return None  # A new stray can belong to any chat.
    troubles.ownerless &= state.troubles.ownerless

    def update_state(now: SumsState) -> bool:
        if (now.basis, now.prices, now.troubles) != (state.basis, state.prices, state.troubles):
            return False
        if is_repriced and now.checksums != state.checksums:
            return False  # Another process has summed more, at the old prices.
        now.prices, now.troubles = table.fingerprint, troubles
        now.folders |= _folders_outside_roots(sessions)
        for model in repriced_models:
            now.model_prices.pop(model, None)
        return True

    new = _new_sums(linked, relinking.looked_at, books, reads=reads)
    is_stored = write_sums(sessions.ledger, lambda writer: writer.replace_some(new, update_state))
    return SumsUpdate(linked) if is_stored else None


def _repriced_models(services: Services, state: SumsState) -> set[str]:
    return {model for model, prices in state.model_prices.items() if services.table.fingerprint_of(model) != prices}


def _groups_that_used(sums: StoredSums, models: set[str]) -> set[int]:
    every_group = sums.spend_by_group(0, FOR_EVER) if models else []
    return {number for number, chats in every_group if not models.isdisjoint(models_of(chats))}


def _is_saved(linked: LinkedChats) -> bool:
    """Sums that are stored must rest on nothing but what the ledger holds."""
    is_unsaved = any(session.is_unsaved for session in linked.sessions.tracked.values())
    return not is_unsaved and linked.sources_missing_before != FOR_EVER


def _new_sums(linked: LinkedChats, looked_at: set[str], books: Books, *, reads: bool) -> NewSums:
    sessions = linked.sessions
    if reads:
        stamps = stamps_after_reading(sessions, looked_at)
    else:
        stamps = dict.fromkeys([*looked_at, *sessions.tracked], LOOK_AGAIN)
    groups = groups_of(sessions.tracked.values(), zip(linked.trees, linked.chats, strict=True))
    return NewSums(groups, stamps, began_at=books.change, model_prices=sessions.services.table.fingerprint_of)


def _troubles_of(linked: LinkedChats) -> Troubles:
    sessions = linked.sessions
    return Troubles(
        unreadable=_encoded(path for path, session in sessions.tracked.items() if session.file.problem),
        strays=_encoded(stray.path for stray in linked.strays),
        unlisted=_encoded(sessions.discovery.unlisted),
        ownerless=_encoded(stray.path for stray in linked.ownerless),
    )


def _folders_outside_roots(sessions: SessionSet) -> dict[bytes, bool]:
    agent = sessions.agent
    return {
        os.fsencode(folder): deep
        for folder, deep in sessions.discovery.folders.items()
        if not (folder in agent.roots or agent.holds(folder + os.sep))
    }


def _encoded(paths: Iterable[str]) -> set[bytes]:
    return set(map(os.fsencode, paths))

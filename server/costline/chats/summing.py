"""Links an agent's chats, or those that have changed, and writes their sums by day to the ledger."""

import os
import sqlite3
from collections.abc import Iterable
from functools import partial

from costline.chats.all_chats import LinkedChats, scan_all_chats
from costline.chats.changed_sources import LOOK_AGAIN, Outstanding, basis_of_sums, stamps_after_reading
from costline.chats.floors import FOR_EVER
from costline.chats.groups import groups_of
from costline.chats.relinking import Relinking
from costline.ingest.session_set import SessionSet
from costline.ledger.schema import Books
from costline.ledger.sums import StoredSums, SumsState, Troubles, models_of, read_sums
from costline.ledger.sums_writer import NewSums, SumsWriter, write_sums
from costline.model.agent_name import AgentName
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def sum_all_chats(
    services: Services, agents: list[AgentName], *, reads: bool, needs_detail: bool
) -> Job[tuple[list[LinkedChats], set[AgentName]]]:
    """Returns each agent's chats, and the agents whose sums the ledger took."""
    books = services.ledger.books()
    failed_reads = services.ledger.failed_reads
    found = yield from scan_all_chats(services, agents, reads, needs_detail)
    whole_sums: dict[AgentName, tuple[NewSums, SumsState]] = {}
    for linked in found.by_agent:
        if books and services.ledger.failed_reads == failed_reads and _is_saved(linked):
            looked_at = set(linked.sessions.discovery.listed) if reads else set()
            new = _new_sums(linked, looked_at, books, reads=reads)
            whole_sums[linked.sessions.agent.name] = new, _state_of_whole(linked)
        yield None
    return found.by_agent, _store_whole(services, whole_sums) if whole_sums else set()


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


def sum_changed_chats(
    services: Services, agent: AgentName, outstanding: Outstanding, books: Books, *, reads: bool
) -> Job[LinkedChats | None]:
    """None if that is not enough."""
    ledger, table, state = services.ledger, services.table, outstanding.state
    failed_reads, is_repriced = ledger.failed_reads, state.prices != table.fingerprint
    # Only a first scan is in outline. Someone who just runs a report each week would otherwise never keep any detail.
    sessions = SessionSet(services, services.agent(agent), needs_detail=reads)
    sessions.discovery = outstanding.discovery or sessions.discovery
    repriced_models = _repriced_models(services, state) if is_repriced else set()
    groups = read_sums(ledger, agent, partial(_groups_that_used, models=repriced_models))
    if groups is None:
        return None
    relinking = Relinking(sessions, state.troubles, outstanding.under_roots, reads=reads)
    linked = yield from relinking.run(outstanding.changed, groups)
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
    return linked if is_stored else None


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

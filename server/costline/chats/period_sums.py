"""Brings the ledger's sums by day up to date, so that they give what linking every chat would.

Reading and linking are imported late, since a report with nothing new needs neither.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec import Struct

from costline.agents import AGENT_NAMES
from costline.chats.changed_sources import find_outstanding
from costline.ledger.schema import Books
from costline.ledger.sums import paths_not_summed
from costline.model.agent_name import AgentName
from costline.runtime.jobs import Job
from costline.runtime.services import Services

if TYPE_CHECKING:
    from costline.chats.all_chats import LinkedChats


class SumsUpdate(Struct, frozen=True):
    """What it took to bring one agent's sums up to date."""

    linked: "LinkedChats | None"  # None if nothing had changed.
    is_whole: bool = False  # Every one of the agent's chats was linked.
    is_stored: bool = True  # If not, the ledger could not take the result, which is then always whole.


def catch_up_sums(services: Services) -> Job[bool]:
    """Sum whatever any process has put in the ledger, without reading on. False if the sums could not be written."""
    books = services.ledger.books()
    if books is None:
        return False
    agents = [agent for agent in AGENT_NAMES if agent in books.inventory]
    updates = yield from update_sums(services, agents, reads=False)
    return all(each.is_stored for each in updates.values())


def update_sums(
    services: Services, agents: Collection[AgentName], *, reads: bool, needs_detail: bool = False
) -> Job[dict[AgentName, SumsUpdate]]:
    """With `reads`, first look at every source that still exists, and read what is new.

    With `needs_detail`, even a first scan reads in full.
    """
    books, waiting = services.ledger.books(), paths_not_summed(services.ledger)
    updates = {}
    for agent in agents:
        if books and agent in books.sums:
            update = yield from _sum_what_changed(services, agent, books, waiting.get(agent, []), reads=reads)
            if update:
                updates[agent] = update
    others = [agent for agent in agents if agent not in updates]
    return updates | (yield from sum_everything(services, others, reads=reads, needs_detail=needs_detail))


def sum_everything(
    services: Services, agents: list[AgentName], *, reads: bool, needs_detail: bool = False
) -> Job[dict[AgentName, SumsUpdate]]:
    if not agents:
        return {}
    from costline.chats.summing import sum_all_chats

    by_agent, stored = yield from sum_all_chats(services, agents, reads=reads, needs_detail=needs_detail)
    return {
        agent: SumsUpdate(linked, is_whole=True, is_stored=agent in stored)
        for agent, linked in zip(agents, by_agent, strict=True)
    }


def _sum_what_changed(
    services: Services, agent: AgentName, books: Books, not_summed: list[str], *, reads: bool
) -> Job[SumsUpdate | None]:
    """None if that is not enough."""
    outstanding = yield from find_outstanding(services, agent, books, reads=reads)
    if outstanding is None:
        return None
    outstanding.changed.update(not_summed)
    if not outstanding.changed and outstanding.state.prices == services.table.fingerprint:
        return SumsUpdate(linked=None)
    from costline.chats.summing import sum_changed_chats

    linked = yield from sum_changed_chats(services, agent, outstanding, books, reads=reads)
    return SumsUpdate(linked) if linked else None

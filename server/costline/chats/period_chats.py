"""The chats that spent anything within a span of time, at a cost that does not grow with the history before it."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from costline.chats.floors import history_incomplete_before
from costline.chats.period_sums import SumsUpdate, sum_everything, update_sums
from costline.ledger.sums import ChatSpend, StoredSums, SumsState, models_of, read_sums, repositories_of
from costline.model.agent_name import AgentName
from costline.model.repository import Repository
from costline.runtime.jobs import Job
from costline.runtime.services import Services

if TYPE_CHECKING:
    from costline.chats.all_chats import LinkedChats
    from costline.chats.tree import Tree

SpendByGroup = list[tuple[int, list[ChatSpend]]]


class _AgentSums(Struct, frozen=True):
    state: SumsState
    groups: SpendByGroup


class PeriodChats:
    """As of one look at the agents' folders. It is not kept up to date.

    Where the ledger's sums cannot be written or read, an agent's chats are all linked in memory, with the same result.
    """

    def __init__(self, services: Services, start: int, end: int, needs_detail: bool = False) -> None:
        """In Unix milliseconds. The end is not included. With `needs_detail`, no tree is only an outline."""
        self.chats: list[ChatSpend] = []  # A chat can have several entries, and some buckets lie outside the span.
        self.strays = 0  # Files and folders that cannot be read, and belong to no known chat.
        self.history_incomplete_before = 0  # Any total that reaches back before this time may lack calls.
        self.repositories: set[Repository] = set()  # Of all chats, whenever they ran.
        self.models: set[str] = set()  # Likewise.
        self.linked_trees: list[Tree] = []  # Every chat that had changed, and perhaps others.
        self._services, self._start, self._end = services, start, end
        self._needs_detail = needs_detail
        self._day_of: Callable[[int], object] | None = None
        self._from_sums: dict[AgentName, _AgentSums] = {}
        self._in_memory: list[LinkedChats] = []

    def load(self, agents: Collection[AgentName], day_of: Callable[[int], object] | None = None) -> Job[None]:
        """With `day_of`, an agent's chats may be added up by those days, into one entry that names none of them."""
        self._day_of = day_of
        services, needs_detail = self._services, self._needs_detail
        updates = yield from update_sums(services, agents, reads=True, needs_detail=needs_detail)
        unusable = [agent for agent, update in updates.items() if not self._take(agent, update)]
        made_again = yield from sum_everything(services, unusable, reads=True, needs_detail=needs_detail)
        for agent, update in made_again.items():
            self._take(agent, update)
        if self._from_sums:
            self._note_incomplete_before(history_incomplete_before(services.ledger.books()))

    def link_everything(self, agents: Collection[AgentName]) -> Job[None]:
        """In place of `load`, for a caller that needs every tree. It leaves the ledger's sums alone."""
        from costline.chats.all_chats import scan_all_chats

        for linked in (yield from scan_all_chats(self._services, agents, needs_detail=self._needs_detail)).by_agent:
            self._take(linked.sessions.agent.name, SumsUpdate(linked, is_whole=True))

    def _take(self, agent: AgentName, update: SumsUpdate) -> bool:
        """False if the agent's sums are needed and cannot be read."""
        if update.linked:
            self.linked_trees += update.linked.trees
        if update.linked and update.is_whole:
            self._in_memory.append(update.linked)
            self.chats += update.linked.chats
            self.repositories.update(repositories_of(update.linked.chats))
            self.models.update(models_of(update.linked.chats))
            self.strays += len(update.linked.ownerless)
            self._note_incomplete_before(update.linked.history_incomplete_before)
            return True
        sums = read_sums(self._services.ledger, agent, partial(self._read_span, agent))
        if sums is None:
            return False
        self._from_sums[agent] = sums
        self.chats += [chat for _, chats in sums.groups for chat in chats]
        self.repositories |= sums.state.repositories
        self.models.update(sums.state.model_prices)
        self.strays += len(sums.state.troubles.ownerless)
        self._note_incomplete_before(max(sums.state.losses.values(), default=0))
        return True

    def _read_span(self, agent: AgentName, sums: StoredSums) -> _AgentSums:
        if self._day_of:
            buckets = sums.totals(self._start, self._end, self._day_of)
            return _AgentSums(sums.state, [(0, [ChatSpend(agent, "", "", None, None, buckets)])])
        return _AgentSums(sums.state, sums.spend_by_group(self._start, self._end))

    def _note_incomplete_before(self, time: int) -> None:
        self.history_incomplete_before = max(self.history_incomplete_before, time)

    def trees(self, is_wanted: Callable[[ChatSpend], bool]) -> "Job[list[Tree]]":
        """Load the chats of which any entry is wanted, for what sums cannot tell. Others may come with them."""
        found = [tree for linked in self._in_memory for tree in linked.trees]
        for agent, sums in self._from_sums.items():
            groups = {number for number, chats in sums.groups if any(map(is_wanted, chats))}
            if groups:
                found += yield from trees_of_groups(self._services, agent, sums.state, groups, self._needs_detail)
        return found


def trees_of_groups(
    services: Services, agent: AgentName, state: SumsState, groups: set[int], needs_detail: bool = True
) -> "Job[list[Tree]]":
    """Other chats may come with them."""
    from costline.chats.relinking import Relinking
    from costline.ingest.session_set import SessionSet

    sessions = SessionSet(services, services.agent(agent), needs_detail)
    linked = yield from Relinking(sessions, state.troubles, under_roots=(), reads=True).run((), groups)
    if linked is None:
        linked = (yield from sum_everything(services, [agent], reads=True, needs_detail=needs_detail))[agent].linked
    return linked.trees if linked else []

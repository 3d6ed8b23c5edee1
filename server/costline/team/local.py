"""What this machine's ledger holds, in groups of chats that each have a version."""

from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

from msgspec import Struct, msgpack

from costline.agents import AGENT_NAMES
from costline.chats.filling_in import fill_in_outlines
from costline.chats.floors import history_incomplete_before
from costline.chats.period_chats import trees_of_groups
from costline.chats.period_sums import update_sums
from costline.chats.tree import Tree
from costline.ledger.schema import Books
from costline.ledger.sums import GroupRecord, StoredSums, SumsState, key_number, read_sums
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.queries.origin import host_name, origin_of
from costline.queries.projects import Projects
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import real_path, state_dir
from costline.team.forgotten import forgotten_chats
from costline.team.glance import Glance
from costline.team.names import digest, without_path

T = TypeVar("T")

_ROWS_VERSION = 2  # Raise it when the same chats give other rows, so that they are sent again.


class Machine(Struct):
    """All that is sent about the machine itself, with the columns of `costline.ledgers`."""

    person: str
    machine: str
    place: str
    unreadable_files: int
    incomplete_before: int
    models: list[str]


class Group(NamedTuple):
    agent: AgentName
    number: int
    keys: list[int]


class LocalLedger(NamedTuple):
    """As of one look at the agents' folders."""

    services: Services
    books: Books
    machine: Machine
    projects: Projects
    groups: dict[str, Group]  # By version, which changes with anything that can change the rows of the group's chats.
    states: dict[AgentName, SumsState]
    forgotten: list[str]  # The chats that were forgotten since the last sync.

    def trees(self, versions: Collection[str]) -> Job[list[tuple[str, Tree]]]:
        """The chats of these groups, each with its group's version."""
        found = []
        for agent, state in self.states.items():
            groups = {version: self.groups[version] for version in versions if self.groups[version].agent == agent}
            if not groups:
                continue
            version_by_key = {key: version for version, group in groups.items() for key in group.keys}
            numbers = {group.number for group in groups.values()}
            failed_reads = self.services.ledger.failed_reads
            for tree in (yield from trees_of_groups(self.services, agent, state, numbers)):
                keys = map(key_number, (tree.root.id, *sorted(tree.paths())))
                if version := next(filter(None, map(version_by_key.get, keys)), None):
                    found.append((version, tree))
            if self.services.ledger.failed_reads > failed_reads:
                raise ledger_unusable(self.services)
        return found


def ledger_unusable(services: Services) -> UserError:
    """The session files alone can lack chats, which would then be taken for forgotten."""
    return UserError(f"nothing was sent. {services.ledger.problem or 'The ledger changed meanwhile; try again.'}")


def glance_at_ledger(services: Services) -> Job[Glance]:
    """Bring the ledger up to date first. Raises UserError if it cannot be read and written."""
    books = yield from _update(services)
    states = [_read(services, agent, lambda sums: sums.state) for agent in AGENT_NAMES]
    return Glance(books.sync_marks, state_of(books, _machine(services, books, states)), origin_of(services.config.team))


def state_of(books: Books, machine: Machine) -> str:
    """It changes with anything that a sync would send. The books hold checksums of all the sources and their sums."""
    checksums = sorted(books.inventory.items()), sorted(books.sums.items())
    return digest(repr((_ROWS_VERSION, books.identity, checksums, machine)))


def _update(services: Services) -> Job[Books]:
    # Cache misses are sent too, and an outline does not show all their causes.
    yield from fill_in_outlines(services, in_parallel=True)
    updates = yield from update_sums(services, AGENT_NAMES, reads=True, needs_detail=True)
    books = services.ledger.books()
    if books is None or not all(update.is_stored for update in updates.values()):
        raise ledger_unusable(services)
    return books


def _read(services: Services, agent: AgentName, work: Callable[[StoredSums], T]) -> T:
    found = read_sums(services.ledger, agent, work)
    if found is None:
        raise ledger_unusable(services)
    return found


def read_ledger(services: Services) -> Job[LocalLedger]:
    """Like `glance_at_ledger`, in full."""
    forgotten = forgotten_chats()
    books = yield from _update(services)
    states: dict[AgentName, SumsState] = {}
    records: dict[AgentName, dict[int, GroupRecord]] = {}
    for agent in AGENT_NAMES:
        states[agent], records[agent] = _read(services, agent, lambda sums: (sums.state, sums.all_groups()))

    # What other chats showed of their repositories can move a chat to another project.
    repositories = {repository for state in states.values() for repository in state.repositories}
    of_projects = digest(repr(sorted(map(repr, repositories))))
    groups = {}
    for agent, state in states.items():
        troubles = sorted(state.troubles.strays | state.troubles.unreadable)
        basis = digest(
            repr((_ROWS_VERSION, agent, state.basis, state.reader_version, state.prices, of_projects, troubles))
        )
        for number, record in records[agent].items():
            groups[digest(basis + msgpack.encode(record).hex())] = Group(agent, number, record.keys)
    machine = _machine(services, books, states.values())
    return LocalLedger(services, books, machine, Projects(repositories), groups, states, forgotten)


def _machine(services: Services, books: Books, states: Collection[SumsState]) -> Machine:
    origin = origin_of(services.config.team)
    losses = [time for state in states for time in state.losses.values()]
    return Machine(
        person=origin.person,
        machine=origin.machine,
        place=digest(f"{host_name()}:{real_path(state_dir())}"),
        unreadable_files=sum(len(state.troubles.ownerless) for state in states),
        incomplete_before=max([history_incomplete_before(books), *losses]),
        models=sorted({without_path(model) for state in states for model in state.model_prices}),
    )

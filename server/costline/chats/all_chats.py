"""Every chat under the agents' roots, with those that only the ledger remembers."""

from collections.abc import Collection, Container, Iterable
from functools import cached_property

from msgspec import Struct

from costline.agents import AGENT_NAMES
from costline.chats.deduplication import Deduplicator, FirstHolders
from costline.chats.floors import history_incomplete_before, undated_files, unlisted_folders, unplaced_files
from costline.chats.tree import Tree
from costline.ingest.saving import save
from costline.ingest.session_set import SessionSet, update, update_without_reading
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.records import Stored
from costline.ledger.sums import ChatSpend
from costline.model.agent_name import AgentName
from costline.model.facts import SessionFile
from costline.model.tree import Node, forest
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within

_TREES_AT_ONCE = 64  # Their keys are all in memory together.


class LinkedChats(Struct, dict=True):
    """The chats in one set of sources."""

    sessions: SessionSet
    trees: list[Tree]
    strays: list[SessionFile]  # Files and folders that cannot be read well enough to say whose they are.
    ownerless: list[SessionFile]  # Those of them that lie in no chat's own folder.
    sources_missing_before: int  # The ledger may lack whole sources from before this time.

    @cached_property
    def chats(self) -> list[ChatSpend]:
        """One for each tree."""
        return [tree.spend() for tree in self.trees]

    @property
    def history_incomplete_before(self) -> int:
        """Any total that reaches back before this time may lack calls: the ledger was damaged or cannot be read."""
        return max([self.sources_missing_before, *(session.lost_at for session in self.sessions.tracked.values())])


class AllChats(Struct, frozen=True):
    """The result of one scan. It is not kept up to date."""

    by_agent: list[LinkedChats]

    @property
    def sets(self) -> list[SessionSet]:
        return [linked.sessions for linked in self.by_agent]

    @property
    def trees(self) -> list[Tree]:
        return [tree for linked in self.by_agent for tree in linked.trees]

    @property
    def strays(self) -> list[SessionFile]:
        """Files and folders that cannot be read, and belong to no known chat."""
        return [stray for linked in self.by_agent for stray in linked.ownerless]

    @property
    def history_incomplete_before(self) -> int:
        return max((linked.history_incomplete_before for linked in self.by_agent), default=0)


def scan_all_chats(
    services: Services, agents: Iterable[AgentName] = AGENT_NAMES, reads: bool = True, needs_detail: bool = False
) -> Job[AllChats]:
    """Load and link everything. Without `reads`, the chats are as the ledger has them."""
    failed_reads = services.ledger.failed_reads
    sets = [SessionSet(services, services.agent(name), needs_detail) for name in agents]
    to_read = []
    for sessions in sets:
        on_disk = yield from sessions.discovery.under_roots()
        stored = sessions.ledger.all_records()
        to_read += yield from open_for_reports(sessions, [*on_disk, *stored], stored, set(on_disk), reads=reads)
    yield from update(to_read)
    for sessions in sets:
        yield from add_named(sessions, reads=reads)
    return AllChats((yield from save_and_link(services, sets, failed_reads)))


def may_be_read(session: TrackedSession) -> bool:
    """A source under a root that was taken out of the settings keeps its history, and is no longer read."""
    return session.listing != "root" or session.agent.holds(session.path)


def open_for_reports(
    sessions: SessionSet, paths: Collection[str], stored: dict[str, Stored], on_disk: Container[str], *, reads: bool
) -> Job[list[TrackedSession]]:
    """Open the paths that are in reports for their own sake. Returns the sessions that are still to be read."""

    def is_in_reports(path: str) -> bool:
        is_listed = path in stored and stored[path].record.listing != "none"
        return (is_listed or (reads and path in on_disk)) and sessions.agent.read_by_default(path)

    to_read: list[TrackedSession] = []
    left_unread: list[TrackedSession] = []
    for session in sessions.open(filter(is_in_reports, paths), stored):
        is_read = reads and (session.path in on_disk or may_be_read(session))
        if is_read and session.listing == "none":
            session.list_in_reports("root")  # A link under a root leads to it.
        (to_read if is_read else left_unread).append(session)
    yield from update_without_reading(left_unread)
    return to_read


def add_named(sessions: SessionSet, *, reads: bool) -> Job[None]:
    """Add the sources that others point to, wherever they lie."""
    agent, discovery = sessions.agent, sessions.discovery
    sessions.track_displaced(list(sessions.tracked.values()))
    unread = {
        path for path, session in sessions.tracked.items() if not (discovery.has_listed(path) or may_be_read(session))
    }

    def named_by_those_read(known: dict[str, SessionFile]) -> Iterable[str]:
        readable = {path: file for path, file in known.items() if path not in unread} if unread else known
        return agent.named(readable, discovery)

    if reads:
        yield from sessions.grow(named_by_those_read)
    if unread or not reads:
        yield from sessions.grow(lambda known: agent.named(known, discovery), reads=False)


def save_and_link(services: Services, sets: list[SessionSet], failed_reads: int) -> Job[list[LinkedChats]]:
    """`failed_reads` is the ledger's count of them from before the first source was loaded."""
    yield from save(session for sessions in sets for session in sessions.tracked.values())
    services.maintain()
    books = services.ledger.books()
    missing_before = history_incomplete_before(books if services.ledger.failed_reads == failed_reads else None)
    found = []
    for sessions in sets:
        found.append((yield from _link(sessions, missing_before)))
    return found


def _link(sessions: SessionSet, missing_before: int) -> Job[LinkedChats]:
    nodes = sessions.agent.link(sessions.files) if sessions.tracked else []  # That would import its linker.
    members = forest(nodes)
    folders = unlisted_folders(sessions)
    strays = unplaced_files(sessions, nodes) + folders
    strays_by_chat, ownerless = _place_strays(sessions, strays, folders, [tree[0] for tree in members])
    trees = [Tree(sessions, tree, strays_by_chat.get(tree[0].id, []), missing_before) for tree in members]
    has_rivals = [tree for tree in members if len(tree) > 1 or len(tree[0].streams) > 1 or tree[0].owners]
    first_holders = FirstHolders(sessions)
    for start in range(0, len(has_rivals), _TREES_AT_ONCE):
        deduplicators = [
            Deduplicator(sessions, tree, first_holders) for tree in has_rivals[start : start + _TREES_AT_ONCE]
        ]
        sessions.fetch_keys({path for deduplicator in deduplicators for path in deduplicator.paths})
        for deduplicator in deduplicators:
            yield from deduplicator.deduplicate()
        for deduplicator in deduplicators:
            deduplicator.release()
        yield None
    undated = undated_files([tree[0] for tree in members])
    return LinkedChats(sessions, trees, strays + undated, ownerless + undated, missing_before)


def _place_strays(
    sessions: SessionSet, strays: list[SessionFile], folders: list[SessionFile], roots: list[Node]
) -> tuple[dict[str, list[SessionFile]], list[SessionFile]]:
    """The strays that may belong to each chat, and those that lie in no chat's own folder."""
    agent = sessions.agent
    by_chat: dict[str, list[SessionFile]] = {}
    ownerless = []
    for stray in strays:
        owners = [root for root in roots if is_within(stray.path, agent.own_folder(root.path))][:1]
        if not owners:
            ownerless.append(stray)
            if stray in folders:
                owners = [root for root in roots if agent.may_hold_children(stray.path, root.path)]
        for root in owners:
            by_chat.setdefault(root.id, []).append(stray)
    return by_chat, ownerless

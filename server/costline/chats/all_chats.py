"""Every chat under the agents' roots, with those that only the ledger remembers."""

from collections.abc import Iterable
from typing import NamedTuple

from costline.agents import AGENT_NAMES
from costline.chats.deduplication import Deduplicator
from costline.chats.floors import history_incomplete_before, unlisted_folders, unplaced_files
from costline.chats.tree import Tree
from costline.ingest.saving import save
from costline.ingest.session_set import SessionSet, update, update_without_reading
from costline.ingest.tracked_session import TrackedSession
from costline.model.agent_name import AgentName
from costline.model.facts import SessionFile
from costline.model.tree import Node, forest
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within

_TREES_AT_ONCE = 64  # Their keys are all in memory together.


class AllChats(NamedTuple):
    """The result of one scan. It is not kept up to date."""

    sets: list[SessionSet]
    trees: list[Tree]
    strays: list[SessionFile]  # Files and folders that cannot be read, and belong to no known chat.
    # Any total that reaches back before this time may lack calls, because the ledger is damaged or cannot be read.
    history_incomplete_before: int


def scan_all_chats(services: Services, agents: Iterable[AgentName] = AGENT_NAMES, reads: bool = True) -> Job[AllChats]:
    """Without `reads`, the chats are as the ledger has them."""
    failed_reads = services.ledger.failed_reads
    sets = [SessionSet(services, services.agent(name)) for name in agents]
    to_read = []
    for sessions in sets:
        to_read += yield from _open_all(sessions, reads)
    yield from update(to_read)
    for sessions in sets:
        sessions.track_displaced(list(sessions.tracked.values()))
        yield from _add_named(sessions, reads)
    yield from save(session for sessions in sets for session in sessions.tracked.values())
    services.maintain()

    books = services.ledger.books()
    incomplete_before = history_incomplete_before(books if services.ledger.failed_reads == failed_reads else None)
    trees, strays = [], []
    for sessions in sets:
        own_trees, own_strays = yield from _link(sessions, incomplete_before)
        trees += own_trees
        strays += own_strays
    losses = [session.lost_at for sessions in sets for session in sessions.tracked.values() if session.file.lost_calls]
    return AllChats(sets, trees, strays, max([incomplete_before, *losses]))


def may_be_read(session: TrackedSession) -> bool:
    """A source under a root that was taken out of the settings keeps its history, and is no longer read."""
    return session.listing != "root" or session.agent.holds(session.path)


def _open_all(sessions: SessionSet, reads: bool) -> Job[list[TrackedSession]]:
    """Returns the sessions that are still to be read."""
    agent = sessions.agent
    on_disk = []
    for root in agent.roots:
        on_disk += sessions.discovery.on_disk(root, deep=True)
        yield None
    stored = sessions.ledger.all_records()
    listed = [path for path, (_, record) in stored.items() if record.listing != "none"]
    paths = [*on_disk, *listed] if reads else listed
    to_read: list[TrackedSession] = []
    left_unread: list[TrackedSession] = []
    for session in sessions.open(filter(agent.read_by_default, paths), stored):
        is_read = reads and (sessions.discovery.has_listed(session.path) or may_be_read(session))
        if is_read and session.listing == "none":
            session.list_in_reports("root")  # A link under a root leads to it.
        (to_read if is_read else left_unread).append(session)
    yield from update_without_reading(left_unread)
    return to_read


def _add_named(sessions: SessionSet, reads: bool) -> Job[None]:
    """Add the sources that others point to, wherever they lie."""
    agent, discovery = sessions.agent, sessions.discovery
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


def _link(sessions: SessionSet, incomplete_before: int) -> Job[tuple[list[Tree], list[SessionFile]]]:
    nodes = sessions.agent.link(sessions.files)
    members = forest(nodes)
    strays_by_chat, strays = _place_strays(sessions, nodes, [tree[0] for tree in members])
    trees = [Tree(sessions, tree, strays_by_chat.get(tree[0].id, []), incomplete_before) for tree in members]
    has_rivals = [tree for tree in members if len(tree) > 1 or len(tree[0].streams) > 1 or tree[0].owners]
    for start in range(0, len(has_rivals), _TREES_AT_ONCE):
        deduplicators = [Deduplicator(sessions, tree) for tree in has_rivals[start : start + _TREES_AT_ONCE]]
        sessions.fetch_keys({path for deduplicator in deduplicators for path in deduplicator.paths})
        for deduplicator in deduplicators:
            yield from deduplicator.deduplicate()
        for deduplicator in deduplicators:
            deduplicator.release()
        yield None
    return trees, strays


def _place_strays(
    sessions: SessionSet, nodes: list[Node], roots: list[Node]
) -> tuple[dict[str, list[SessionFile]], list[SessionFile]]:
    """The strays that may belong to each chat, and those that lie in no chat's own folder."""
    agent, folders = sessions.agent, unlisted_folders(sessions)
    by_chat: dict[str, list[SessionFile]] = {}
    ownerless = []
    for stray in unplaced_files(sessions, nodes) + folders:
        owners = [root for root in roots if is_within(stray.path, agent.own_folder(root.path))][:1]
        if not owners:
            ownerless.append(stray)
            if stray in folders:
                owners = [root for root in roots if agent.may_hold_children(stray.path, root.path)]
        for root in owners:
            by_chat.setdefault(root.id, []).append(stray)
    return by_chat, ownerless

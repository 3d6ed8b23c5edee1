"""Divides sources into groups that can be linked apart, and keeps a live chat's group up to date in the ledger."""

from collections.abc import Collection, Iterable

from costline.agents.agent import Agent
from costline.chats.changed_sources import LOOK_AGAIN, basis_of_sums
from costline.chats.tree import Tree
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.sums import ChatGroup, ChatSpend, SumsState, key_number
from costline.ledger.sums_writer import NewSums, SumsWriter
from costline.model.facts import SessionFile
from costline.model.forks import COPIED


def link_keys(agent: Agent, file: SessionFile) -> set[int]:
    return {key_number(key) for key in {file.path, *agent.link_keys(file)} if key}


def groups_of(sessions: Collection[TrackedSession], chats: Iterable[tuple[Tree, ChatSpend]]) -> list[ChatGroup]:
    """Every source and every chat is in exactly one group."""
    leaders: dict[int, int] = {}  # Following these from any key of a group ends at one key, its leader.

    def leader_of(key: int) -> int:
        while (above := leaders[key]) != key:
            leaders[key] = leaders[above]  # This halves the way for the next search.
            key = leaders[key]
        return key

    def join(keys: set[int]) -> int:
        known = [leader_of(key) for key in leaders.keys() & keys]
        leader = known[0] if known else next(iter(keys))
        leaders.update(dict.fromkeys((*known, *keys), leader))
        return leader

    session_keys = [join(link_keys(session.agent, session.file)) for session in sessions]
    chat_keys = [(chat, join({key_number(tree.root.id), *map(key_number, tree.paths())})) for tree, chat in chats]
    groups: dict[int, ChatGroup] = {}
    for key in leaders:
        leader = leader_of(key)
        if leader not in groups:
            groups[leader] = ChatGroup()
        groups[leader].keys.append(key)
    for session, key in zip(sessions, session_keys, strict=True):
        group = groups[leader_of(key)]
        group.revisions[session.path] = session.revision
        group.lost_at = max(group.lost_at, session.lost_at)
    for chat, key in chat_keys:
        groups[leader_of(key)].chats.append(chat)
    return list(groups.values())


def write_sums_of_chat(
    tree: Tree, writer: SumsWriter, new_revisions: dict[str, int], history_incomplete_before: int
) -> None:
    """For a chat that is being saved, so that its spend counts in every cap without being loaded again.

    It writes only if the chat stands alone, so that a full linking must give the same. Any other chat stays marked as
    not summed, and is linked with its whole group when a total is next needed.
    """
    tracked, table = tree.sessions.tracked, tree.sessions.services.table
    paths = tree.paths()
    if not paths <= tracked.keys() or any(node.owners for node in tree.nodes):
        return
    paths.update(filter(tree.agent.is_description, tracked))
    sessions = [tracked[path] for path in paths]
    for session in sessions:
        is_always_linked = session.listing != "none" and tree.agent.read_by_default(session.path)
        is_saved = session.path in new_revisions or not session.is_unsaved
        if not (is_always_linked and is_saved) or session.file.problem:
            return
        if COPIED in session.file.sums:
            return  # A fork's file can also stand in for the chat that it was made from.
    groups = groups_of(sessions, [(tree, tree.spend())])
    for group in groups:
        group.revisions.update((path, new_revisions[path]) for path in group.revisions.keys() & new_revisions.keys())

    def is_alike(state: SumsState) -> bool:
        is_current = state.basis == basis_of_sums(history_incomplete_before) and state.prices == table.fingerprint
        return is_current and not (state.troubles.strays or state.troubles.unreadable)

    new = NewSums(groups, dict.fromkeys(paths, LOOK_AGAIN), began_at=0, model_prices=table.fingerprint_of)
    writer.replace_some(new, is_alike)

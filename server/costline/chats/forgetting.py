"""Removes chats from the ledger at the user's wish. Nothing else ever removes a call."""

import os
from contextlib import suppress
from typing import NamedTuple

from costline.chats.all_chats import scan_all_chats
from costline.chats.chat import Chat
from costline.chats.targets import resolve_typed, typed_target
from costline.chats.tree import Tree
from costline.ingest.saving import save
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.erasure import erase
from costline.model.caps import SCOPES
from costline.model.errors import UserError
from costline.model.facts import MAIN
from costline.model.forks import COPIED
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within, spellings


class ChatToForget(NamedTuple):
    tree: Tree
    sources: list[TrackedSession]
    names: list[str]  # What its cap and its notices are filed under.

    @property
    def remaining_files(self) -> list[str]:
        """Those that hold nothing but this chat."""
        own_files = {session.path for session in self._remaining if session.source.file == session.path}
        return sorted(filter(os.path.exists, own_files))  # A source can live on in its supplement alone.

    @property
    def remaining_databases(self) -> list[str]:
        databases = {session.source.file for session in self._remaining if session.source.file != session.path}
        for session in self._remaining:
            supplement = session.agent.supplement_of(session.path)
            with suppress(OSError):
                if supplement and session.path in session.agent.sources_in(supplement):
                    databases.add(supplement)
        return sorted(databases)

    @property
    def _remaining(self) -> list[TrackedSession]:
        return [session for session in self.sources if not session.file.gone]


def find_chats_to_forget(services: Services, text: str) -> Job[list[ChatToForget]]:
    """The chat that a target names, or all the chats in or under a folder."""
    target = typed_target(services, text)
    if target.cwd is None:
        seed = yield from resolve_typed(services, text)
        chats = [Chat(services, *seed)] if seed else []
    else:
        chats = yield from _chats_in(services, target.cwd)
    found: dict[tuple[str, str], ChatToForget] = {}
    for chat in chats:
        yield from chat.update()
        if chat.tree:
            sources = _sources_of(chat.tree)
            names = [*chat.names, *(node.id for node in chat.tree.nodes)]
            key = chat.tree.agent.name, chat.tree.root.id
            if key in found:
                sources += found[key].sources
            found[key] = ChatToForget(chat.tree, sources, names)
    return list(found.values())


def _chats_in(services: Services, folder: str) -> Job[list[Chat]]:
    def is_inside(cwd: str | None) -> bool:
        return cwd is not None and any(is_within(path, top) for path in spellings(cwd) for top in spellings(folder))

    found = yield from scan_all_chats(services)
    seeds = {(tree.root.path, tree.agent.name) for tree in found.trees if is_inside(tree.cwd)}
    for sessions in found.sets:
        # Chats that somebody only looked at are in the ledger too, though in no report.
        for path, stored in sessions.ledger.all_records().items():
            if path not in sessions.tracked and is_inside(stored.record.file.facts.cwd):
                seeds.add((path, sessions.agent.name))
    return [Chat(services, path, agent) for path, agent in sorted(seeds)]


def _sources_of(tree: Tree) -> list[TrackedSession]:
    """Finding a tree also opens other chats' sources, such as the one that it was forked from. Those must stay."""
    sessions = tree.sessions
    ids = {node.id for node in tree.nodes}
    sessions.open(path for session_id in ids for path in sessions.ledger.paths_of(session_id))
    of_other_chats = {
        file.path
        for node in sessions.agent.link(sessions.files)
        if node.id not in ids
        for file in (node.titled, *(stream.file for stream in node.streams if stream.name == MAIN))
        if file
    }
    return [session for path, session in sessions.tracked.items() if path not in of_other_chats]


def _forget_copies_in_forks(services: Services, chats: list[ChatToForget]) -> Job[None]:
    """A fork's copy of a chat's calls would otherwise stand in for that chat, and bring it back."""
    ids = {node.id for chat in chats for node in chat.tree.nodes}
    # In full, since filling in an outline later would bring its copies back.
    found = yield from scan_all_chats(services, sorted({chat.tree.agent.name for chat in chats}), needs_detail=True)
    every_node = [node for tree in found.trees for node in tree.nodes]
    # A fork of a fork has the same copies, and they would seem to be calls that its source's file lacks.
    while further := {node.id for node in every_node if node.copied_from in ids} - ids:
        ids |= further
    # A file can name its source itself. For old forks, only linking shows it.
    linked = {stream.file.path for node in every_node if node.copied_from in ids for stream in node.streams}
    forks = [
        session
        for sessions in found.sets
        for path, session in sessions.tracked.items()
        if COPIED in session.file.sums and (path in linked or session.file.facts.forked_from in ids)
    ]
    for session in forks:
        for _ in session.forget_stream(COPIED):
            yield None
    yield from save(forks)


def forget(services: Services, chats: list[ChatToForget]) -> Job[list[str]]:
    """Returns the damaged copies of the ledger that had to be deleted."""
    yield from _forget_copies_in_forks(services, chats)
    deleted = erase(services.ledger, {session.ledger.name(session.path) for chat in chats for session in chat.sources})
    try:
        services.shared_state.forget([name for chat in chats for name in chat.names])
        for period in SCOPES:
            services.shared_state.write("spent", period, None)  # These totals included the chats.
    except OSError as error:
        raise UserError(f"the chats' caps in {services.shared_state.folder} cannot be removed: {error}") from None
    return deleted

"""The chats that have been active today, each kept up to date."""

import os
from collections.abc import Iterator
from contextlib import suppress

from costline.agents import AGENT_NAMES
from costline.agents.agent import Agent
from costline.chats.all_chats import scan_all_chats
from costline.chats.chat import Chat
from costline.chats.period_sums import catch_up_sums, update_sums
from costline.chats.tree import Tree
from costline.ingest.discovery import FileDiscovery
from costline.ledger.sums import ChatSpend, as_stored_text, chats_between
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within
from costline.sources.source import ChangeEvent, WatchedFolder

ChatKey = tuple[AgentName, str]  # The agent, and the id of the chat's own session.

_CLOCK_SLACK = 2000  # Milliseconds. Some file systems round modification times down this far.


class ActiveChats:
    """Like a chat, it is told what may have changed and then updated.

    After that it holds, once each, every chat that counts in reports and has had a call or a prompt in the span of
    time that was given. It learns of them from the ledger's sums and from change events, and so opens no other chat.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._chats: dict[ChatKey, Chat] = {}
        self._start = self._end = 0
        self._must_scan = self._must_list = True
        self._events: dict[ChangeEvent, None] = {}  # Those that may tell of a source that no held chat has.
        self._listed: dict[ChatKey, int] = {}  # When each chat was last active, as the ledger last said.
        self._is_interrupted = False

    @property
    def chats(self) -> list[Chat]:
        return list(self._chats.values())

    @property
    def agents(self) -> list[Agent]:
        return [self._services.agent(name) for name in AGENT_NAMES]

    def watched_folders(self) -> Iterator[WatchedFolder]:
        for agent in self.agents:
            yield from (WatchedFolder(root, agent.is_searched_in_depth(root)) for root in agent.roots)
        for chat in self._chats.values():
            yield from chat.watched_folders()

    # What the next update should do.

    def look_again(self) -> None:
        """Anything at all may have changed."""
        self._must_scan = True

    def notice_ledger_change(self) -> None:
        self._must_list = True

    def notice(self, event: ChangeEvent) -> None:
        readers = [chat for chat in self._chats.values() if _reads(chat, event)]
        for chat in readers:
            chat.notice(event)
        if not any(chat.tree and chat.tree.nodes_in([event.path]) for chat in readers):
            self._events[event] = None

    def poll(self) -> list[str]:
        """The held chats' files that have changed with no event to say so."""
        return [file for chat in self._chats.values() for file in chat.poll()]

    # Updating.

    def update(self, start: int, end: int) -> Job[None]:
        """`start` and `end` are those of the day, in Unix milliseconds."""
        is_new_day = (start, end) != (self._start, self._end)
        must_scan = self._must_scan or self._is_interrupted or is_new_day
        must_list = self._must_list or must_scan
        events, self._events = self._events, {}
        self._start, self._end = start, end
        self._must_scan = self._must_list = False
        self._is_interrupted = True

        if must_scan:
            self._listed = dict.fromkeys(self._listed, 0)
            self.poll()
        yield from self._update_held()
        if must_scan:
            # Saving comes first, so that the scan does not read again what these chats have read.
            for chat in self.chats:
                yield from chat.save()
            yield from update_sums(self._services, AGENT_NAMES, reads=True)
        if must_list:
            yield from self._follow_ledger(after_scan=must_scan)
        for event in events:
            yield from self._follow_event(event)
        if self._must_list:
            self._must_list = False
            yield from self._follow_ledger(after_scan=False)
        yield from self._update_held()
        if is_new_day:
            self._chats = {key: chat for key, chat in self._chats.items() if chat.tree and self._is_active(chat.tree)}
        self._is_interrupted = False

    def _update_held(self) -> Job[None]:
        has_new_links = False
        for chat in self.chats:
            if not chat.is_current:
                tree = chat.tree
                with suppress(UserError):
                    yield from chat.update()
                has_new_links |= chat.tree is not tree
                yield None
        if has_new_links:
            yield from self._drop_repeats()

    def _drop_repeats(self) -> Job[None]:
        """A session that was taken for a chat can prove to be another chat's subagent."""
        trees = {chat: chat.tree for chat in self._chats.values() if chat.tree}
        subagents = {_key(tree, node.id) for tree in trees.values() for node in tree.nodes[1:]}
        kept: dict[ChatKey, Chat] = {}
        for chat, tree in trees.items():
            key = _key(tree, tree.root.id)
            if key in kept:
                kept[key].look_again()
            elif key not in subagents:
                kept[key] = chat
        for chat in set(self._chats.values()) - set(kept.values()):
            yield from chat.save()
        self._chats = kept
        for chat in self.chats:
            with suppress(UserError):
                yield from chat.update()

    def _follow_ledger(self, after_scan: bool) -> Job[None]:
        """Take up what any process has saved."""
        entries = None
        if (yield from catch_up_sums(self._services)):
            entries = chats_between(self._services.ledger, self._start, self._end)
        if entries is None:
            if after_scan:
                yield from self._open_without_ledger()
            return
        listed_before, self._listed = self._listed, {}
        paths = {}
        for entry in entries:
            if active := self._active_at(entry):
                key = entry.agent, entry.id
                self._listed[key], paths[key] = max(active, self._listed.get(key, 0)), entry.path
        for key, chat in list(self._chats.items()):
            if key in listed_before and key not in self._listed and not chat.is_unsaved:
                del self._chats[key]  # It was forgotten.
        for key, active in self._listed.items():
            held = self._chats.get(key)
            if active == listed_before.get(key):
                continue
            if held is None:
                yield from self._open(self._services.agent(key[0]), paths[key])
            elif held.tree and held.tree.figures()[held.tree.root.id].active < active:
                held.look_again()

    def _open_without_ledger(self) -> Job[None]:
        for tree in (yield from scan_all_chats(self._services)).trees:
            if _key(tree, tree.root.id) not in self._chats and self._is_active(tree):
                yield from self._open(tree.agent, tree.root.path)

    def _follow_event(self, event: ChangeEvent) -> Job[None]:
        is_explained = False
        for agent in self.agents:
            if agent.database_of(event.path):
                is_explained = True
                for (name, _), chat in self._chats.items():
                    if name == agent.name:
                        chat.poll()  # The event does not say which of its sessions the commit was to.
            for path in self._written_today(agent, event):
                source_event = ChangeEvent(path, is_folder=False)
                owners = [chat for chat in self._chats.values() if chat.tree and chat.tree.nodes_in([path])]
                for chat in owners if event.is_folder else ():
                    chat.notice(source_event)
                if owners:
                    is_explained = True
                elif event.is_folder and self._is_read_to_its_end(agent, path):
                    # In a home that was copied today, every file looks new. The ledger knows which are active.
                    self._must_list = True
                else:
                    is_explained |= yield from self._open(agent, path)
            yield None
        if not (is_explained or event.is_folder):
            # It may be a file that only describes a session, or a subagent outside the roots.
            for chat in self._chats.values():
                chat.notice(event)

    def _is_read_to_its_end(self, agent: Agent, path: str) -> bool:
        stored = self._services.ledger_of(agent.name).records([path]).get(path)
        with suppress(OSError):
            return stored is not None and stored.record.checkpoint.stamp == agent.source(path).stamp()
        return False

    def _written_today(self, agent: Agent, event: ChangeEvent) -> list[str]:
        """The agent's sources that the event can be about."""
        sources: list[str] = []
        if event.is_folder:
            discovery = FileDiscovery(self._services, agent)
            for root in agent.roots:
                is_deep = agent.is_searched_in_depth(root)
                if is_within(root, event.path):
                    sources += discovery.on_disk(root, deep=is_deep)
                elif is_deep and is_within(event.path, root):
                    sources += discovery.on_disk(event.path, deep=True)
        else:
            file = agent.database_of(event.path) or event.path
            if agent.wants(os.path.basename(file)) and any(is_within(file, root) for root in agent.roots):
                with suppress(OSError):
                    sources += agent.recent_sources_in(file)
        since = self._start - _CLOCK_SLACK
        wanted = [path for path in sources if agent.holds(path) and agent.read_by_default(path)]
        return [path for path in wanted if agent.modified(path) >= since]

    def _open(self, agent: Agent, path: str) -> Job[bool]:
        """Hold the chat that a source belongs to, if it is active. Returns whether there is such a chat."""
        # A source under a root that was taken out of the settings keeps its history, and is no longer read.
        reads = agent.holds(path) or path in self._services.ledger_of(agent.name).paths_from_clients()
        chat = Chat(self._services, path, agent.name, reads=reads)
        with suppress(UserError):
            yield from chat.update()
        if chat.tree is None or not chat.tree.is_in_reports:
            return False
        key = _key(chat.tree, chat.tree.root.id)
        if key in self._chats:
            self._chats[key].look_again()
        elif self._is_active(chat.tree):
            self._chats[key] = chat
            if len(chat.tree.nodes) > 1:
                yield from self._drop_repeats()
        else:
            yield from chat.save()  # It may hold calls of this week or month.
        yield None
        return True

    def _is_active(self, tree: Tree) -> bool:
        active = tree.figures()[tree.root.id].active
        if active < self._end:
            return active >= self._start
        return any(self._start <= bucket.first < self._end for bucket in tree.buckets(tree.nodes))

    def _active_at(self, entry: ChatSpend) -> int:
        """0 unless it was active today."""
        times = entry.active, *(bucket.last for bucket in entry.buckets)
        return max((time for time in times if self._start <= time < self._end), default=0)


def _key(tree: Tree, session_id: str) -> ChatKey:
    return tree.agent.name, as_stored_text(session_id)


def _reads(chat: Chat, event: ChangeEvent) -> bool:
    """Whether the event is about a source that the chat has read."""
    tracked = chat.sessions.tracked if chat.sessions else {}
    if event.is_folder:
        return any(is_within(path, event.path) for path in tracked)
    return event.path in tracked

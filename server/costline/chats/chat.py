"""One chat, found from any one of its files and kept up to date."""

import os
from collections.abc import Collection, Iterator

from costline.chats.tree import Tree, fetch_keys, strays
from costline.ingest.discovery import FileDiscovery
from costline.ingest.recognise import agent_of
from costline.ingest.session_set import SessionSet, save, update
from costline.limits.agent_reports import share_readings
from costline.model.agent_name import AgentName
from costline.model.facts import MAIN, SessionFile
from costline.model.tree import Node, forest
from costline.runtime.jobs import Job
from costline.runtime.services import Services


class Chat:
    def __init__(self, services: Services, seed: str, agent: AgentName | None = None) -> None:
        """`seed` is a resolved path, and need not exist yet."""
        self.services, self.seed = services, seed
        self.files: SessionSet | None = SessionSet(services, services.agent(agent)) if agent else None
        self.tree: Tree | None = None
        self.version = 0  # Rises whenever a figure may have changed.
        self.detailed = False  # Whether to keep every call, for trends and breakdowns.
        self._current = False

    def refresh(self, changed: Collection[str] | None = None) -> Job[None]:
        """Catch up with changes to the given files of the chat, or else with anything at all.

        Raises UserError if the seed proves to be no session file.
        """
        if self.files is None or (self.tree is None and self.seed in self.files.logs):
            # A file that is no session yet may be about to become another agent's.
            name = agent_of(self.services, self.seed)
            if name is None:
                return
            if self.files is None or self.files.agent.name != name:
                self.files, self._current = SessionSet(self.services, self.services.agent(name)), False
        files = self.files
        # A job that was dropped half-way may have read files and not yet linked them.
        must_link = not self._current or self.tree is None
        search = changed is None or not self._current
        logs = list(files.logs.values()) if search else [files.logs[path] for path in changed or ()]
        before, version = [log.changes for log in logs], self.version
        self._current = False  # Stays so if this job is dropped half-way.
        yield from update(logs, hinted=not search)
        if search or any(log.relink for log in logs):
            count = len(files.logs)
            yield from self._search(files)
            if must_link or len(files.logs) > count or any(log.relink for log in logs):
                yield from self._link(files)
        if self.tree and not all([self.tree.absorbs(log) for log in logs]):  # noqa: C419 (each must be told)
            yield from self.tree.settle()
            self.version += 1
        for log in logs:
            log.new_keys.clear()
        if self.detailed and (search or self.version != version or any(log.histories is None for log in logs)):
            yield from self._recall(files)
        if touched := [log.path for log, changes in zip(logs, before, strict=True) if log.changes != changes]:
            self.version += 1
            if self.tree:
                self.tree.touch(touched)
        self._current = True

    def _search(self, files: SessionSet) -> Job[None]:
        files.agent = agent = self.services.agent(files.agent.name)
        discovery = files.discovery = FileDiscovery(self.services, agent)

        def wanted(known: dict[str, SessionFile]) -> Iterator[str]:
            yield self.seed
            if self.seed in known or not os.path.lexists(self.seed):
                yield from agent.related(self.seed, known, discovery)
                yield from agent.named(known, discovery)
                yield from self._copies(known)

        yield from files.grow(wanted)

    def _copies(self, known: dict[str, SessionFile]) -> Iterator[str]:
        """The same session elsewhere under the agent's roots, as reports would count it."""
        agent = self.files.agent if self.files else None
        if agent and self.seed in known and (session := known[self.seed].facts.id) and agent.holds(self.seed):
            yield from filter(agent.holds, self.services.shelves[agent.name].paths_of(session))

    def _link(self, files: SessionSet) -> Job[None]:
        # Settling can find that the ledger has moved on and reload a file, which then needs linking too.
        for _ in range(3):
            for log in files.logs.values():
                log.relink = False
                log.new_keys.clear()
            nodes = files.agent.link(files.files)
            seed = self._find(nodes, self.seed)
            members = next((tree for tree in forest(nodes) if seed and seed in tree), None)
            tree = Tree(files, members) if members else None
            if tree:
                tree.strays = strays(files, nodes)
                fetch_keys(files, [tree])
                yield from tree.settle()
            self.tree = tree
            self.version += 1
            if not (again := [log for log in files.logs.values() if log.relink]):
                return
            yield from update(again)

    def _recall(self, files: SessionSet) -> Job[None]:
        for _ in range(3):
            nodes = self.tree.nodes if self.tree else []
            parts = (part for node in nodes for part in (*node.parts, *(base for base, _ in node.bases)))
            forgetful = [log for part in parts if (log := files.logs[part.file.path]).histories is None]
            for log in forgetful:
                if log.histories is None:
                    for _ in log.recall():
                        yield None
                    self.version += 1
            if not any(log.relink or log.new_keys for log in forgetful):
                return
            yield from self._link(files)

    def want_detail(self) -> None:
        if not self.detailed:
            self.detailed, self._current = True, False

    @property
    def is_current(self) -> bool:
        return self._current

    def _find(self, nodes: list[Node], path: str) -> Node | None:
        for node in nodes:
            if any(part.file.path == path and part.stream == MAIN for part in node.parts):
                return node
        named = self.files.agent.id_in_name(path) if self.files else None
        return next((node for node in nodes if node.id == named or node.path == path), None)

    def node_at(self, path: str) -> Node | None:
        """The session whose file this is."""
        return self._find(self.tree.nodes, path) if self.tree else None

    @property
    def names(self) -> list[str]:
        """What its cap is filed under, best first. A cap can be set before the chat has a file."""
        root = self.tree.root if self.tree else None
        seed_is_root = root is None or root is self.node_at(self.seed)
        named = self.files.agent.id_in_name(self.seed) if self.files and seed_is_root else None
        return list(
            dict.fromkeys(filter(None, (root.id if root else None, named, self.seed if seed_is_root else None)))
        )

    @property
    def is_unsaved(self) -> bool:
        return self.files is not None and any(log.unsaved for log in self.files.logs.values())

    def save(self) -> Job[None]:
        if self.files:
            yield from save(list(self.files.logs.values()))
            share_readings(self.services, [self.tree] if self.tree else [])

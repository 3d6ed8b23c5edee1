"""Finds the file that a session id or a folder stands for."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from costline.agents import AGENT_NAMES
from costline.chats.chat import Chat
from costline.ingest.discovery import FileDiscovery, real, spellings
from costline.ingest.session_set import SessionSet, save, update
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.model.facts import MAIN
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within, up_to_repository

_SHORTEST_PART = 6  # Of an id that is given in part.
_CLOCK_SLACK = 2000  # Milliseconds. Some file systems round modification times down this far.


class Seed(NamedTuple):
    path: str
    agent: AgentName | None


class Finder:
    """Searches every agent's roots, and can be told of changes there."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self.seed: Seed | None = None
        self.sets: list[SessionSet] = []

    def search(self, changed: Iterable[str] | None = None) -> Job[None]:
        if changed is not None:
            found = [(files, path) for path in changed for files in self.sets if files.discovery.covers(path)]
            yield from self._consider(found, hinted=True)
            return
        self.sets = self.sets or [SessionSet(self.services, self.services.agent(name)) for name in AGENT_NAMES]
        found = []
        for files in self.sets:
            files.agent = self.services.agent(files.agent.name)
            files.discovery = FileDiscovery(self.services, files.agent)
            for root in files.agent.roots:
                found += [(files, path) for path in files.discovery.on_disk(root, deep=True)]
                files.discovery.recall(root, deep=True)
                yield None
        yield from self._consider(found, hinted=False)
        for files in self.sets:
            files.discovery.save()
            yield from save(list(files.logs.values()))

    def _consider(self, found: list[tuple[SessionSet, str]], hinted: bool) -> Job[None]:
        raise NotImplementedError


class ById(Finder):
    def __init__(self, services: Services, session_id: str) -> None:
        super().__init__(services)
        self._id = session_id

    def search(self, changed: Iterable[str] | None = None) -> Job[None]:
        if self.seed is None and changed is None:
            known = [
                Seed(path, name) for name in AGENT_NAMES for path in self.services.shelves[name].paths_of(self._id)
            ]
            self.seed = min(known, key=self._preference, default=None)
        if self.seed is None:
            yield from super().search(changed)

    def _preference(self, seed: Seed) -> tuple[bool, bool, bool]:
        agent = self.services.agent(seed.agent or "pi")
        return not agent.may_be_chat(seed.path), not agent.holds(seed.path), not os.path.exists(seed.path)

    def _consider(self, found: list[tuple[SessionSet, str]], hinted: bool) -> Job[None]:
        ids = {(files, path): files.agent.id_in_name(path) for files, path in found}
        if self._id not in ids.values():
            for (files, path), named in ids.items():
                if named is None and files.agent.has_header and files.agent.wants(os.path.basename(path)):
                    head = files.discovery.head(path)
                    ids[files, path] = head.id if head else None
                    yield None
        seeds = [Seed(path, files.agent.name) for (files, path), named in ids.items() if named == self._id]
        self.seed = min(seeds, key=self._preference, default=None)


def complete_id(services: Services, part: str) -> Job[str | None]:
    """The one chat id that begins or ends with `part`."""
    from costline.chats.all_chats import AllChats

    if len(part) < _SHORTEST_PART:
        return None
    ids = {tree.root.id for tree in (yield from AllChats(services).scan()).trees}
    matches = sorted(name for name in ids if name.startswith(part) or name.endswith(part))
    if len(matches) > 1:
        raise UserError(f"{part!r} fits {len(matches)} chats, such as {matches[0]!r} and {matches[1]!r}")
    return matches[0] if matches else None


class ByFolder(Finder):
    """The chat last prompted in or under a folder, or else under the nearest one above it in its repository."""

    def __init__(self, services: Services, cwd: str) -> None:
        super().__init__(services)
        self._scopes = [{folder} for folder in up_to_repository(real(cwd))]
        self._scopes[0].add(os.path.abspath(cwd))
        self._ranks: dict[str, int | None] = {}
        self._subagents: set[str] = set()
        self._best: SessionSet | None = None

    def _rank(self, cwd: str | None) -> int | None:
        """0 for a chat within the folder itself, and lower for each step upward."""
        if not cwd:
            return None
        if cwd not in self._ranks:
            paths = spellings(cwd)
            within = (any(is_within(path, top) for path in paths for top in scope) for scope in self._scopes)
            self._ranks[cwd] = next((-steps for steps, found in enumerate(within) if found), None)
        return self._ranks[cwd]

    def _score(self, files: SessionSet, path: str) -> tuple[int, int] | None:
        file = files.logs[path].file
        rank = self._rank(file.facts.cwd)
        return (rank, file.sums[MAIN].prompted) if rank is not None and MAIN in file.sums else None

    def _likely_rank(self, files: SessionSet, path: str) -> int | None:
        head = files.discovery.head(path)
        if head is None or files.agent.is_child(head):
            return None
        if any(files.agent.may_be_in(path, folder) for scope in self._scopes for folder in scope):
            return 0
        return self._rank(head.cwd)

    def _consider(self, found: list[tuple[SessionSet, str]], hinted: bool) -> Job[None]:
        current = self.seed.path if self.seed else None
        candidates = [
            (_modified(path), files, path)
            for files, path in found
            if path != current and path not in self._subagents
            if files.agent.wants(os.path.basename(path)) and files.agent.may_be_chat(path)
        ]
        best, trusts_times = None, not hinted
        for modified, files, path in sorted(candidates, key=lambda candidate: -candidate[0]):
            if best and best[0] == 0 and trusts_times and modified + _CLOCK_SLACK < best[1]:
                break  # A file cannot have been prompted after it was last written.
            rank = self._likely_rank(files, path)
            yield None
            if rank is None:
                continue
            if best is None and self._best and self.seed:
                yield from update([self._best.logs[self.seed.path]])
                best = self._score(self._best, self.seed.path)
            if best and (rank < best[0] or (trusts_times and (rank, modified + _CLOCK_SLACK) < best)):
                continue
            files.open([path])
            if path not in files.logs:
                continue
            yield from update([files.logs[path]], hinted)
            score = self._score(files, path)
            trusts_times &= score is None or score[1] <= modified + _CLOCK_SLACK
            if score and (best is None or score > best) and (yield from self._is_chat(files, path)):
                best, self._best, self.seed = score, files, Seed(path, files.agent.name)
            files.logs[path].new_keys.clear()

    def _is_chat(self, files: SessionSet, path: str) -> Job[bool]:
        yield from save([files.logs[path]])
        facts = files.logs[path].file.facts
        if facts.parent and files.agent.has_header:
            chat = Chat(self.services, path, files.agent.name)
            yield from chat.refresh()
            yield from chat.save()
            if chat.tree and chat.node_at(path) is not chat.tree.root:
                self._subagents.add(path)
        return path not in self._subagents


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns // 10**6
    except OSError:
        return 0

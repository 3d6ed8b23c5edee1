"""Finds a chat among all the agents' sources. `folder_finder` does so by folder, and `ById` by session id."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from costline.agents import AGENT_NAMES
from costline.ingest.saving import save
from costline.ingest.session_set import SessionSet
from costline.model.agent_name import AgentName
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.sources.source import ChangeEvent, WatchedFolder


class Seed(NamedTuple):
    """One source of a chat, from which the rest can be found."""

    path: str
    agent: AgentName | None


class Candidate(NamedTuple):
    sessions: SessionSet
    path: str


class Finder(ABC):
    """Searches every agent's roots. Like a chat, it is told what may have changed and then updated."""

    def __init__(self, services: Services, agents: tuple[AgentName, ...] = AGENT_NAMES) -> None:
        self.services = services
        self._agents = agents
        self.seed: Seed | None = None
        self._sets: list[SessionSet] = []
        self._changed: dict[Candidate, None] = {}
        self._must_search = True
        self._projects: list[str] = []  # Folders whose own settings may say where the chat is kept.

    @property
    def is_final(self) -> bool:
        """Whether the seed can no longer change."""
        return False

    @property
    def is_current(self) -> bool:
        return self.is_final or not (self._must_search or self._changed)

    def watched_folders(self) -> Iterator[WatchedFolder]:
        for sessions in [] if self.is_final else self._sets:
            yield from (WatchedFolder(folder, deep) for folder, deep in sessions.discovery.folders.items())

    def look_again(self) -> None:
        self._must_search = True

    def notice(self, event: ChangeEvent) -> bool:
        """Returns whether the event can change the seed."""
        if self.is_final or (self.seed and event.path == self.seed.path):
            return False
        for sessions in self._sets:
            agent, discovery = sessions.agent, sessions.discovery
            file = agent.database_of(event.path) or event.path
            if event.is_folder:
                self._must_search |= discovery.is_news(event.path, is_folder=True)
            elif agent.wants(os.path.basename(file)) and discovery.covers(file):
                self._changed[Candidate(sessions, file)] = None
        return not self.is_current

    def update(self) -> Job[None]:
        if self.is_current:
            return
        must_search, self._must_search = self._must_search, False
        changed, self._changed = self._changed, {}
        try:
            if must_search:
                yield from self._search()
            else:
                yield from self._consider(_sources_in(list(changed)), are_changed=True)
        except BaseException:
            self._must_search = True  # The job was dropped half-way.
            raise

    def _search(self) -> Job[None]:
        self._sets = self._sets or [SessionSet(self.services, self.services.agent(name)) for name in self._agents]
        candidates = []
        for sessions in self._sets:
            discovery = sessions.begin_search()
            for root in sessions.agent.roots:
                candidates += [Candidate(sessions, path) for path in self._sources_under(root, sessions)]
                yield None
            elsewhere = {*sessions.ledger.paths_from_clients(), *discovery.in_likely_projects(*self._projects)}
            candidates += [Candidate(sessions, path) for path in sorted(elsewhere)]
        yield from self._consider(candidates, are_changed=False)
        for sessions in self._sets:
            sessions.discovery.save()
            yield from save(sessions.tracked.values())

    def _sources_under(self, root: str, sessions: SessionSet) -> list[str]:
        found = sessions.discovery.on_disk(root, deep=True)
        if found:
            sessions.discovery.in_ledger(root, deep=True)
        return found

    @abstractmethod
    def _consider(self, candidates: list[Candidate], are_changed: bool) -> Job[None]:
        """Set the seed if one of these is better. With `are_changed`, they are only those that events named."""


def _sources_in(files: list[Candidate]) -> list[Candidate]:
    sources = []
    for sessions, file in files:
        with suppress(OSError):
            sources += [Candidate(sessions, path) for path in sessions.agent.recent_sources_in(file)]
    return sources


class ById(Finder):
    def __init__(self, services: Services, session_id: str, agents: tuple[AgentName, ...] = AGENT_NAMES) -> None:
        super().__init__(services, agents)
        self._id = session_id

    @property
    def is_final(self) -> bool:
        return self.seed is not None

    def _search(self) -> Job[None]:
        known = [Seed(path, name) for name in self._agents for path in self.services.ledger_of(name).paths_of(self._id)]
        for name in () if known else self._agents:
            if path := self.services.agent(name).source_with_id(self._id):
                known.append(Seed(path, name))
        self.seed = min(known, key=self._drawbacks, default=None)
        if self.seed is None:
            yield from super()._search()

    def _drawbacks(self, seed: Seed) -> tuple[bool, bool, bool]:
        assert seed.agent
        agent = self.services.agent(seed.agent)
        return not agent.may_be_chat(seed.path), not agent.holds(seed.path), not agent.modified(seed.path)

    def _consider(self, candidates: list[Candidate], are_changed: bool) -> Job[None]:
        ids = {candidate: candidate.sessions.agent.id_in_name(candidate.path) for candidate in candidates}
        if self._id not in ids.values():
            for (sessions, path), id_in_name in ids.items():
                if id_in_name is None and sessions.agent.has_header:
                    header = sessions.discovery.header(path)
                    ids[Candidate(sessions, path)] = header.id if header else None
                    yield None
        seeds = [Seed(path, sessions.agent.name) for (sessions, path), found in ids.items() if found == self._id]
        self.seed = min(seeds, key=self._drawbacks, default=None)

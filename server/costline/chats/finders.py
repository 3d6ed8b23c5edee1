"""Finds the source that a file's name, a session id or a folder stands for."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from costline.agents import AGENT_NAMES
from costline.chats.chat import Chat
from costline.ingest.saving import save
from costline.ingest.session_set import SessionSet, update, update_changed
from costline.model.agent_name import AgentName
from costline.model.facts import MAIN
from costline.model.repository import project_folder
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within, real_path, spellings, up_to_repository
from costline.sources.source import ChangeEvent, WatchedFolder

_CLOCK_SLACK = 2000  # Milliseconds. Some file systems round modification times down this far.
_CLOCK_SKEW = 600_000  # A prompt that is further in the future than this has a wrong time.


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
            yield from map(WatchedFolder._make, sessions.discovery.folders.items())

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
                found = discovery.on_disk(root, deep=True)
                candidates += [Candidate(sessions, path) for path in found]
                if found:
                    discovery.in_ledger(root, deep=True)
                yield None
            elsewhere = {*sessions.ledger.paths_from_clients(), *discovery.in_likely_projects(*self._projects)}
            candidates += [Candidate(sessions, path) for path in sorted(elsewhere)]
        yield from self._consider(candidates, are_changed=False)
        for sessions in self._sets:
            sessions.discovery.save()
            yield from save(sessions.tracked.values())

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


class Score(NamedTuple):
    """The greater is the better."""

    nearness: int  # 0 for a chat within the folder itself, and one less for each step upward.
    prompted: int


class ByFolder(Finder):
    """The chat last prompted in or under a folder, or else under the nearest one above it in its repository.

    Within a repository, the search does not reach into another worktree or repository that lies inside it.
    """

    def __init__(self, services: Services, cwd: str) -> None:
        super().__init__(services)
        folders = up_to_repository(real_path(cwd))
        self._projects = folders
        self._scopes = [{folder} for folder in folders]
        self._scopes[0].add(os.path.abspath(cwd))
        self._checkout = folders[-1] if os.path.exists(os.path.join(folders[-1], ".git")) else None
        self._nearness_by_cwd: dict[str, int | None] = {}
        self._subagents: set[str] = set()
        self._best: Candidate | None = None

    def _nearness(self, cwd: str | None) -> int | None:
        if not cwd:
            return None
        if cwd not in self._nearness_by_cwd:
            self._nearness_by_cwd[cwd] = self._find_nearness(cwd)
        return self._nearness_by_cwd[cwd]

    def _find_nearness(self, cwd: str) -> int | None:
        for steps, scope in enumerate(self._scopes):
            if any(is_within(path, top) for path in spellings(cwd) for top in scope):
                return None if self._is_in_another_checkout(real_path(cwd)) else -steps
        return None

    def _is_in_another_checkout(self, cwd: str) -> bool:
        if self._checkout is None or not is_within(cwd, self._checkout):
            return False
        below = cwd[len(self._checkout) :]
        is_agents_worktree = project_folder(below, None) != below  # Its name shows that even once it is removed.
        return is_agents_worktree or up_to_repository(cwd)[-1] != self._checkout

    def _score(self, candidate: Candidate) -> Score | None:
        file = candidate.sessions.tracked[candidate.path].file
        nearness = self._nearness(file.facts.cwd)
        if nearness is None or MAIN not in file.sums:
            return None
        prompted = file.sums[MAIN].prompted
        return Score(nearness, prompted if prompted < time.time() * 1000 + _CLOCK_SKEW else 0)

    def _likely_nearness(self, candidate: Candidate) -> int | None:
        """From the name and the header alone."""
        agent, header = candidate.sessions.agent, candidate.sessions.discovery.header(candidate.path)
        if header is None or agent.is_child(header):
            return None
        if any(agent.may_be_in(candidate.path, folder) for scope in self._scopes for folder in scope):
            return 0
        return self._nearness(header.cwd)

    def _consider(self, candidates: list[Candidate], are_changed: bool) -> Job[None]:
        modified = {
            candidate: candidate.sessions.agent.modified(candidate.path)
            for candidate in candidates
            if candidate != self._best and candidate.path not in self._subagents
            if candidate.sessions.agent.may_be_chat(candidate.path)
        }
        best: Score | None = None
        # A chat cannot have been prompted after it was last written, unless its times prove to be wrong.
        trusts_times = True
        for candidate in sorted(modified, key=lambda candidate: -modified[candidate]):
            latest_prompt = modified[candidate] + _CLOCK_SLACK
            # An event names the very file that changed, but only the database of a session.
            is_named_by_event = are_changed and candidate.sessions.agent.source(candidate.path).file == candidate.path
            may_skip = trusts_times and not is_named_by_event
            if not modified[candidate] or (may_skip and best and Score(0, latest_prompt) < best):
                break
            nearness = self._likely_nearness(candidate)
            yield None
            if nearness is None:
                continue
            if best is None and self._best:
                yield from update([self._best.sessions.tracked[self._best.path]])
                best = self._score(self._best)
            if best and (nearness < best.nearness or (may_skip and Score(nearness, latest_prompt) < best)):
                continue
            score = yield from self._read(candidate, are_changed)
            trusts_times &= score is None or score.prompted <= latest_prompt
            if score and (best is None or score > best) and (yield from self._is_chat(candidate)):
                best, self._best = score, candidate
                self.seed = Seed(candidate.path, candidate.sessions.agent.name)

    def _read(self, candidate: Candidate, is_changed: bool) -> Job[Score | None]:
        sessions, path = candidate
        sessions.open([path])
        if path not in sessions.tracked:
            return None
        yield from (update_changed if is_changed else update)([sessions.tracked[path]])
        return self._score(candidate)

    def _is_chat(self, candidate: Candidate) -> Job[bool]:
        sessions, path = candidate
        yield from save([sessions.tracked[path]])
        if sessions.agent.may_be_subagent(sessions.tracked[path].file.facts):
            chat = Chat(self.services, path, sessions.agent.name)
            yield from chat.update()
            yield from chat.save()
            if chat.tree and chat.node_at(path) is not chat.tree.root:
                self._subagents.add(path)
        return path not in self._subagents

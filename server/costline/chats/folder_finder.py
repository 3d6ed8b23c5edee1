"""Finds the chat that a folder stands for."""

import os
import time
from functools import partial
from typing import NamedTuple

from costline.agents.agent import Agent
from costline.chats.chat import Chat
from costline.chats.finders import Candidate, Finder, Seed
from costline.ingest.saving import save
from costline.ingest.session_set import SessionSet, update, update_changed
from costline.model.facts import MAIN
from costline.model.repository import project_folder
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within, real_path, spellings, up_to_repository

_HEADERS_PER_SEARCH = 2000  # How many may be read only so that later searches can pass over their files.
_CLOCK_SLACK = 2000  # Milliseconds. Some file systems round modification times down this far.
_CLOCK_SKEW = 600_000  # A prompt that is further in the future than this has a wrong time.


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
        self._folders = sorted(set().union(*self._scopes))
        self._nearness_by_cwd: dict[str, int | None] = {}
        self._steps_by_cwd: dict[str, int | None] = {}
        self._headers_left = _HEADERS_PER_SEARCH
        self._subagents: set[str] = set()
        self._best: Candidate | None = None

    def _sources_under(self, root: str, sessions: SessionSet) -> list[str]:
        """tmux asks every few seconds from a new process, so only the files that can matter are looked at."""
        if not (self.services.is_brief and os.path.isdir(root)):
            return super()._sources_under(root, sessions)
        purpose = "\0".join(["chats in", *self._folders])
        may_be_the_chat = partial(self._may_be_the_chat, sessions=sessions)
        found = sessions.discovery.selection(root, purpose, may_be_the_chat, skip_beside=".jsonl")
        return list(filter(sessions.discovery.has_listed, found))

    def _may_be_the_chat(self, path: str, sessions: SessionSet) -> bool:
        """False if the name or the header rules a source out, whatever is appended to it."""
        agent, discovery = sessions.agent, sessions.discovery
        if not (discovery.has_listed(path) and agent.may_be_chat(path)):
            return False
        if not discovery.knows_header(path):
            if self._headers_left == 0:
                return True
            self._headers_left -= 1
        header = discovery.header(path)
        if header is None or not header.cwd:
            return True
        is_near = self._steps_up_to(header.cwd) is not None or self._may_have_moved_here(path, agent)
        return is_near and not agent.is_child(header)

    def _may_have_moved_here(self, path: str, agent: Agent) -> bool:
        return any(agent.may_be_in(path, folder) for folder in self._folders)

    def _steps_up_to(self, cwd: str) -> int | None:
        """How far above the folder the first one lies that holds `cwd`. None if none in its repository does."""
        if cwd not in self._steps_by_cwd:
            paths = spellings(cwd)
            holds_it = [any(is_within(path, top) for path in paths for top in scope) for scope in self._scopes]
            self._steps_by_cwd[cwd] = holds_it.index(True) if any(holds_it) else None
        return self._steps_by_cwd[cwd]

    def _nearness(self, cwd: str | None) -> int | None:
        if not cwd:
            return None
        if cwd not in self._nearness_by_cwd:
            self._nearness_by_cwd[cwd] = self._find_nearness(cwd)
        return self._nearness_by_cwd[cwd]

    def _find_nearness(self, cwd: str) -> int | None:
        steps = self._steps_up_to(cwd)
        return None if steps is None or self._is_in_another_checkout(real_path(cwd)) else -steps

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
        if self._may_have_moved_here(candidate.path, agent):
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

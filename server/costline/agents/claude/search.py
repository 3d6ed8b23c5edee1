"""Finds the files of one chat's tree, starting from any one of them."""

import os
from collections.abc import Iterator

from costline.agents.agent import Agent, Discovery
from costline.agents.claude import names, teams
from costline.model.facts import SessionFile
from costline.model.forks import COPIED
from costline.settings.paths import is_within

_CLOCK_SKEW = 3_600_000  # Milliseconds by which a file's time may lag behind the times on its lines.


class TreeSearch:
    """One round of a search: it names the files to read next, given those that have been read.

    It looks in the chat's own project folder first, and through a whole root only for what is not there.
    """

    def __init__(self, agent: Agent, files: dict[str, SessionFile], discovery: Discovery) -> None:
        self._agent, self._files, self._discovery = agent, files, discovery
        self._chats = [file for path, file in files.items() if agent.may_be_chat(path)]

    def sources(self, seed: str) -> Iterator[str]:
        session = self._files[seed].facts.id if seed in self._files else None
        session = session or os.path.basename(names.chat_path(seed) or "").removesuffix(".jsonl") or None
        expected = names.chat_path(seed) or os.path.join(os.path.dirname(seed), f"{session}.jsonl")
        paths = {expected, *(chat.path for chat in self._chats if chat.facts.id == session)}
        if all(map(self._is_missing, paths)):
            # `/cd` moves a chat to another project's folder.
            paths.update(path for path in self._chats_in_root(expected) if path.endswith(os.path.basename(expected)))
            if session:
                yield from self._forks_of(session, os.path.dirname(expected))
        for path in paths:
            yield from self._files_of_session(path, session)
        own = [chat for chat in self._chats if chat.facts.id == session]
        for chat in own:
            yield from self._later_forks_of(chat)
        if any(teams.is_teammate(chat.facts) or teams.spawns_of(chat) for chat in own):
            team = self._team_of(session)
            for member in team:
                yield from self._files_of_session(member.path, member.facts.id)
            yield from self._team_candidates(team, expected)

    def _is_missing(self, path: str) -> bool:
        """A file that only the ledger has is not missing yet. It is in the next round, once it has been loaded."""
        return self._files[path].gone if path in self._files else not self._discovery.exists(path)

    def _files_of_session(self, chat_path: str, session: str | None) -> Iterator[str]:
        yield chat_path
        folder, name = os.path.split(chat_path.removesuffix(".jsonl"))
        chat = self._files.get(chat_path)
        # A subagent that is running during a `/cd` goes on writing in the old project's folder.
        marks = chat.facts.marks if chat else ()
        earlier_projects = [mark.removeprefix(names.PROJECT) for mark in marks if mark.startswith(names.PROJECT)]
        for project in (folder, *(os.path.join(os.path.dirname(folder), each) for each in earlier_projects)):
            yield from self._discovery.sources(os.path.join(project, name, "subagents"), deep=True)
        for path in self._discovery.sources(folder):
            # Old releases kept subagents beside their chat.
            if names.kind_of(path) == "subagent" and (header := self._discovery.header(path)) and header.id == session:
                yield from (path, names.description_path(path))
        is_unnamed_fork = chat and COPIED in chat.sums and not chat.facts.forked_from
        if chat and (chat.facts.source or is_unnamed_fork):
            yield from self._relatives(chat)

    def _chats_in(self, folder: str) -> list[str]:
        return list(filter(self._agent.may_be_chat, self._discovery.sources(folder)))

    def _chats_in_root(self, path: str) -> list[str]:
        """In the root that holds this path."""
        return [
            found
            for root in self._agent.roots
            if is_within(path, root)
            for found in self._discovery.sources(root, deep=True, skip_beside=".jsonl")
            if self._agent.may_be_chat(found)
        ]

    def _relatives(self, chat: SessionFile) -> Iterator[str]:
        """The chats beside this one that may hold its first line."""
        for path in self._chats_in(os.path.dirname(chat.path)):
            header = self._discovery.header(path)
            if header and chat.facts.parent in (names.ANCHOR, header.parent):
                yield path

    def _forks_of(self, session: str, folder: str) -> Iterator[str]:
        """For a chat whose file is gone. Its forks may hold its calls, some of which their relatives paid for."""
        for path in self._chats_in(folder):
            header = self._discovery.header(path)
            if header and (session in (header.forked_from, header.parent) or session == f"source-of-{header.id}"):
                yield from self._files_of_session(path, header.id)
                if path in self._files:
                    yield from self._relatives(self._files[path])

    def _later_forks_of(self, chat: SessionFile) -> Iterator[str]:
        """They can hold calls that an older copy of the chat lacks. Few files are newer than a chat that is in use."""
        active = max((sums.active for sums in chat.sums.values()), default=0)
        for path in self._chats_in(os.path.dirname(chat.path)):
            if path != chat.path and self._agent.modified(path) > active:
                header = self._discovery.header(path)
                if header and header.forked_from == chat.facts.id:
                    yield path
                    if chat.facts.forked_from and not chat.calls():
                        yield from self._relatives(chat)  # Its own copy of the history may be cut short.

    def _team_of(self, session: str | None) -> list[SessionFile]:
        """The chats that are known so far to be in one tree with this session."""
        pairs = [{self._files[path].facts.id, spawn.lead.facts.id} for path, spawn in teams.match(self._chats).items()]
        members = {session}
        while joining := [pair for pair in pairs if pair & members and not pair <= members]:
            members.update(*joining)
        return [chat for chat in self._chats if chat.facts.id in members]

    def _team_candidates(self, team: list[SessionFile], chat_path: str) -> Iterator[str]:
        """Chats that may be teammates or leads of this team, or may prove that a teammate is another team's."""
        nearby = list(self._team_candidates_among(team, self._chats_in(os.path.dirname(chat_path))))
        yield from nearby
        if all(path in self._files for path in nearby) and not self._is_complete(team):
            yield from self._team_candidates_among(team, self._chats_in_root(chat_path))

    def _team_candidates_among(self, team: list[SessionFile], paths: list[str]) -> Iterator[str]:
        wanted = {spawn.identity for member in team for spawn in teams.spawns_of(member)}
        starts_in_doubt = [member.facts.started for member in self._teammates_in_doubt(team)]
        for path in paths:
            header = self._discovery.header(path) if wanted else None
            if header and header.parent in wanted:
                yield path
            elif starts_in_doubt:
                # Only its whole file shows that a chat is a lead, but it must have been written around then or since.
                modified = self._agent.modified(path)
                if not modified or modified >= min(starts_in_doubt) - teams.LONGEST_QUIET - _CLOCK_SKEW:
                    yield path

    def _teammates_in_doubt(self, team: list[SessionFile]) -> list[SessionFile]:
        spawns = teams.match(self._chats)
        return [
            member
            for member in team
            if teams.is_teammate(member.facts)
            if member.path not in spawns or not teams.is_beyond_doubt(spawns[member.path], member, self._chats)
        ]

    def _is_complete(self, team: list[SessionFile]) -> bool:
        answered = {(spawn.identity, spawn.time) for spawn in teams.match(self._chats).values()}
        asked = {(spawn.identity, spawn.time) for member in team for spawn in teams.spawns_of(member)}
        return asked <= answered and not self._teammates_in_doubt(team)

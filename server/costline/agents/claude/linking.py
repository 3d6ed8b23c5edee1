"""Gathers Claude Code's files into chats and their subagents."""

import os

from costline.agents.claude import forks, legacy, names, teams
from costline.model.facts import MAIN, SessionFile
from costline.model.tree import Node, SessionStream, best_first, note_missing_children

_ONLY_IN_PROGRESS_LINES = "has no file; its figures are the calls that its parent's progress lines repeat"


class ChatFiles:
    """The files of one session. There can be several copies of each."""

    def __init__(self, session: str, path: str) -> None:
        self.session = session
        self.root = Node(session, parent=None, streams=[], main=None, path=path)
        self.chats: list[SessionFile] = []
        self.records: list[SessionFile] = []
        self.subagent_files: dict[str, list[SessionFile]] = {}  # By agent id, as is the next.
        self._subagents: dict[str, Node] = {}

    def nodes(self, files: dict[str, SessionFile], started_teammates: set[str]) -> list[Node]:
        root, chats = self.root, best_first(self.chats)
        if chats:
            root.streams = [SessionStream(file) for file in chats]
            root.main, root.titled = root.streams[0], chats[0]
            root.path, root.started = chats[0].path, chats[0].facts.started
        compaction_agents = []
        for agent, copies in self.subagent_files.items():
            if legacy.is_compaction_agent(agent):
                compaction_agents += best_first(copies)
            else:
                for file in best_first(copies):
                    self._add_stream(agent, SessionStream(file))
        self._describe_subagents(files)
        for file in chats:
            for agent in legacy.sidechains_in(file):
                self._add_stream(agent, SessionStream(file, agent))
        self._add_progress_streams([*chats, *(file for copies in self.subagent_files.values() for file in copies)])
        for file in self.records:
            for agent in file.sums:
                if agent == MAIN:
                    root.streams.append(SessionStream(file))
                else:
                    self._add_stream(agent, SessionStream(file, agent))
        for file in sorted(compaction_agents, key=lambda file: file.facts.started):
            legacy.compacted_by(file, root, self._subagents.values()).streams.append(SessionStream(file))
        nodes = [root, *self._subagents.values()]
        # Where subagents lie in the chat's own file, they may have no id to match.
        if not any(map(legacy.sidechains_in, chats)):
            self._note_missing_children(nodes, started_teammates)
        return nodes

    def forget_missing_children(self) -> None:
        """For an unmarked fork. The subagents that it seems to have started may be the original's."""
        self.root.floor_reason = None
        for node in self._subagents.values():
            if node.floor_reason == _ONLY_IN_PROGRESS_LINES:
                node.floor_reason = None

    def _add_stream(self, agent: str, stream: SessionStream) -> None:
        """The first stream of a subagent is its main one."""
        if agent not in self._subagents:
            started = stream.file.facts.started
            if stream.name != MAIN and (buckets := stream.file.sums[stream.name].buckets):
                started = buckets[0].first
            self._subagents[agent] = Node(
                id=f"{self.session}/{agent}",
                parent=self.session,
                streams=[],
                main=stream,
                path=stream.file.path,
                started=started,
                optional=True,
            )
        self._subagents[agent].streams.append(stream)

    def _describe_subagents(self, files: dict[str, SessionFile]) -> None:
        """A description names the parent by its agent id, or by the id of the tool call in the parent's file."""
        parents: dict[str, str] = {}
        for agent, node in self._subagents.items():
            parents |= dict.fromkeys((agent, *node.streams[0].file.facts.marks), node.id)
        for node in self._subagents.values():
            node.titled = files.get(names.description_path(node.path))
            if node.titled:
                node.name = node.titled.facts.role
                node.parent = parents.get(node.titled.facts.parent or "", self.session)

    def _add_progress_streams(self, transcripts: list[SessionFile]) -> None:
        for file in transcripts:
            for name in file.sums:
                if name.startswith(legacy.PROGRESS):
                    agent = name.removeprefix(legacy.PROGRESS)
                    has_no_file = agent not in self._subagents
                    self._add_stream(agent, SessionStream(file, name))
                    if has_no_file:
                        self._subagents[agent].floor_reason = _ONLY_IN_PROGRESS_LINES

    def _note_missing_children(self, nodes: list[Node], started_teammates: set[str]) -> None:
        parents = [node for node in nodes if node.main and node.main.file.facts.links]
        if not parents:
            return
        known: set[str] = {*self._subagents, *started_teammates}
        known.update(filter(None, (names.workflow_run(node.path) for node in self._subagents.values())))
        # A teammate that runs inside its lead's process is filed as a subagent, under an id that no link names.
        linked = {link.run for node in parents for link in (node.streams[0].file.facts.links or {}).values()}
        unlinked = [agent for agent in self._subagents if agent not in linked]
        unseen_teammates = {run for run in linked - known if teams.is_identity(run)}
        if len(unlinked) >= len(unseen_teammates):
            known |= unseen_teammates
        for node in parents:
            note_missing_children(node, known)


def link(files: dict[str, SessionFile]) -> list[Node]:
    sessions = _by_session(files)
    chats = [file for session in sessions.values() for file in session.chats]
    spawns = teams.match(chats)
    started_teammates: dict[str | None, set[str]] = {}  # By lead.
    for spawn in spawns.values():
        started_teammates.setdefault(spawn.lead.facts.id, set()).add(spawn.identity)
    nodes = []
    for session in sessions.values():
        nodes += session.nodes(files, started_teammates.get(session.session, set()))
        if session.root.main and teams.is_teammate(session.root.main.file.facts):
            session.root.name = session.root.main.file.facts.role
            if session.root.path in spawns:
                session.root.parent = spawns[session.root.path].lead.facts.id
    legacy.find_originals([session.root for session in sessions.values()])
    for session in sessions.values():
        if session.root.owners:
            session.forget_missing_children()
    subagents = [file for session in sessions.values() for copies in session.subagent_files.values() for file in copies]
    return nodes + forks.stand_ins(nodes, chats, subagents)


def _by_session(files: dict[str, SessionFile]) -> dict[str, ChatFiles]:
    sessions: dict[str, ChatFiles] = {}
    for path, file in files.items():
        kind = names.kind_of(path)
        session = None if kind == "meta" else file.facts.id or names.session_id(path)
        if session is None:
            continue
        if session not in sessions:
            expected = names.chat_path(path) or os.path.join(os.path.dirname(path), session + ".jsonl")
            sessions[session] = ChatFiles(session, expected)
        if kind == "subagent":
            sessions[session].subagent_files.setdefault(names.agent_id(path), []).append(file)
        elif kind == "chat":
            sessions[session].chats.append(file)
        else:
            sessions[session].records.append(file)
    return sessions

"""Gathers Claude Code's files into chats and their subagents."""

import os

from costline.agents.claude import names
from costline.model.facts import MAIN, SessionFile
from costline.model.tree import Node, SessionStream, best_first, note_missing_children


class ChatFiles:
    def __init__(self, session: str, path: str) -> None:
        self.session, self.path = session, path
        self.chats: list[SessionFile] = []
        self.records: list[SessionFile] = []
        self.subagents: dict[str, list[SessionFile]] = {}

    def nodes(self, files: dict[str, SessionFile]) -> list[Node]:
        chats = best_first(self.chats)
        parts = [SessionStream(file) for file in chats]
        root = Node(self.session, None, parts, None, self.path)
        if chats:
            root.main, root.path, root.started, root.titled = parts[0], chats[0].path, chats[0].facts.started, chats[0]
        nodes = {MAIN: root}
        spawners = {}
        for agent, copies in self.subagents.items():
            copies = best_first(copies)
            nodes[agent] = node = self._subagent(agent, SessionStream(copies[0]))
            node.streams += map(SessionStream, copies)
            spawners[agent] = node.id
            if copies[0].facts.marks:
                spawners.update(dict.fromkeys(copies[0].facts.marks, node.id))
            node.titled = files.get(node.path.removesuffix(".jsonl") + ".meta.json")
        for file in (*chats, *self.records):
            for stream in file.sums:
                if stream or file not in chats:
                    if stream not in nodes:
                        nodes[stream] = self._subagent(stream, SessionStream(file, stream))
                    nodes[stream].streams.append(SessionStream(file, stream))
        for node in nodes.values():
            if node is not root and node.titled:
                node.name = node.titled.facts.role
                node.parent = spawners.get(node.titled.facts.parent or "", self.session)
        # Where subagents lie in the chat's own file, they may have no id to match.
        for node in nodes.values() if not any(len(file.sums) > 1 for file in chats) else ():
            if node.main and node.main.file.facts.links:
                note_missing_children(node, nodes)
        return list(nodes.values())

    def _subagent(self, agent: str, main: SessionStream) -> Node:
        sums = main.file.sums.get(main.name)
        started = sums.buckets[0].first if main.name and sums and sums.buckets else main.file.facts.started
        return Node(f"{self.session}/{agent}", self.session, [], main, main.file.path, started, optional=True)


def link(files: dict[str, SessionFile]) -> list[Node]:
    chats: dict[str, ChatFiles] = {}
    for path, file in files.items():
        kind = names.kind_of(path)
        if kind == "meta":
            continue
        session = file.facts.id or names.session_id(path)
        if session is None:
            continue
        if session not in chats:
            expected = names.chat_path(path) or os.path.join(os.path.dirname(path), session + ".jsonl")
            chats[session] = ChatFiles(session, expected)
        if kind == "subagent":
            chats[session].subagents.setdefault(names.agent_id(path), []).append(file)
        else:
            (chats[session].chats if kind == "chat" else chats[session].records).append(file)
    nodes = [node for chat in chats.values() for node in chat.nodes(files)]
    _find_originals([node for node in nodes if node.parent is None and node.main and node.main.file.facts.marks])
    return nodes


def _find_originals(roots: list[Node]) -> None:
    """Old forks copy history unmarked. Of two chats that share a line, the one whose file is older owns it."""
    holders: dict[str, list[SessionStream]] = {}
    for root in roots:
        for part in root.streams:
            for mark in part.file.facts.marks:
                holders.setdefault(mark, []).append(part)
    for root in roots:
        if root.main and (source := root.main.file.facts.source):
            age = min(_age(part.file, source) for part in root.streams if part.file.facts.source == source)
            others = (part for part in holders[names.ANCHOR + source] if part.file.facts.id != root.id)
            originals = (part.file for part in others if _age(part.file, source) < age)
            root.owners = tuple(SessionStream(file, stream) for file in originals for stream in file.sums)
            if root.owners:
                root.floor_reason = None  # The subagents that it seems to have started may be the original's.


def _age(file: SessionFile, line: str) -> tuple[bool, int, str]:
    # A chat that has history before the shared line, or cannot be an unmarked fork, is the original whatever its age.
    return file.facts.source == line, file.born, file.facts.id or ""

"""Where Gemini CLI's files lie."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery
from costline.agents.gemini import names
from costline.model.facts import Facts, SessionFile, SessionHeader
from costline.model.tree import Node, SessionStream, note_missing_children
from costline.settings.paths import from_environment, home
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource

if TYPE_CHECKING:
    from costline.agents.gemini.project_root import ProjectRoot
    from costline.agents.hook import HookInput
    from costline.agents.reader import Reader


class GeminiAgent(Agent):
    name = "gemini"
    display_name = "Gemini CLI"
    version = 2
    subfolders = ("tmp",)
    cap_gap = (
        "its own calls, such as /compress and the choice of a model, are not counted, and /compress is not stopped"
    )

    def __init__(self, configured_roots: Iterable[str]) -> None:
        super().__init__(configured_roots)
        self._project_roots: dict[str, ProjectRoot] = {}

    def default_homes(self) -> list[str]:
        return [os.path.join(from_environment("GEMINI_CLI_HOME") or home(), ".gemini")]

    def wants(self, file_name: str) -> bool:
        return file_name.endswith((".jsonl", ".json"))

    def sources_in(self, file: str) -> Iterable[str]:
        # A project's folder also holds logs, saved checkpoints and the output of tools.
        return (file,) if names.is_in_chats_folder(file) or names.stem(file).startswith("session-") else ()

    def source(self, path: str) -> SessionSource:
        main: SessionSource = JsonLines(path)
        if path.endswith(".json"):
            from costline.agents.gemini.legacy import ChatDocument

            main = ChatDocument(path)
        if names.parent_id(path):
            return main
        from costline.sources.supplemented import SupplementedSource

        file = names.project_root_file(path)
        if file not in self._project_roots:
            from costline.agents.gemini.project_root import ProjectRoot

            self._project_roots[file] = ProjectRoot(file)
        return SupplementedSource(main, self._project_roots[file], time_of=lambda _: 0)

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        return "sessionId" in opening[0] and "projectHash" in opening[0]

    def reader(self, path: str) -> "type[Reader[Any]]":
        if path.endswith(".json"):
            from costline.agents.gemini.legacy import DocumentReader

            return DocumentReader
        from costline.agents.gemini.chat import ChatReader

        return ChatReader

    def id_in_name(self, path: str) -> str | None:
        return names.stem(path) if names.parent_id(path) else None

    def may_be_chat(self, path: str) -> bool:
        return names.parent_id(path) is None

    def is_child(self, header: SessionHeader) -> bool:
        return header.parent is not None

    def may_be_subagent(self, facts: Facts) -> bool:
        return False

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        discovery.watch(names.project_root_file(seed))
        chat_id = names.parent_id(seed) or (files[seed].facts.id if seed in files else None)
        if chat_id is None:
            return
        copies = [path for path, file in files.items() if file.facts.id == chat_id]
        for folder in {names.chats_folder(path) for path in (seed, *copies)}:
            for path in discovery.sources(folder):
                header = discovery.header(path) if names.may_be_file_of(path, chat_id) else None
                if header and header.id == chat_id:
                    yield path
            if os.sep not in chat_id and chat_id != os.pardir:
                yield from discovery.sources(os.path.join(folder, chat_id))

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.extensions import is_installed
        from costline.agents.gemini.enforcement import why_hooks_are_off

        return why_hooks_are_off(self.homes[0], cwd) if is_installed(self.homes[0]) else super().why_caps_fail(cwd)

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.gemini.hook import Input

        return Input

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        copies_by_id: dict[str, list[SessionFile]] = {}
        for file in files.values():
            if file.facts.id:
                copies_by_id.setdefault(file.facts.id, []).append(file)
        nodes = {session_id: _node(session_id, copies) for session_id, copies in copies_by_id.items()}
        for node in list(nodes.values()):
            if node.parent and node.parent not in nodes:
                # The chat's own file is gone. Its subagents still belong together.
                nodes[node.parent] = Node(node.parent, None, [], None, os.path.dirname(node.path), node.started)
            for stream in node.streams:
                for link in (stream.file.facts.links or {}).values():
                    if link.run in nodes:
                        nodes[link.run].name = link.name
            note_missing_children(node, nodes)
        return list(nodes.values())


def _node(session_id: str, copies: list[SessionFile]) -> Node:
    """A resume can leave a chat in several files. The one that went on has the most calls, or else the newer format."""
    copies.sort(key=lambda file: (-file.calls(), file.gone, file.path.endswith(".json"), file.path))
    streams, best = [SessionStream(file) for file in copies], copies[0]
    is_subagent = best.facts.parent is not None
    return Node(
        id=session_id,
        parent=best.facts.parent,
        streams=streams,
        main=streams[0],
        path=best.path,
        started=best.facts.started,
        titled=None if is_subagent else best,
        floor_reason=next(filter(None, (file.facts.shortfall for file in copies)), None),
        optional=is_subagent,
    )

"""Where Qwen Code's files lie."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery
from costline.agents.qwen import names
from costline.model.facts import MAIN, SessionFile
from costline.model.tree import Node, best_first, sessions_in_streams
from costline.settings.paths import from_environment, home
from costline.sources.document import JsonDocument
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.qwen.totals import TotalsFile
    from costline.agents.reader import Reader
    from costline.agents.statusline import StatusLineInput


class QwenAgent(Agent):
    """A chat's file holds the usage of all its subagents, so their own transcripts are not read."""

    name = "qwen"
    display_name = "Qwen Code"
    version = 1
    subfolders = ("projects",)
    has_header = False
    cap_gap = (
        "a running subagent is paused rather than ended, compression and memory extraction are not stopped,"
        " and /btw and suggestions are neither stopped nor counted"
    )
    resembles_another = True

    def __init__(self, configured_roots: Iterable[str]) -> None:
        super().__init__(configured_roots)
        self._totals: dict[str, TotalsFile] = {}

    def default_homes(self) -> list[str]:
        settings_folder = from_environment("QWEN_HOME") or home(".qwen")
        return [settings_folder, *filter(None, [from_environment("QWEN_RUNTIME_DIR")])]

    def wants(self, file_name: str) -> bool:
        return file_name.endswith(names.DESCRIPTION if names.is_of_subagent(file_name) else ".jsonl")

    def sources_in(self, file: str) -> Iterable[str]:
        return (file,) if self.is_description(file) or self.id_in_name(file) else ()

    def source(self, path: str) -> SessionSource:
        if names.is_of_subagent(path):
            return JsonDocument(path) if path.endswith(names.DESCRIPTION) else JsonLines(path)
        from costline.agents.qwen.totals import ChatTotals, TotalsFile, time_of_line
        from costline.sources.supplemented import SupplementedSource

        totals_path = names.totals_path(path)
        if totals_path not in self._totals:
            self._totals[totals_path] = TotalsFile(totals_path)
        totals = ChatTotals(self._totals[totals_path], names.chat_id(path))
        return SupplementedSource(JsonLines(path), totals, time_of_line)

    def is_description(self, path: str) -> bool:
        return names.is_of_subagent(path)

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        entry = opening[-1]
        message = entry.get("message")
        has_parts = isinstance(message, dict) and "parts" in message
        return "sessionId" in entry and "uuid" in entry and (has_parts or "systemPayload" in entry)

    def reader(self, path: str) -> "type[Reader[Any]]":
        from costline.agents.qwen.chat import ChatReader, SubagentReader

        return SubagentReader if names.is_of_subagent(path) else ChatReader

    def id_in_name(self, path: str) -> str | None:
        name = names.chat_id(path)
        return name if self.may_be_chat(path) and len(name) == 36 and name.count("-") == 4 else None

    def may_be_chat(self, path: str) -> bool:
        return not names.is_of_subagent(path)

    def own_folder(self, chat_path: str) -> str:
        return names.subagents_folder(chat_path)

    def may_hold_children(self, folder: str, chat_path: str) -> bool:
        return False

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        chat = names.chat_path(seed)
        yield chat
        yield from discovery.sources(names.subagents_folder(chat))
        discovery.watch(names.totals_path(chat))

    def link_keys(self, file: SessionFile) -> Iterable[str | None]:
        return file.facts.id, names.chat_id(file.path)

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.extensions import is_installed
        from costline.agents.qwen.enforcement import why_hooks_are_off

        return why_hooks_are_off(self.homes[0], cwd) if is_installed(self.homes[0]) else super().why_caps_fail(cwd)

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.qwen.hook import Input

        return Input

    @classmethod
    def status_line_input(cls) -> "type[StatusLineInput]":
        from costline.agents.qwen.statusline import Input

        return Input

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        chats: dict[str, list[SessionFile]] = {}
        parents: dict[tuple[str, str], str | None] = {}
        for path, file in files.items():
            if path.endswith(names.DESCRIPTION):
                parents[names.chat_id(path), names.agent_id(path)] = file.facts.parent
            elif self.may_be_chat(path) and (chat_id := file.facts.id or self.id_in_name(path)):
                chats.setdefault(chat_id, []).append(file)
        nodes: list[Node] = []
        for chat_id, copies in chats.items():
            sessions = sessions_in_streams(chat_id, best_first(copies))
            for agent, node in sessions.items():
                if agent != MAIN:
                    node.path = names.subagent_path(sessions[MAIN].path, agent)
                    node.parent = sessions.get(parents.get((chat_id, agent)) or MAIN, sessions[MAIN]).id
            nodes += sessions.values()
        return nodes

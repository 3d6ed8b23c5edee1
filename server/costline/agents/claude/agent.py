"""Where Claude Code's files lie."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery, TableWindow
from costline.agents.claude import linking, names
from costline.model.facts import SessionFile
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import from_environment, home, is_within
from costline.sources.document import JsonDocument
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.reader import Reader
    from costline.agents.statusline import StatusLineInput

_STANDARD_WINDOW = 200_000


class ClaudeAgent(Agent):
    name = "claude"
    display_name = "Claude Code"
    version = 1
    subfolders = ("projects",)
    repeats_across_sessions = True
    has_header = False

    def default_homes(self) -> list[str]:
        return [from_environment("CLAUDE_CONFIG_DIR") or home(".claude")]

    def wants(self, file_name: str) -> bool:
        if file_name.endswith(".jsonl"):
            return file_name != "journal.jsonl"
        return file_name == names.RECORD or (file_name.startswith("agent-") and file_name.endswith(".meta.json"))

    def source(self, path: str) -> SessionSource:
        return JsonDocument(path) if self.is_description(path) else JsonLines(path)

    def is_description(self, path: str) -> bool:
        return names.kind_of(path) == "meta"

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        return any("type" in entry and ("sessionId" in entry or "leafUuid" in entry) for entry in opening)

    def reader(self, path: str) -> "type[Reader[Any]]":
        kind = names.kind_of(path)
        if kind in ("chat", "subagent"):
            from costline.agents.claude.transcript import TranscriptReader

            return TranscriptReader
        from costline.agents.claude import companions

        return companions.MetaReader if kind == "meta" else companions.RecordReader

    def id_in_name(self, path: str) -> str | None:
        return names.session_id(path) if self.may_be_chat(path) else None

    def may_be_chat(self, path: str) -> bool:
        return names.kind_of(path) == "chat"

    def may_hold_children(self, folder: str, chat_path: str) -> bool:
        return folder == os.path.dirname(chat_path)

    def may_be_in(self, path: str, folder: str) -> bool:
        return os.path.basename(os.path.dirname(path)).startswith(names.project_name(folder))

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        session = (files[seed].facts.id if seed in files else None) or names.session_id(seed)
        first = names.chat_path(seed) or os.path.join(os.path.dirname(seed), f"{session}.jsonl")
        own = [path for path, file in files.items() if self.may_be_chat(path) and file.facts.id == session]
        chats = {first, *own}
        if all(path not in files or files[path].gone for path in chats):
            chats.update(self._moved(first, discovery))
        for chat in chats:
            yield chat
            yield from discovery.sources(os.path.join(chat.removesuffix(".jsonl"), "subagents"), deep=True)
            start = files[chat].facts.parent if chat in files and files[chat].facts.source else None
            for path in discovery.sources(os.path.dirname(chat)):
                if not self.may_be_chat(path):
                    header = discovery.header(path) if names.kind_of(path) == "subagent" else None
                    if header and header.id == session:
                        yield from (path, path.removesuffix(".jsonl") + ".meta.json")
                elif start and (header := discovery.header(path)) and start in (names.ANCHOR, header.parent):
                    yield path

    def _moved(self, chat: str, discovery: Discovery) -> Iterator[str]:
        """`/cd` moves a chat to another project's folder."""
        for root in self.roots:
            if is_within(chat, root):
                yield from (
                    path for path in discovery.sources(root, deep=True) if path.endswith(os.path.basename(chat))
                )

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.claude.enforcement import is_installed, why_hooks_are_off

        return why_hooks_are_off(self.homes[0], cwd) if is_installed(self.homes[0]) else super().why_caps_fail(cwd)

    @classmethod
    def status_line_input(cls) -> "type[StatusLineInput]":
        from costline.agents.claude.statusline import Input

        return Input

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.claude.hook import Input

        return Input

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        return linking.link(files)

    def context_window(self, reply: LastReply, table: TableWindow) -> int | None:
        window = table(reply.model, reply.time, None)
        # The files drop the `[1m]` that says whether a model's larger window was switched on.
        larger = table(f"{reply.model}[1m]", reply.time, None) or window
        if (reply.tokens or 0) > _STANDARD_WINDOW:
            return larger if larger and larger > _STANDARD_WINDOW else None
        return window if window == larger and (window or 0) <= _STANDARD_WINDOW else None

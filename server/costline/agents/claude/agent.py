"""Where Claude Code's files lie."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, FileDiscovery, TableWindow
from costline.agents.claude import linking, names
from costline.model.facts import SessionFile
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import from_environment, home, is_within

if TYPE_CHECKING:
    from costline.agents.reader import Reader

_STANDARD_WINDOW = 200_000


class ClaudeAgent(Agent):
    name = "claude"
    version = 1
    subfolders = ("projects",)
    repeats_across_sessions = True
    has_header = False

    def default_homes(self) -> list[str]:
        return [from_environment("CLAUDE_CONFIG_DIR") or home(".claude")]

    def wants(self, name: str) -> bool:
        if name.endswith(".jsonl"):
            return name != "journal.jsonl"
        return name == names.RECORD or (name.startswith("agent-") and name.endswith(".meta.json"))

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

    def may_be_in(self, path: str, folder: str) -> bool:
        return os.path.basename(os.path.dirname(path)).startswith(names.project_name(folder))

    def related(self, seed: str, files: dict[str, SessionFile], discovery: FileDiscovery) -> Iterator[str]:
        session = (files[seed].facts.id if seed in files else None) or names.session_id(seed)
        first = names.chat_path(seed) or os.path.join(os.path.dirname(seed), f"{session}.jsonl")
        own = [path for path, file in files.items() if self.may_be_chat(path) and file.facts.id == session]
        chats = {first, *own}
        if all(path not in files or files[path].gone for path in chats):
            chats.update(self._moved(first, discovery))
        for chat in chats:
            yield chat
            yield from discovery.files(os.path.join(chat.removesuffix(".jsonl"), "subagents"), deep=True)
            start = files[chat].facts.parent if chat in files and files[chat].facts.source else None
            for path in discovery.files(os.path.dirname(chat)):
                if not self.may_be_chat(path):
                    head = discovery.head(path) if names.kind_of(path) == "subagent" else None
                    if head and head.id == session:
                        yield from (path, path.removesuffix(".jsonl") + ".meta.json")
                elif start and (head := discovery.head(path)) and start in (names.ANCHOR, head.parent):
                    yield path

    def _moved(self, chat: str, discovery: FileDiscovery) -> Iterator[str]:
        """`/cd` moves a chat to another project's folder."""
        for root in self.roots:
            if is_within(chat, root):
                yield from (path for path in discovery.files(root, deep=True) if path.endswith(os.path.basename(chat)))

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        return linking.link(files)

    def window(self, last_reply: LastReply, table: TableWindow) -> int | None:
        window = table(last_reply.model, last_reply.time, None)
        # The files drop the `[1m]` that says whether a model's larger window was switched on.
        larger = table(f"{last_reply.model}[1m]", last_reply.time, None) or window
        if (last_reply.tokens or 0) > _STANDARD_WINDOW:
            return larger if larger and larger > _STANDARD_WINDOW else None
        return window if window == larger and (window or 0) <= _STANDARD_WINDOW else None

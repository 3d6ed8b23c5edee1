"""Where Claude Code's files lie."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery, TableWindow
from costline.agents.claude import folders, names, teams
from costline.model.facts import Facts, SessionFile
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import from_environment, home
from costline.sources.document import JsonDocument
from costline.sources.files import stamp_of
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource, Stamp

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.reader import Reader
    from costline.agents.statusline import StatusLineInput

_STANDARD_WINDOW = 200_000
_NO_TRANSCRIPTS = ("journal.jsonl", "audit.jsonl")  # A workflow's log, and Claude Desktop's repeat of a chat's calls.


class ClaudeAgent(Agent):
    name = "claude"
    display_name = "Claude Code"
    version = 2
    subfolders = ("projects",)
    repeats_across_sessions = True
    has_header = False

    def default_homes(self) -> list[str]:
        return [from_environment("CLAUDE_CONFIG_DIR") or home(".claude")]

    def other_roots(self) -> list[str]:
        return folders.other_roots()

    def sources_in(self, file: str) -> Iterable[str]:
        return () if folders.is_desktops_other_file(file) else (file,)

    def wants(self, file_name: str) -> bool:
        if file_name.endswith(".jsonl"):
            return file_name not in _NO_TRANSCRIPTS
        return file_name == names.RECORD or (file_name.startswith("agent-") and file_name.endswith(".meta.json"))

    def source(self, path: str) -> SessionSource:
        return JsonDocument(path) if self.is_description(path) else JsonLines(path)

    def stamp_of_listed(self, path: str) -> Stamp | None:
        return stamp_of(path)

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

    def may_reuse_key(self, key: str) -> bool:
        return names.may_be_reused(key)

    def id_in_name(self, path: str) -> str | None:
        return names.session_id(path) if self.may_be_chat(path) else None

    def may_be_chat(self, path: str) -> bool:
        return names.kind_of(path) == "chat"

    def may_be_subagent(self, facts: Facts) -> bool:
        return teams.is_teammate(facts)

    def may_hold_children(self, folder: str, chat_path: str) -> bool:
        return folder == os.path.dirname(chat_path)

    def may_be_in(self, path: str, folder: str) -> bool:
        project, wanted = os.path.basename(os.path.dirname(path)), names.project_name(folder)
        return f"{project}-".startswith(f"{wanted.rstrip('-')}-")

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        from costline.agents.claude.search import TreeSearch

        return TreeSearch(self, files, discovery).sources(seed)

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.claude.enforcement import is_installed, why_hooks_are_off

        return why_hooks_are_off(self.homes[0], cwd) if is_installed(self.homes[0]) else super().why_caps_fail(cwd)

    def why_caps_fail_on_a_closer_look(self, cwd: str | None) -> str | None:
        from costline.agents.claude.enforcement import why_a_running_copy_has_no_hooks

        return why_a_running_copy_has_no_hooks(cwd)

    @classmethod
    def status_line_input(cls) -> "type[StatusLineInput]":
        from costline.agents.claude.statusline import Input

        return Input

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.claude.hook import Input

        return Input

    def link_keys(self, file: SessionFile) -> Iterator[str | None]:
        facts = file.facts
        yield from (facts.id or names.session_id(file.path), facts.forked_from, *facts.origins)
        yield file.path.removesuffix(".jsonl").removesuffix(".meta.json")  # Joins a subagent to its description.
        yield from (mark.removeprefix(names.ANCHOR) for mark in facts.marks if mark.startswith(names.ANCHOR))
        yield facts.source
        yield from (spawn.identity for spawn in teams.spawns_of(file))
        if teams.is_teammate(facts):
            yield facts.parent

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        from costline.agents.claude.linking import link

        return link(files)

    def context_window(self, reply: LastReply, table: TableWindow) -> int | None:
        window = table(reply.model, reply.time, None)
        # The files drop the `[1m]` that says whether a model's larger window was switched on.
        larger = table(f"{reply.model}[1m]", reply.time, None) or window
        if (reply.tokens or 0) > _STANDARD_WINDOW:
            return larger if larger and larger > _STANDARD_WINDOW else None
        return window if window == larger and (window or 0) <= _STANDARD_WINDOW else None

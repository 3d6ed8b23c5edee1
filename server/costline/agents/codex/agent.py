"""Where Codex's files lie."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery
from costline.agents.codex.names import UNKNOWN_PARENT, ids_in
from costline.model.facts import SessionFile, SessionHeader
from costline.model.tree import Node
from costline.settings.paths import from_environment, home
from costline.sources.files import stamp_of
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource, Stamp

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.parts import Parts
    from costline.agents.reader import Reader

_XCODE_HOME = ("Library", "Developer", "Xcode", "CodingAssistant", "codex")


class CodexAgent(Agent):
    name = "codex"
    display_name = "Codex"
    version = 2
    subfolders = ("sessions", "archived_sessions")
    records_plan_windows = True

    _titles: dict[str, str] | None = None
    _index_stamps: list[Stamp] | None = None

    def default_homes(self) -> list[str]:
        return [from_environment("CODEX_HOME") or home(".codex"), home(*_XCODE_HOME)]

    def wants(self, file_name: str) -> bool:
        return file_name.endswith((".jsonl", ".jsonl.zst"))

    def source(self, path: str) -> SessionSource:
        return JsonLines(path, _short_header)

    def stamp_of_listed(self, path: str) -> Stamp | None:
        return stamp_of(path)

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        return opening[0].get("type") == "session_meta"

    def reader(self, path: str) -> "type[Reader[Any]]":
        from costline.agents.codex.rollout import RolloutReader

        return RolloutReader

    def id_in_name(self, path: str) -> str | None:
        return ids_in(path)[0] or None

    def may_be_chat(self, path: str) -> bool:
        return True

    def is_child(self, header: SessionHeader) -> bool:
        return header.parent is not None

    def _folders(self, seed: str) -> Iterator[tuple[str, bool]]:
        """Where the seed's relatives can lie, each with whether to search in depth."""
        if self.holds(seed):
            yield from ((root, True) for root in self.roots)
            return
        # A file from a Codex folder that costline was not told about has its family there.
        folder = os.path.dirname(seed)
        above = folder if folder.endswith(self.subfolders) else os.path.normpath(os.path.join(folder, "../../.."))
        if os.path.basename(above) in self.subfolders:
            yield from ((os.path.join(os.path.dirname(above), name), True) for name in self.subfolders)
        else:
            yield folder, False

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        from costline.agents.codex import search

        if self.holds(seed) and (thread := search.self_contained_thread(seed, files)):
            may_belong = partial(search.may_belong_to, thread, discovery)
            paths = [path for root in self.roots for path in discovery.selection(root, thread, may_belong)]
        else:
            paths = [path for folder, deep in self._folders(seed) for path in discovery.sources(folder, deep)]
        return search.related(seed, paths, files, discovery)

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.codex.enforcement import installed_hooks

        is_installed = bool(installed_hooks(self.homes[0]))
        return self.why_caps_fail_on_a_closer_look(cwd) if is_installed else super().why_caps_fail(cwd)

    def why_caps_fail_on_a_closer_look(self, cwd: str | None) -> str | None:
        # Each hook is trusted by itself, so the one that answers a command says nothing of the one that holds.
        from costline.agents.codex.enforcement import installed_hooks, why_hooks_are_off

        hooks = installed_hooks(self.homes[0])
        return why_hooks_are_off(self.homes[0], hooks) if hooks else None

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.codex.hook import Input

        return Input

    def parts_of(self, nodes: list[Node]) -> "Parts":
        from costline.agents.codex.parts import UnmarkedCopies

        return UnmarkedCopies()

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        from costline.agents.codex.linking import link

        return link(files)

    def link_keys(self, file: SessionFile) -> Iterator[str | None]:
        facts = file.facts
        yield from (facts.id, facts.source, facts.forked_from, *facts.origins, *facts.marks, *ids_in(file.path))
        yield from (link.run for link in (facts.links or {}).values())
        yield file.path.removesuffix(".zst")
        if facts.parent != UNKNOWN_PARENT:
            yield facts.parent
        if facts.base:
            yield facts.base[0]

    def title(self, session_id: str) -> str | None:
        possible = [os.path.join(folder, "session_index.jsonl") for folder in self.homes]
        indexes = [index for index in possible if os.path.isfile(index)]
        try:
            stamps = list(map(stamp_of, indexes))
            if stamps != self._index_stamps:
                self._titles = dict(title for index in indexes for title in _titles_in(index))
                self._index_stamps = stamps
        except OSError:
            return None
        return self._titles.get(session_id) if self._titles else None


def _titles_in(index: str) -> Iterator[tuple[str, str]]:
    from costline.agents.decoding import parse

    for block in JsonLines(index).opening():
        for record in block.records:
            entry = parse(record, dict[str, object]) or {}
            if isinstance(name := entry.get("thread_name"), str):
                yield str(entry.get("id")), name


def _short_header(start: bytes) -> bytes | None:
    from costline.agents.codex.rollout import short_header

    return short_header(start)

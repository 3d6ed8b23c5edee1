"""Where Codex's files lie."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery
from costline.agents.codex import linking
from costline.agents.codex.names import UNKNOWN_PARENT, ids_in, is_younger
from costline.model.facts import SessionFile, SessionHeader
from costline.model.tree import Node
from costline.settings.paths import from_environment, home
from costline.sources.files import stamp_of
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource, Stamp

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.reader import Reader


class CodexAgent(Agent):
    name = "codex"
    display_name = "Codex"
    version = 1
    subfolders = ("sessions", "archived_sessions")
    records_plan_windows = True

    _titles: tuple[list[Stamp], dict[str, str]] | None = None

    def default_homes(self) -> list[str]:
        return [from_environment("CODEX_HOME") or home(".codex")]

    def wants(self, file_name: str) -> bool:
        return file_name.endswith((".jsonl", ".jsonl.zst"))

    def source(self, path: str) -> SessionSource:
        return JsonLines(path, _short_header)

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
        paths = {path: ids_in(path) for folder, deep in self._folders(seed) for path in discovery.sources(folder, deep)}
        first = (files[seed].facts.id if seed in files else None) or ids_in(seed)[0]
        if not first:
            return
        parents = {file.facts.id: file.facts.parent for file in files.values()}
        family = {first}
        while (parent := parents.get(first)) and parent != UNKNOWN_PARENT and parent not in family:
            family.add(first := parent)
        children: dict[str, list[str]] = {}
        for path, (thread, rollout) in paths.items():
            # A child is younger than the root, so only those files' headers need a look.
            if is_younger(thread, first) and (header := discovery.header(path)):
                paths[path] = header.id, rollout
                children.setdefault(header.parent or "", []).append(header.id)
        pending = list(family)
        while pending:
            found = set(children.pop(pending.pop(), ())) - family
            family |= found
            pending += found
        wanted = set(family)
        for file in files.values():
            wanted.update((file.facts.source or first, file.facts.base[0] if file.facts.base else first))
            if file.facts.marks:
                wanted.update(children.get(UNKNOWN_PARENT, ()))
        yield from (path for path, (thread, rollout) in paths.items() if thread in wanted or rollout in wanted)

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.codex.enforcement import installed_hooks, why_hooks_are_off

        hooks = installed_hooks(self.homes[0])
        return why_hooks_are_off(self.homes[0], hooks) if hooks else super().why_caps_fail(cwd)

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.codex.hook import Input

        return Input

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        return linking.link(files)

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
        indexes = list(filter(os.path.isfile, (os.path.join(home, "session_index.jsonl") for home in self.homes)))
        try:
            stamps = list(map(stamp_of, indexes))
            if self._titles is None or self._titles[0] != stamps:
                self._titles = stamps, dict(title for index in indexes for title in _titles_in(index))
        except OSError:
            return None
        return self._titles[1].get(session_id)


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

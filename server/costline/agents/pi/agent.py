"""Where Pi's files lie."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery, TableWindow
from costline.agents.pi.legacy import same_calls
from costline.agents.pi.linking import Child, Family
from costline.agents.pi.names import ARTIFACTS, artifact_link, created, kind_of, run_of, tail
from costline.agents.pi.settings import ModelWindows, session_dir, subagent_session_dir
from costline.model.facts import SessionFile
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import from_environment, home
from costline.sources.document import JsonDocument
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.reader import Reader


class PiAgent(Agent):
    name = "pi"
    display_name = "Pi"
    version = 1
    subfolders = ("sessions",)

    def default_homes(self) -> list[str]:
        return [from_environment("PI_CODING_AGENT_DIR") or home(".pi", "agent")]

    def other_roots(self) -> list[str]:
        chats = from_environment("PI_CODING_AGENT_SESSION_DIR") or session_dir(self.homes[0])
        return [folder for folder in (chats, subagent_session_dir(self.homes[0])) if folder]

    @cached_property
    def _windows(self) -> ModelWindows:
        return ModelWindows(self.homes[0])

    def watched_root(self, folder: str) -> str | None:
        runs = re.match(r".*?[/\\](async-subagent-runs|run-\d+)(?=[/\\]|$)", folder)
        return super().watched_root(folder) or (runs[0] if runs else None)

    def wants(self, file_name: str) -> bool:
        return file_name.endswith((".jsonl", "_meta.json"))

    def source(self, path: str) -> SessionSource:
        return JsonDocument(path) if self.is_description(path) else JsonLines(path)

    def is_description(self, path: str) -> bool:
        return kind_of(path) in ("meta", "status")

    def same_calls(self, keys: Set[str], other_keys: Set[str]) -> Set[str]:
        return same_calls(keys, other_keys)

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        return opening[0].get("type") == "session"

    def reader(self, path: str) -> "type[Reader[Any]]":
        kind = kind_of(path)
        if kind == "session":
            from costline.agents.pi.session import SessionReader

            return SessionReader
        from costline.agents.pi import artifacts

        if kind == "transcript":
            return artifacts.TranscriptReader
        return artifacts.MetaReader if kind == "meta" else artifacts.StatusReader

    def id_in_name(self, path: str) -> str | None:
        found = re.search(r"\dZ_([^/\\]+)\.jsonl$", path)
        return found[1] if found else None

    def may_be_chat(self, path: str) -> bool:
        return kind_of(path) == "session" and not run_of(path)

    def read_by_default(self, path: str) -> bool:
        return kind_of(path) != "transcript"

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        sessions = {path: file for path, file in files.items() if kind_of(path) == "session" and file.facts.id}
        for path in (seed, *sessions):
            yield from self._ancestors(path, files.get(path), discovery, search=path == seed)
        yield from self._nested((seed, *sessions), discovery)
        yield from self._by_header(seed, sessions, discovery)

    def _nested(self, sessions: Iterable[str], discovery: Discovery) -> Iterator[str]:
        outermost = ""
        for stem in sorted(path.removesuffix(".jsonl") + os.sep for path in sessions):
            if not (outermost and stem.startswith(outermost)):
                outermost = stem
                yield from filter(self.read_by_default, discovery.sources(stem[:-1], deep=True))

    def _displaced(self, discovery: Discovery) -> Iterator[str]:
        """Children under the roots that do not lie in a session's own folder."""
        for root in self.roots:
            paths = discovery.sources(root, deep=True, skip_beside=".jsonl")
            known = set(paths)
            for path in paths:
                if path.endswith("session.jsonl") and f"{path.rsplit(os.sep, 3)[0]}.jsonl" not in known:
                    yield path

    def _ancestors(self, path: str, file: SessionFile | None, discovery: Discovery, search: bool) -> Iterator[str]:
        folder = os.path.dirname(path)
        while search and folder != os.path.dirname(folder):
            if discovery.exists(folder + ".jsonl"):
                yield folder + ".jsonl"
            folder = os.path.dirname(folder)
        if file and file.facts.parent:
            parent, beside = file.facts.parent, os.path.join(os.path.dirname(path), tail(file.facts.parent))
            # Every subagent is given a name, so an unnamed fork is the user's and its source can stay unread.
            if file.facts.role or file.facts.title is not None or run_of(path):
                yield beside if discovery.exists(beside) else parent

    def _by_header(self, seed: str, sessions: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        """Files outside the tree's own folders whose headers point into it."""
        tails, ids = set(map(tail, sessions)), {file.facts.id for file in sessions.values()}
        oldest = min(created(path) for path in (seed, *sessions) if path == seed or not run_of(path))
        candidates = []
        for folder in {os.path.dirname(path) for path in (seed, *sessions) if not run_of(path)}:
            # A child is no older than its parent.
            candidates += [path for path in discovery.sources(folder) if (created(path) or oldest) >= oldest]
            candidates += discovery.sources(os.path.join(folder, ARTIFACTS))
        candidates += self._displaced(discovery)
        for path in filter(self.read_by_default, candidates):
            header = None if path in sessions else discovery.header(path)
            if header and header.parent and (header.parent in ids or tail(header.parent) in tails):
                yield path

    def named(self, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        if not any(file.facts.links or kind_of(path) == "meta" for path, file in files.items()):
            return
        family = Family(files)
        outside = (file.path for copies in family.sessions.values() for file in copies if not self.holds(file.path))
        yield from self._nested(outside, discovery)
        runs: dict[str, set[str]] = {}
        for child in family.children.values():
            link, session = child.link, family.session_of(child)
            # A finished run of several steps is listed in full only by its status file.
            if link.status:
                yield link.status
            if session is None or all(file.gone for file in family.sessions[session]):
                if link.file:
                    yield link.file
                for folder in self._artifact_folders(child, family):
                    runs.setdefault(folder, set()).add(link.run)
        for folder, wanted in runs.items():
            artifacts = (path for path in discovery.sources(folder) if kind_of(path) != "session")
            yield from (path for path in artifacts if artifact_link(path).run in wanted)

    def _artifact_folders(self, child: Child, family: Family) -> Iterable[str]:
        owner = family.sessions[child.owner][0]
        folders = [os.path.join(os.path.dirname(owner.path), ARTIFACTS), child.link.artifacts]
        if cwd := owner.facts.cwd:
            folders += [os.path.join(cwd, name, "artifacts") for name in (".pi-subagents", ".pi/subagents")]
        if child.link.status:
            folders.append(os.path.join(child.link.status, "..", "..", "..", "artifacts"))
        return [os.path.normpath(folder) for folder in folders if folder]

    def why_caps_fail(self, cwd: str | None) -> str | None:
        is_installed = os.path.isfile(os.path.join(self.homes[0], "extensions", "costline", "index.ts"))
        return None if is_installed else super().why_caps_fail(cwd)

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.pi.hook import Input

        return Input

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        return Family(files).nodes()

    def link_keys(self, file: SessionFile) -> Iterator[str | None]:
        path, facts = file.path, file.facts
        yield from (facts.id, tail(path), *facts.origins)
        if facts.parent:
            yield from (tail(facts.parent), self.id_in_name(facts.parent))
        runs = [run_of(path), *facts.marks]
        for link in (facts.links or {}).values():
            runs.append(link.run)
            yield from (link.status, link.file and tail(link.file))
        kind = kind_of(path)
        if kind == "session":
            yield path.removesuffix(".jsonl")
            # Any folder above it, as far as its project's, may be another session's own.
            folder = os.path.dirname(path)
            while os.sep in folder and folder not in self.roots:
                above, _, name = folder.rpartition(os.sep)
                if name.startswith("--"):
                    break
                yield folder
                folder = above
        elif kind != "status":
            runs.append(artifact_link(path).run)
        yield from (run.partition(":")[0] for run in runs if run)

    def load_context_windows(self) -> object:
        return self._windows.refresh()

    def context_window(self, reply: LastReply, table: TableWindow) -> int | None:
        return self._windows.get(reply.provider, reply.model) or table(reply.model, reply.time, reply.provider)

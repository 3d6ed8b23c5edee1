"""Where Pi's files lie."""

import os
import re
from collections.abc import Iterator, Set
from functools import cached_property
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery, TableWindow
from costline.agents.pi.names import ARTIFACTS, artifact_link, id_in_name, is_wanted, kind_of, portable_name, run_of
from costline.agents.pi.settings import (
    ModelWindows,
    absolute_folder,
    has_costline,
    project_session_dir,
    session_dir_setting,
    subagent_session_dir,
)
from costline.model.facts import SessionFile
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import from_environment, home
from costline.sources.document import JsonDocument
from costline.sources.files import stamp_of
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource, Stamp

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.parts import Parts
    from costline.agents.reader import Reader


class PiAgent(Agent):
    name = "pi"
    display_name = "Pi"
    version = 3
    subfolders = ("sessions",)
    projects_move_sessions = True

    def default_homes(self) -> list[str]:
        return [from_environment("PI_CODING_AGENT_DIR") or home(".pi", "agent")]

    def other_roots(self) -> list[str]:
        chats = absolute_folder(self._session_dir_setting)
        return [folder for folder in (chats, subagent_session_dir(self.homes[0])) if folder]

    def sources_of_project(self, project: str, discovery: Discovery) -> Iterator[str]:
        folder = project_session_dir(project, default=self._session_dir_setting)
        if folder is None or self.holds(os.path.join(folder, "")):
            return
        # A project's settings are somebody else's and can name any folder, so it is not searched in depth.
        for path in discovery.sources(folder):
            if id_in_name(path):
                yield path
                yield from discovery.sources(self.own_folder(path), deep=True)
        yield from discovery.sources(os.path.join(folder, ARTIFACTS))

    @cached_property
    def _session_dir_setting(self) -> str | None:
        """If it is relative, it is resolved from each project."""
        return from_environment("PI_CODING_AGENT_SESSION_DIR") or session_dir_setting(self.homes[0])

    @cached_property
    def _windows(self) -> ModelWindows:
        return ModelWindows(self.homes[0])

    def watched_root(self, folder: str) -> str | None:
        runs = re.match(r".*?[/\\](async-subagent-runs|run-\d+)(?=[/\\]|$)", folder)
        return super().watched_root(folder) or (runs[0] if runs else None)

    def wants(self, file_name: str) -> bool:
        return is_wanted(file_name)

    def source(self, path: str) -> SessionSource:
        return JsonDocument(path) if self.is_description(path) else JsonLines(path)

    def stamp_of_listed(self, path: str) -> Stamp | None:
        return stamp_of(path)

    def is_description(self, path: str) -> bool:
        return kind_of(path) in ("meta", "status")

    def same_calls(self, keys: Set[str], other_keys: Set[str]) -> Set[str]:
        from costline.agents.pi.legacy import same_calls

        return same_calls(keys, other_keys)

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        last = opening[-1]
        if last.get("type") == "session":
            return len(opening) == 1 or opening[0].get("type") == "title"
        # A file that has lost its header.
        return last.get("type") == "message" and "parentId" in last and isinstance(last.get("message"), dict)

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
        return id_in_name(path)

    def may_be_chat(self, path: str) -> bool:
        return kind_of(path) == "session" and not run_of(path)

    def read_by_default(self, path: str) -> bool:
        return kind_of(path) != "transcript"

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        from costline.agents.pi.search import Search

        return Search(self, files, discovery).related(seed)

    def named(self, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        from costline.agents.pi.search import Search

        return Search(self, files, discovery).named()

    def why_caps_fail(self, cwd: str | None) -> str | None:
        return None if has_costline(self.homes[0]) else super().why_caps_fail(cwd)

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.pi.hook import Input

        return Input

    def parts_of(self, nodes: list[Node]) -> "Parts":
        from costline.agents.pi.parts import SubagentRuns

        return SubagentRuns(nodes)

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        from costline.agents.pi.linking import link

        return link(files)

    def link_keys(self, file: SessionFile) -> Iterator[str | None]:
        path, facts = file.path, file.facts
        yield from (facts.id, portable_name(path), *facts.origins)
        if facts.parent:
            yield from (
                portable_name(facts.parent),
                id_in_name(facts.parent),
                portable_name(facts.parent).removesuffix(".jsonl"),
            )
        runs = [run_of(path), *facts.marks]
        for link in (facts.links or {}).values():
            runs.append(link.run)
            yield from (link.status, link.file and portable_name(link.file))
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

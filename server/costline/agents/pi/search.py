"""Finds the files that may belong to one Pi chat, reading as few others as it can."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

from costline.agents.agent import Agent, Discovery
from costline.agents.pi.family import Child, Family
from costline.agents.pi.names import ARTIFACTS, artifact_link, created, is_usage_file, kind_of, portable_name, run_of
from costline.model.facts import SessionFile
from costline.model.forks import COPIED


class Search:
    """One pass over the files that have been read so far. It names those that are worth reading next."""

    def __init__(self, agent: Agent, files: dict[str, SessionFile], discovery: Discovery) -> None:
        self._agent, self._files, self._discovery = agent, files, discovery

    def related(self, seed: str) -> Iterator[str]:
        sessions = {path: file for path, file in self._files.items() if kind_of(path) == "session" and file.facts.id}
        yield from self._enclosing_sessions(seed)
        yield from self._ancestors(sessions)
        yield from self._in_own_folders((seed, *sessions))
        yield from self._descendants_by_header(seed, sessions)
        if seed not in self._files and any(COPIED in file.sums for file in sessions.values()):
            # Only forks are left of it. If it was a fork itself, any chat may own some of what they copied.
            for root in self._agent.roots:
                yield from filter(self._agent.may_be_chat, self._under_root(root))

    def _enclosing_sessions(self, path: str) -> Iterator[str]:
        folder = os.path.dirname(path)
        while folder != os.path.dirname(folder):
            if self._discovery.exists(folder + ".jsonl"):
                yield folder + ".jsonl"
            folder = os.path.dirname(folder)

    def _ancestors(self, sessions: dict[str, SessionFile]) -> Iterator[str]:
        seen = set(sessions)
        known_names = set(map(portable_name, sessions))
        parents = {portable_name(file.facts.parent) for file in sessions.values() if file.facts.parent}
        for path, file in sessions.items():
            # Every subagent is given a name, so an unnamed fork is the user's and its source can stay unread.
            may_be_subagent = file.facts.role or file.facts.title is not None or run_of(path) or is_usage_file(path)
            # If its copy of the history is cut short, only its source can tell which of its forks' calls are its own.
            may_be_cut = not file.calls() and portable_name(path) in parents
            parent = file.facts.parent if may_be_subagent or may_be_cut else None
            # Headers lead up a whole chain in one pass.
            while parent and portable_name(parent) not in known_names:
                beside = os.path.join(os.path.dirname(path), portable_name(parent))
                ancestor = beside if self._discovery.exists(beside) else parent
                if ancestor in seen:
                    break
                seen.add(ancestor)
                yield ancestor
                header = self._discovery.header(ancestor) if ancestor == beside else None
                parent = header.parent if header else None

    def _in_own_folders(self, sessions: Iterable[str]) -> Iterator[str]:
        """A session's own folder has its file's name without `.jsonl`."""
        outermost = ""
        for folder in sorted(path.removesuffix(".jsonl") + os.sep for path in sessions):
            if not (outermost and folder.startswith(outermost)):
                outermost = folder
                yield from filter(self._agent.read_by_default, self._discovery.sources(folder[:-1], deep=True))

    def _under_root(self, root: str) -> list[str]:
        """It need not list what lies in sessions' own folders."""
        return self._discovery.sources(root, deep=True, skip_beside=".jsonl")

    def _candidates(self, seed: str, sessions: dict[str, SessionFile]) -> list[str]:
        """Files outside the tree's own folders whose headers are worth a look."""
        flat = [path for path in (seed, *sessions) if not run_of(path)]
        oldest = min(map(created, flat), default="")
        candidates = []
        for folder in set(map(os.path.dirname, flat)):
            # A child is no older than its parent.
            candidates += [path for path in self._discovery.sources(folder) if (created(path) or oldest) >= oldest]
            candidates += self._discovery.sources(os.path.join(folder, ARTIFACTS))
        # Only the outermost sessions can have a copy whose header names no parent.
        outermost = [sessions[path].facts for path in flat if path in sessions and not sessions[path].facts.parent]
        ids = {facts.id for facts in outermost if facts.id}
        may_belong = partial(self._may_belong_from_elsewhere, oldest=oldest, ids=ids)
        for root in self._agent.roots:
            found = self._discovery.selection(root, " ".join([oldest, *sorted(ids)]), may_belong, skip_beside=".jsonl")
            candidates += filter(may_belong, found)
        return [path for path in dict.fromkeys(candidates) if self._agent.read_by_default(path)]

    def _may_belong_from_elsewhere(self, path: str, oldest: str, ids: set[str]) -> bool:
        name = path.rpartition(os.sep)[2]
        if name == "session.jsonl":
            # A child that was sent to a folder of the user's choice lies in no session's own folder.
            owner = f"{path.rsplit(os.sep, 3)[0]}.jsonl"
            return not self._discovery.exists(owner)
        # A child that works in a worktree is filed under another project.
        if not (oldest and name >= oldest and created(path)) or run_of(path):
            return False
        header = self._discovery.header(path)
        return header is None or header.parent is not None or header.id in ids

    def _descendants_by_header(self, seed: str, sessions: dict[str, SessionFile]) -> Iterator[str]:
        ids = {file.facts.id for file in sessions.values() if file.facts.id}
        children: dict[str, list[tuple[str, str]]] = {}  # By the parent's id or portable name: path and id.
        for path in self._candidates(seed, sessions):
            header = None if path in sessions else self._discovery.header(path)
            if header and header.parent:
                children.setdefault(portable_name(header.parent), []).append((path, header.id))
            if header and header.id in ids and self._agent.holds(seed):
                yield path  # An archived copy or a checkpoint.
        pending = [*ids, *map(portable_name, (seed, *sessions))]
        while pending:
            for path, session_id in children.pop(pending.pop(), ()):
                yield path
                pending += [portable_name(path), session_id]

    def named(self) -> Iterator[str]:
        """What the sessions' own records point to, wherever it lies."""
        if not any(file.facts.links or kind_of(path) == "meta" for path, file in self._files.items()):
            return
        family = Family(self._files)
        paths = [file.path for copies in family.sessions.values() for file in copies]
        yield from self._in_own_folders(path for path in paths if not self._agent.holds(path))
        runs_by_folder: dict[str, set[str]] = {}
        for child in family.children.values():
            link, session = child.link, family.session_of(child)
            # A finished run of several steps is listed in full only by its status file.
            if link.status:
                yield link.status
            if session is None or all(file.gone for file in family.sessions[session]):
                if link.file:
                    yield link.file
                for folder in _artifact_folders(child, family):
                    runs_by_folder.setdefault(folder, set()).add(link.run)
        for folder, runs in runs_by_folder.items():
            for path in self._discovery.sources(folder):
                if kind_of(path) != "session" and artifact_link(path).run in runs:
                    yield path


def _artifact_folders(child: Child, family: Family) -> list[str]:
    owner = family.sessions[child.owner][0]
    folders = [os.path.join(os.path.dirname(owner.path), ARTIFACTS), child.link.artifacts]
    if cwd := owner.facts.cwd:
        folders += [os.path.join(cwd, name, "artifacts") for name in (".pi-subagents", ".pi/subagents")]
    if child.link.status:
        folders.append(os.path.join(child.link.status, "..", "..", "..", "artifacts"))
    return [os.path.normpath(folder) for folder in folders if folder]

"""Decides which Pi sessions are subagents, of whom, and what stands in for those with no file."""

import os

from msgspec.structs import replace

from costline.agents.pi.names import SUBAGENT_USAGE, artifact_link, kind_of, run_of, tail
from costline.agents.reader import merged
from costline.model.facts import Link, SessionFile
from costline.model.tree import Node, SessionStream, best_first

_FROM_TRANSCRIPT = "has no session file; its figures come from a transcript, which leaves out compactions"
_FROM_SUMMARY = "has no session file; its figures come from a summary, which can leave out calls"
_UNRECORDED = "was started, but its spend is in no record"


def _counts(part: SessionStream) -> tuple[int, ...]:
    sums = part.file.sums.get(part.name)
    return (sums.total.input, sums.total.output, sums.total.cache_read, sums.total.cache_write) if sums else ()


def _tokens(parts: list[SessionStream]) -> int:
    """Of the largest among copies."""
    return max((sum(_counts(part)) for part in parts), default=0)


class Child:
    """Everything said about one run of a subagent."""

    def __init__(self, link: Link, owner: str, started: int) -> None:
        self.link, self.owner, self.started = link, owner, started
        self.summaries: list[SessionStream] = []
        self.transcripts: list[SessionStream] = []
        self.metas: list[SessionStream] = []

    def fallback(self) -> list[SessionStream]:
        sources = self.transcripts, self.metas, self.summaries
        # The ledger may have seen only the start of a file that has gone since.
        if all(part.file.gone for part in self.transcripts):
            return max(sources, key=_tokens) if self.transcripts else self.metas or self.summaries
        return self.transcripts

    def floor_reason(self) -> str:
        parts = self.fallback()
        return _UNRECORDED if not parts else _FROM_TRANSCRIPT if parts is self.transcripts else _FROM_SUMMARY


class Family:
    def __init__(self, files: dict[str, SessionFile]) -> None:
        self.sessions: dict[str, list[SessionFile]] = {}
        self.children: dict[tuple[str, str], Child] = {}  # By lineage and key.
        self._artifacts: list[SessionFile] = []
        self._statuses: dict[str, SessionFile] = {}
        self._by_path: dict[str, str] = {}
        self._by_tail: dict[str, str] = {}
        self._by_run: dict[tuple[str, str], str] = {}
        self._stems: dict[str, str | None] = {}
        self._lineages: dict[str, str] = {}
        for path, file in sorted(files.items()):
            if file.facts.id is not None:
                self._index(path, file, file.facts.id)
        linking = [file for copies in self.sessions.values() for file in copies if file.facts.links]
        for file in sorted(linking, key=lambda file: file.facts.started):
            self._gather(file)
        self._attach_artifacts()
        for path, name in self._by_path.items() if self.children else ():
            for run in filter(None, (run_of(path), *files[path].facts.marks)):
                self._by_run[self._lineage(name), run] = name

    def _index(self, path: str, file: SessionFile, name: str) -> None:
        kind = kind_of(path)
        if kind == "session":
            self.sessions.setdefault(name, []).append(file)
            self._by_path[path] = self._by_tail[tail(path)] = name
        elif kind == "status":
            self._statuses[name] = file
        else:
            self._artifacts.append(file)

    def _session_at(self, path: str | None) -> str | None:
        return (self._by_path.get(path) or self._by_tail.get(tail(path))) if path else None

    def session_of(self, child: Child) -> str | None:
        link, lineage = child.link, self._lineage(child.owner)
        return (
            self._session_at(link.file)
            or self._by_run.get((lineage, link.key))
            or self._by_run.get((lineage, link.run))
        )

    def _lineage(self, session: str) -> str:
        """The first session that this one descends from, by forks too. Run ids are compared only within one."""
        trail: dict[str, None] = {}
        while session not in self._lineages and session not in trail:
            trail[session] = None
            file = self.sessions[session][0]
            session = self._session_at(file.facts.parent) or self._enclosing(file.path) or session
        first = self._lineages.get(session, session)
        self._lineages.update(dict.fromkeys(trail, first))
        return first

    def _mention(self, link: Link, owner: str, started: int) -> Child:
        child = self.children.setdefault((self._lineage(owner), link.key), Child(link, owner, started))
        if child.link.via and not link.via:
            # Its own parent knows more than its grandparent.
            child.owner, child.summaries = owner, []
        child.link = merged(child.link, link)
        return child

    def _gather(self, file: SessionFile) -> None:
        owner = file.facts.id or ""
        for link in (file.facts.links or {}).values():
            child = self._mention(link, owner, file.facts.started)
            if link.key in file.sums and child.owner == owner:
                child.summaries.append(SessionStream(file, link.key))
            if status := self._statuses.get(link.run):
                for step in (status.facts.links or {}).values():
                    self._mention(step, owner, file.facts.started)

    def _attach_artifacts(self) -> None:
        owners: dict[str, str] = {}
        for child in self.children.values():
            owners.setdefault(child.link.run, child.owner)
        artifacts = [(file, artifact_link(file.path)) for file in self._artifacts]
        for file, link in artifacts:
            if file.facts.parent in self.sessions:
                owners[link.run] = file.facts.parent
        for file, link in artifacts:
            if link.run in owners:
                link.artifacts, link.started = os.path.dirname(file.path), False
                key = self._lineage(owners[link.run]), link.key
                child = self.children.setdefault(key, Child(link, owners[link.run], file.facts.started))
                child.link = merged(child.link, replace(link, via=child.link.via))
                if file.calls():
                    (child.metas if kind_of(file.path) == "meta" else child.transcripts).append(SessionStream(file))

    def _enclosing(self, path: str) -> str | None:
        """The nearest session whose `<stem>/` holds this file."""
        trail, folder = [], path.rpartition(os.sep)[0]
        while folder and folder not in self._stems and folder + ".jsonl" not in self._by_path:
            trail.append(folder)
            folder = folder.rpartition(os.sep)[0]
        found = self._by_path.get(folder + ".jsonl") or self._stems.get(folder)
        self._stems.update(dict.fromkeys(trail, found))
        return found

    def _parent(self, file: SessionFile) -> str | None:
        enclosing = self._enclosing(file.path)
        # A user's fork names its source too, so the header alone proves nothing.
        if enclosing or file.facts.role or (file.facts.parent and run_of(file.path)):
            return self._session_at(file.facts.parent) or enclosing
        return None

    def nodes(self) -> list[Node]:
        nodes: dict[str, Node] = {}
        for name, copies in self.sessions.items():
            parts = [SessionStream(file) for file in best_first(copies)]
            file = parts[0].file
            parent = next(filter(None, map(self._parent, copies)), None)
            nodes[name] = Node(name, parent, parts, parts[0], file.path, file.facts.started, file.facts.role, file)
        stand_ins = self._place_children(nodes)
        self._add_reported_subagents(nodes)
        return [*nodes.values(), *stand_ins]

    def _place_children(self, nodes: dict[str, Node]) -> list[Node]:
        # A resumed child has several runs and one file.
        runs: dict[tuple[str, str], list[Child]] = {}
        for (lineage, key), child in self.children.items():
            session = self.session_of(child)
            if session or child.link.started or child.fallback():
                runs.setdefault(("", session) if session else (lineage, tail(child.link.file or key)), []).append(child)
        placed: dict[tuple[str, str | None], str] = {}
        stand_ins = []
        for (fileless, name), children in runs.items():
            first, lineage = children[0], self._lineage(children[0].owner)
            owner = placed.get((lineage, first.link.via), first.owner)
            if fileless:
                stand_ins.append(node := Node(f"{first.owner}/{first.link.key}", owner, [], None, "", first.started))
                _stand_in(node, children)
            else:
                node = nodes[name]
                node.parent = node.parent or (owner if owner != name else None)
                # As with a transcript, the ledger may have seen only the start of it.
                if node.gone and sum(_tokens(child.fallback()) for child in children) > _tokens(node.streams):
                    _stand_in(node, children)
            node.name = node.name or first.link.name
            placed.update({(lineage, child.link.key): node.id for child in children})
        return stand_ins

    def _add_reported_subagents(self, nodes: dict[str, Node]) -> None:
        """An extension's `usage` entry names no file. It counts unless a child's own file has the same totals."""
        for name, copies in self.sessions.items():
            streams = {
                stream for file in copies for stream in file.sums if stream and stream.startswith(SUBAGENT_USAGE)
            }
            if not streams or nodes[name].is_stand_in:
                continue
            counted = [_counts(node.streams[0]) for node in nodes.values() if node.parent == name and node.streams]
            for stream in sorted(streams):
                parts = [SessionStream(file, stream) for file in copies if stream in file.sums]
                if _counts(parts[0]) in counted:
                    counted.remove(_counts(parts[0]))
                else:
                    nodes[name].streams += parts


def _stand_in(node: Node, runs: list[Child]) -> None:
    node.streams = [part for child in runs for part in child.fallback()]
    node.main = node.streams[0] if node.streams else None
    node.floor_reason, node.is_stand_in = runs[0].floor_reason(), True
    node.path = node.path or runs[0].link.file or (node.main.file.path if node.main else "")
    for bucket in node.main.file.sums[node.main.name].buckets[:1] if node.main else ():
        node.started = bucket.first

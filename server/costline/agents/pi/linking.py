"""Decides which Pi sessions are subagents, of whom, and what stands in for those with no file."""

import os

from costline.agents.pi.names import artifact_link, kind_of, run_of, tail
from costline.agents.reader import merged
from costline.model.facts import Link, SessionFile
from costline.model.tree import Node, Part, best_first

_FROM_TRANSCRIPT = "has no session file; its figures come from a transcript, which leaves out compactions"
_FROM_SUMMARY = "has no session file; its figures come from a summary, which can leave out calls"
_UNRECORDED = "was started, but its spend is in no record"


class Child:
    """Everything said about one run of a subagent."""

    def __init__(self, link: Link, owner: str, started: int) -> None:
        self.link, self.owner, self.started = link, owner, started
        self.summaries: list[Part] = []
        self.transcripts: list[Part] = []
        self.metas: list[Part] = []


class Family:
    def __init__(self, files: dict[str, SessionFile]) -> None:
        self.files = files
        self.sessions: dict[str, list[SessionFile]] = {}
        self.artifacts: list[SessionFile] = []
        self._by_path: dict[str, str] = {}
        self._by_tail: dict[str, str] = {}
        self._by_run: dict[str, str] = {}
        self._statuses: dict[str, SessionFile] = {}
        self._stems: dict[str, str | None] = {}
        for path, file in sorted(files.items()):
            if file.facts.id is not None:
                self._index(path, file, file.facts.id)
        self.children: dict[str, Child] = {}
        linking = [file for copies in self.sessions.values() for file in copies if file.facts.links]
        for file in sorted(linking, key=lambda file: file.facts.started):
            self._gather(file)
        self._attach_artifacts()

    def _index(self, path: str, file: SessionFile, name: str) -> None:
        kind = kind_of(path)
        if kind == "session":
            self.sessions.setdefault(name, []).append(file)
            self._by_path[path] = self._by_tail[tail(path)] = name
            for run in (run_of(path), *file.facts.marks):
                if run:
                    self._by_run[run] = name
        elif kind == "status":
            self._statuses[name] = file
        else:
            self.artifacts.append(file)

    def session_at(self, path: str | None) -> str | None:
        return (self._by_path.get(path) or self._by_tail.get(tail(path))) if path else None

    def session_of(self, link: Link) -> str | None:
        return self.session_at(link.file) or self._by_run.get(link.key) or self._by_run.get(link.run)

    def _gather(self, file: SessionFile) -> None:
        owner = file.facts.id or ""
        for link in (file.facts.links or {}).values():
            status = self._statuses.get(link.run)
            steps = (status.facts.links or {}).values() if status else ()
            for mention in (link, *steps):
                child = self.children.setdefault(mention.key, Child(mention, owner, file.facts.started))
                if child.link.via and not mention.via:
                    # Its own parent knows more than its grandparent.
                    child.owner, child.summaries = owner, []
                child.link = merged(child.link, mention)
            if link.key in file.sums and self.children[link.key].owner == owner:
                self.children[link.key].summaries.append(Part(file, link.key))

    def _attach_artifacts(self) -> None:
        owners = {child.link.run: child.owner for child in self.children.values()}
        for file in self.artifacts:
            if file.facts.parent in self.sessions:
                owners.setdefault(artifact_link(file.path).run, file.facts.parent)
        for file in self.artifacts:
            link = artifact_link(file.path)
            if link.run in owners:
                link.artifacts, link.started = os.path.dirname(file.path), False
                child = self.children.setdefault(link.key, Child(link, owners[link.run], file.facts.started))
                child.link = merged(child.link, link)
                if file.calls():
                    (child.metas if kind_of(file.path) == "meta" else child.transcripts).append(Part(file))

    def fileless(self) -> list[Child]:
        return [child for child in self.children.values() if not self.session_of(child.link)]

    def _enclosing(self, folder: str) -> str | None:
        """The nearest session whose `<stem>/` holds this folder."""
        trail = []
        while folder and folder not in self._stems and folder + ".jsonl" not in self._by_path:
            trail.append(folder)
            folder = folder.rpartition(os.sep)[0]
        found = self._by_path.get(folder + ".jsonl") or self._stems.get(folder)
        self._stems.update(dict.fromkeys(trail, found))
        return found

    def _parent(self, file: SessionFile) -> str | None:
        enclosing = self._enclosing(file.path.rpartition(os.sep)[0])
        # A user's fork names its source too, so the header alone proves nothing.
        if enclosing or file.facts.role or (file.facts.parent and run_of(file.path)):
            return self.session_at(file.facts.parent) or enclosing
        return None

    def nodes(self) -> list[Node]:
        nodes: dict[str, Node] = {}
        for name, copies in self.sessions.items():
            parts = [Part(file) for file in best_first(copies)]
            file = parts[0].file
            parent = next(filter(None, map(self._parent, copies)), None)
            nodes[name] = Node(name, parent, parts, parts[0], file.path, file.facts.started, file.facts.role, file)
        stand_ins: dict[str, Node] = {}
        placed: dict[str, str] = {}
        for key, child in self.children.items():
            owner = placed.get(child.link.via or "", child.owner)
            if session := self.session_of(child.link):
                node = nodes[session]
                node.parent = node.parent or (owner if owner != session else None)
                node.name = node.name or child.link.name
                placed[key] = session
            elif stand_in := self._stand_in(child, owner):
                # A resumed child has several runs and one file.
                node = stand_ins.setdefault(tail(child.link.file or key), stand_in)
                if node is not stand_in:
                    node.parts += stand_in.parts
                placed[key] = node.id
        return [*nodes.values(), *stand_ins.values()]

    def _stand_in(self, child: Child, owner: str) -> Node | None:
        parts = child.transcripts or child.metas or child.summaries
        if not (parts or child.link.started):
            return None
        main = parts[0] if parts else None
        first = main.file.sums[main.strand].buckets[:1] if main else []
        return Node(
            f"{child.owner}/{child.link.key}",
            owner,
            list(parts),
            main,
            child.link.file or (main.file.path if main else ""),
            first[0].first if first else child.started,
            child.link.name,
            doubt=_FROM_TRANSCRIPT if child.transcripts else _FROM_SUMMARY if parts else _UNRECORDED,
        )

"""An index of some Pi files: which session each holds, and what they say of one another's subagents."""

import os
from operator import ge

from msgspec.structs import replace

from costline.agents.pi.names import artifact_link, is_tintinweb_run, is_usage_file, kind_of, portable_name, run_of
from costline.agents.reader import merged
from costline.model.facts import Link, SessionFile
from costline.model.spend import Spend
from costline.model.tree import SessionStream

_FROM_TRANSCRIPT = "has no session file; its figures come from a transcript, which leaves out compactions"
FROM_SUMMARY = "has no session file; its figures come from a summary, which can leave out calls"
_UNRECORDED = "was started, but its spend is in no record"

ROUNDING = 10**6  # Picodollars. Extensions add up binary floats.


def token_count(spend: Spend) -> int:
    return spend.input + spend.output + spend.cache_read + spend.cache_write


def token_counts(spend: Spend) -> tuple[int, int, int, int]:
    return spend.input, spend.output, spend.cache_read, spend.cache_write


def reported_at(stream: SessionStream) -> int:
    return max((bucket.last for bucket in stream.file.sums[stream.name].buckets), default=0)


def fullest(copies: list[SessionStream]) -> Spend:
    """The spend of whichever of these copies of a stream holds the most."""
    spends = [copy.file.sums[copy.name].total for copy in copies if copy.name in copy.file.sums]
    return max(spends, key=lambda spend: (spend.picodollars, token_count(spend)), default=Spend())


class Child:
    """Everything said about one run of a subagent."""

    def __init__(self, link: Link, owner: str, started: int) -> None:
        self.link, self.owner, self.started = link, owner, started
        self.summaries: list[SessionStream] = []
        self.transcripts: list[SessionStream] = []
        self.metas: list[SessionStream] = []

    def fallback(self) -> list[SessionStream]:
        """The best figures that there are without its own session file."""
        if not self.transcripts:
            return self.metas or self.summaries
        # The transcript can be an older copy, or the ledger may have seen only its start.
        choices = self.transcripts, self.metas, self.summaries
        return max(choices, key=lambda copies: token_count(fullest(copies)))

    def floor_reason(self) -> str:
        streams = self.fallback()
        if not streams:
            return _UNRECORDED
        return _FROM_TRANSCRIPT if streams is self.transcripts else FROM_SUMMARY


class Family:
    """It does no I/O, and does not depend on the order of the files."""

    def __init__(self, files: dict[str, SessionFile]) -> None:
        self.sessions: dict[str, list[SessionFile]] = {}  # The copies of each, by its id.
        self.children: dict[tuple[str, str], Child] = {}  # By lineage and the link's key.
        self.unclaimed: dict[str, SessionFile] = {}  # The usage files that no run is tied to, by session id.
        self._artifacts: list[SessionFile] = []
        self._statuses: dict[str, SessionFile] = {}
        self._by_path: dict[str, str] = {}
        self._by_portable_name: dict[str, str] = {}
        self._by_run: dict[tuple[str, str], str] = {}
        self._owners_of_folders: dict[str, str | None] = {}
        self._lineages: dict[str, str] = {}
        for path, file in sorted(files.items()):
            if file.facts.id is not None:
                self._index(path, file, file.facts.id)
        with_links = [file for copies in self.sessions.values() for file in copies if file.facts.links]
        for file in sorted(with_links, key=lambda file: file.facts.started):
            self._gather_children(file)
        self._attach_artifacts()
        if self.children:
            for path, session in self._by_path.items():
                for run in filter(None, (run_of(path), *files[path].facts.marks)):
                    self._by_run[self.lineage(session), run] = session
            if self.unclaimed:
                self._claim_usage_files()

    def _index(self, path: str, file: SessionFile, session: str) -> None:
        kind = kind_of(path)
        if kind == "session":
            self.sessions.setdefault(session, []).append(file)
            self._by_path[path] = session
            if is_usage_file(path):
                self.unclaimed[session] = file
            self._by_portable_name[portable_name(path)] = session
        elif kind == "status":
            self._statuses[session] = file
        else:
            self._artifacts.append(file)

    def session_at(self, path: str | None) -> str | None:
        if not path:
            return None
        if path in self.sessions:
            return path  # oh-my-pi names a fork's source by its id.
        return self._by_path.get(path) or self._by_portable_name.get(portable_name(path))

    def session_of(self, child: Child) -> str | None:
        link, lineage = child.link, self.lineage(child.owner)
        return (
            self.session_at(link.file) or self._by_run.get((lineage, link.key)) or self._by_run.get((lineage, link.run))
        )

    def lineage(self, session: str) -> str:
        """The first session that this one descends from, by forks too. Run ids are compared only within one."""
        trail: set[str] = set()
        while session not in self._lineages and session not in trail:
            trail.add(session)
            file = self.sessions[session][0]
            session = self.session_at(file.facts.parent) or self._enclosing(file.path) or session
        first = self._lineages.get(session, session)
        self._lineages.update(dict.fromkeys(trail, first))
        return first

    def parent_of(self, file: SessionFile) -> str | None:
        """By the file's own place and header. A user's fork names its source too, so the header alone is no proof."""
        enclosing = self._enclosing(file.path)
        if enclosing or file.facts.role or (file.facts.parent and run_of(file.path)):
            return self.session_at(file.facts.parent) or enclosing
        return None

    def _enclosing(self, path: str) -> str | None:
        """The nearest session whose own folder holds this file."""
        trail = []
        folder = path.rpartition(os.sep)[0]
        while folder and folder not in self._owners_of_folders and folder + ".jsonl" not in self._by_path:
            trail.append(folder)
            folder = folder.rpartition(os.sep)[0]
        found = self._by_path.get(folder + ".jsonl") or self._owners_of_folders.get(folder)
        self._owners_of_folders.update(dict.fromkeys(trail, found))
        return found

    def _mention(self, link: Link, owner: str, started: int) -> Child:
        child = self.children.setdefault((self.lineage(owner), link.key), Child(link, owner, started))
        if child.link.via and not link.via:
            # Its own parent knows more than its grandparent.
            child.owner, child.summaries = owner, []
        child.link = merged(child.link, link)
        return child

    def _gather_children(self, file: SessionFile) -> None:
        owner = file.facts.id or ""
        for link in (file.facts.links or {}).values():
            child = self._mention(link, owner, file.facts.started)
            if link.key in file.sums and child.owner == owner:
                child.summaries.append(SessionStream(file, link.key))
            if status := self._statuses.get(link.run):
                for step in (status.facts.links or {}).values():
                    self._mention(step, owner, file.facts.started)

    def _claim_usage_files(self) -> None:
        """A report that names no file stands for the smallest usage file that holds all its tokens."""
        unplaced = []
        for child in self.children.values():
            if session := self.session_of(child):
                self.unclaimed.pop(session, None)
            elif child.summaries and not (child.link.file or is_tintinweb_run(child.link.run)):
                unplaced.append(child)
        held = {session: token_counts(fullest([SessionStream(file)])) for session, file in self.unclaimed.items()}
        smallest_first = sorted(held, key=lambda session: (sum(held[session]), self.unclaimed[session].facts.started))
        for child in sorted(unplaced, key=lambda child: reported_at(child.summaries[0])):
            lineage, time = self.lineage(child.owner), reported_at(child.summaries[0])
            reported = token_counts(fullest(child.summaries))
            for session in smallest_first:
                is_possible = self.lineage(session) == lineage and self.unclaimed[session].facts.started <= time
                if is_possible and session != child.owner and all(map(ge, held[session], reported)):
                    self._by_run[lineage, child.link.key] = session
                    smallest_first.remove(session)
                    del self.unclaimed[session]
                    break

    def _attach_artifacts(self) -> None:
        owners_of_runs: dict[str, str] = {}
        for child in self.children.values():
            owners_of_runs.setdefault(child.link.run, child.owner)
        artifacts = [(file, artifact_link(file.path)) for file in self._artifacts]
        for file, link in artifacts:
            if file.facts.parent in self.sessions:
                owners_of_runs[link.run] = file.facts.parent
        for file, link in artifacts:
            owner = owners_of_runs.get(link.run)
            if owner is None:
                continue
            link.artifacts, link.started = os.path.dirname(file.path), False
            child = self.children.setdefault((self.lineage(owner), link.key), Child(link, owner, file.facts.started))
            child.link = merged(child.link, replace(link, via=child.link.via))
            if file.calls():
                streams = child.metas if kind_of(file.path) == "meta" else child.transcripts
                streams.append(SessionStream(file))

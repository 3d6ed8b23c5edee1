"""A set of one agent's files that are read and saved together."""

import os
from collections.abc import Callable, Iterable

from costline.agents.agent import Agent
from costline.ingest.discovery import FileDiscovery, real
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.store import Stored, commit_changes
from costline.model.facts import SessionFile
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_SAVE_EVERY = 16 << 20  # Bytes read. A status line that is cancelled keeps what it had saved.
_WORTH_SHARING = 64 << 20  # Below this, starting a second process costs what it saves.
_COST_OF_A_FILE = 40_000  # Opening and recording a file takes as long as reading this many bytes.


class SessionSet:
    def __init__(self, services: Services, agent: Agent) -> None:
        self.services, self.agent, self.shelf = services, agent, services.shelves[agent.name]
        self.logs: dict[str, TrackedSession] = {}
        self.discovery = FileDiscovery(services, agent)
        self._resolved: dict[str, str] = {}

    @property
    def files(self) -> dict[str, SessionFile]:
        return {path: log.file for path, log in self.logs.items()}

    def open(self, paths: Iterable[str], stored: dict[str, Stored] | None = None) -> list[TrackedSession]:
        """Add those of the files that exist or once did. They still need an `update`."""
        new = [path for path in dict.fromkeys(paths) if path not in self.logs]
        if stored is None:
            stored = self.shelf.records(new) if new else {}
        opened = []
        for path in new:
            if path in stored or path in self.discovery.seen or os.path.lexists(path):
                self.logs[path] = log = TrackedSession(self.services, self.agent, path, stored.get(path))
                opened.append(log)
            else:
                self.discovery.awaited.add(path)
        return opened

    def resolve(self, path: str) -> str:
        if path in self.logs or path in self.discovery.seen:
            return path
        return self._resolved.get(path) or self._resolved.setdefault(path, real(path))

    def grow(self, wanted: Callable[[dict[str, SessionFile]], Iterable[str]]) -> Job[None]:
        """Read the files that `wanted` names, until it names no more."""
        while opened := self.open(map(self.resolve, wanted(self.files))):
            for log in opened:
                if not log.record.listed and self.agent.holds(log.path):
                    log.include_in_reports()
            yield from update(opened)
        self.discovery.save()


def update(logs: Iterable[TrackedSession], hinted: bool = False, share: bool = True) -> Job[None]:
    """Bring files up to date. `hinted` ones are opened even if they look unchanged."""
    backlog = []
    for count, log in enumerate(logs):
        size = log.backlog()
        if size is not None or hinted:
            backlog.append((size or 0, log))
        if count % 1024 == 1023:
            yield None
    if share and len(backlog) > 1 and effort(backlog) > _WORTH_SHARING:
        from costline.ingest.parallel_read import read_in_parallel

        yield from read_in_parallel(backlog)
    else:
        yield from read_in_turn(backlog)


def effort(backlog: list[tuple[int, TrackedSession]]) -> int:
    return sum(size + _COST_OF_A_FILE for size, _ in backlog if size)


def read_in_turn(backlog: list[tuple[int, TrackedSession]], release: bool = False) -> Job[None]:
    total, done, saved = sum(size for size, _ in backlog), 0, 0
    read: list[TrackedSession] = []
    for _, log in backlog:
        read.append(log)
        for size in log.update():
            done += size
            if done - saved > _SAVE_EVERY:
                commit(read)
                for finished in read[:-1] if release else ():
                    finished.release()
                read, saved = [log], done
            yield min(done, total), total


def commit(logs: Iterable[TrackedSession]) -> None:
    unsaved = [log for log in logs if log.unsaved and not log.overtaken]
    if unsaved and unsaved[0].services.ledger.is_worth_trying():
        revisions = commit_changes(unsaved[0].services.ledger, [log.change() for log in unsaved])
        for log, revision in zip(unsaved, revisions or (), strict=False):
            log.saved(revision)


def save(logs: Iterable[TrackedSession]) -> Job[None]:
    """Record everything that was read, also where another process has recorded part of it."""
    unsaved = [log for log in logs if log.unsaved]
    commit(unsaved)
    for log in unsaved:
        if log.overtaken:
            # The other process stopped at another offset, so carry its record forward instead.
            twin = TrackedSession(log.services, log.agent, log.path, log.stored())
            if log.record.listed:
                twin.include_in_reports()
            yield from update([twin])
            commit([twin])
            theirs, ours = twin.record.checkpoint, log.record.checkpoint
            if not twin.unsaved and (theirs.offset, theirs.tail, theirs.stamp) == (ours.offset, ours.tail, ours.stamp):
                log.saved(twin.journal.revision)
            elif twin.file.gone:
                _save_what_is_left(log, twin)


def _save_what_is_left(log: TrackedSession, twin: TrackedSession) -> None:
    """The file is gone, so neither record can be carried forward. Keep the longer, if it is whole."""
    if log.journal.replaces and log.record.checkpoint.offset > twin.record.checkpoint.offset:
        log.journal.revision, log.overtaken = twin.journal.revision, False
        commit([log])
    else:
        log.unsaved = False

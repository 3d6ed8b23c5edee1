"""A set of one agent's sources that are read and saved together."""

from collections.abc import Callable, Collection, Iterable

from costline.agents.agent import Agent
from costline.ingest.changes import ChangeLog
from costline.ingest.discovery import FileDiscovery
from costline.ingest.in_turn import Unread, find_unread, read_in_turn
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.records import Stored
from costline.model.facts import SessionFile
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import real_path

_WORTH_SHARING = 64 << 20  # Below this, starting a second process costs what it saves.

# Names more sources, given those that are known so far.
Wanted = Callable[[dict[str, SessionFile]], Iterable[str]]


class SessionSet:
    """It tracks each source once, under its real path, and only ever grows."""

    def __init__(self, services: Services, agent: Agent, needs_detail: bool = False) -> None:
        """`needs_detail` is for a caller that will look at more than totals, calls and prompts."""
        self.services, self.agent, self.needs_detail = services, agent, needs_detail
        self.ledger = services.ledger_of(agent.name)
        self.tracked: dict[str, TrackedSession] = {}
        self.changes = ChangeLog()
        self.discovery = FileDiscovery(services, agent)
        self._real_paths: dict[str, str] = {}

    @property
    def files(self) -> dict[str, SessionFile]:
        return {path: session.file for path, session in self.tracked.items()}

    def begin_search(self) -> FileDiscovery:
        """Forget the folders' listings, and take up any change to the agent's roots."""
        self.agent = self.services.agent(self.agent.name)
        self.discovery = FileDiscovery(self.services, self.agent)
        return self.discovery

    def open(self, paths: Iterable[str], stored: dict[str, Stored] | None = None) -> list[TrackedSession]:
        """Add those of the sources that exist or once did. They still need an `update`."""
        new = [path for path in dict.fromkeys(paths) if path not in self.tracked]
        if stored is None:
            stored = self.ledger.records(new)
        opened = []
        for path in new:
            if path in stored or self.discovery.is_present(path):
                session = TrackedSession(
                    self.services, self.agent, self.ledger, path, stored.get(path), self.changes, self.needs_detail
                )
                if session.listing != "root" and self.agent.holds(path):
                    session.list_in_reports("root")
                self.tracked[path] = session
                opened.append(session)
        return opened

    def grow(self, wanted: Wanted, reads: bool = True) -> Job[None]:
        """Add the sources that `wanted` names, until it names no more. Without `reads`, only as the ledger has them."""
        while True:
            paths = [path for path in map(self._real_path, wanted(self.files)) if path not in self.tracked]
            stored = self.ledger.records(paths)
            opened = self.open(paths if reads else stored, stored)
            if not opened:
                break
            yield from update(opened) if reads else update_without_reading(opened)
            self.track_displaced(opened)
        self.discovery.save()

    def track_displaced(self, sessions: Iterable[TrackedSession]) -> None:
        """Call it after an update, in which a source can turn out to hold another session than before."""
        for session in sessions:
            for displaced in session.displaced:
                self.tracked[displaced.path] = displaced

    def fetch_keys(self, paths: Iterable[str]) -> None:
        """In one query, for sources that are about to be compared."""
        revisions = {path: self.tracked[path].revision for path in paths if not self.tracked[path].has_keys}
        for path, keys in self.ledger.keys(revisions).items() if revisions else ():
            self.tracked[path].load_keys(keys)

    def _real_path(self, path: str) -> str:
        if path in self.tracked or self.discovery.has_listed(path):
            return path
        if path not in self._real_paths:
            self._real_paths[path] = real_path(path)
        return self._real_paths[path]


def update(sessions: Iterable[TrackedSession], in_parallel: bool = True) -> Job[None]:
    """Read what is new in the sources whose stamps have changed."""
    backlog = yield from find_unread(sessions)
    if in_parallel and len(backlog) > 1 and sum(unread.work for unread in backlog) > _WORTH_SHARING:
        from costline.ingest.parallel_read import read_in_parallel

        yield from read_in_parallel(backlog)
    else:
        yield from read_in_turn(backlog)


def update_changed(sessions: Collection[TrackedSession]) -> Job[None]:
    """For sources that are said to have changed. They are opened even if their stamps have not."""
    yield from read_in_turn([Unread(session.backlog() or 0, session) for session in sessions])


def update_without_reading(sessions: Iterable[TrackedSession]) -> Job[None]:
    for unread in (yield from find_unread(sessions)):
        for _ in unread.session.update_without_reading():
            yield None

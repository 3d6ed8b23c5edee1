"""Looks for an agent's sources, and remembers where it looked so that those places can be watched."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from costline.agents.agent import Agent
from costline.ledger.agent_ledger import Headers
from costline.ledger.records import StoredHeader
from costline.ledger.searches import Search, recall_search, remember_search
from costline.model.facts import Facts, SessionHeader
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within, real_path, up_to_repository
from costline.sources.folders import Listing

_LONGEST_OPENING = 4 << 20
_MANY_SOURCES = 500  # A root with fewer is searched afresh each time.


class FileDiscovery:
    """One search. It lists each folder once, and can tell afterwards whether a change would alter its result."""

    def __init__(self, services: Services, agent: Agent) -> None:
        self.folders: dict[str, bool] = {}  # Those that were searched, each with whether in depth.
        self.unlisted: dict[str, str] = {}  # Folders and databases that could not be listed, with the reason.
        self._agent = agent
        self._ledger = services.ledger_of(agent.name)
        self._headers = services.known_headers(agent.name)
        self._outdated_headers: dict[str, SessionHeader] = {}  # By an earlier reader, for files that are gone.
        self._new_headers: dict[str, StoredHeader] = {}
        self._listings: dict[tuple[str, bool], list[str]] = {}
        self._selections: dict[tuple[str, str], list[str]] = {}
        self._is_brief = services.is_brief
        self._listed: set[str] = set()
        self._with_history: set[str] = set()
        self._skipped_folders: set[str] = set()
        self._awaited: set[str] = set()  # Files that were missing, or had not yet said who they are.

    def on_disk(self, folder: str, deep: bool, skip_beside: str | None = None) -> list[str]:
        """The sources in a folder."""
        folder = real_path(folder)
        deep = deep and self._agent.is_searched_in_depth(folder)
        return self._sources_of(Listing(folder, deep, self._agent.wants, skip_beside), folder, deep)

    def under_roots(self) -> Job[list[str]]:
        """The sources under the agent's roots, and in the folders that projects name in place of those."""
        found = []
        for root in self._agent.roots:
            found += self.on_disk(root, deep=True)
            yield None
        return found + self.in_all_projects()

    def selection(
        self, root: str, purpose: str, is_of_use: Callable[[str], bool], skip_beside: str | None = None
    ) -> list[str]:
        """See `Discovery.selection`."""
        if not self._is_brief:  # A process that watches the root must know every file in it, to tell a new one.
            return self.sources(root, deep=True, skip_beside=skip_beside)
        if (root, purpose) not in self._selections:
            self._selections[root, purpose] = self._select(root, purpose, is_of_use, skip_beside)
        return self._selections[root, purpose]

    def _select(self, root: str, purpose: str, is_of_use: Callable[[str], bool], skip_beside: str | None) -> list[str]:
        agent, database = self._agent, self._ledger.database
        name = os.fsencode("\0".join([agent.name, str(agent.version), root, purpose]))
        failed_reads = database.failed_reads
        earlier, position = recall_search(database, name)
        deep, prefix = agent.is_searched_in_depth(root), os.path.join(root, "")
        listing = Listing(root, deep, agent.wants, skip_beside, remembered=earlier.folders if earlier else {})
        on_disk = self._sources_of(listing, root, deep)
        if earlier:
            known = self._ledger.headers_of(list({*on_disk, *earlier.in_ledger}))
            known |= self._ledger.headers_since(earlier.position.last_row, prefix)
        else:
            known = self._ledger.headers(prefix, deep=True)
        found = list(dict.fromkeys([*on_disk, *self._learn(known)]))
        if position is None or (earlier is None and len(found) < _MANY_SOURCES):
            return found

        of_no_use = {path for path in {*on_disk, *known} if not is_of_use(path)}
        search = Search(listing.to_remember(without=of_no_use), sorted(known.keys() - of_no_use), position)
        is_new = earlier is None or (search.folders, search.in_ledger) != (earlier.folders, earlier.in_ledger)
        is_far_behind = earlier is not None and position.last_row > earlier.position.last_row + _MANY_SOURCES
        if (is_new or is_far_behind) and database.failed_reads == failed_reads:
            remember_search(database, name, search)
        return [path for path in found if path not in of_no_use]

    def _sources_of(self, listing: Listing, folder: str, deep: bool) -> list[str]:
        for searched in (folder, *listing.linked_folders):
            self.folders[searched] = deep or self.folders.get(searched, False)
        self._skipped_folders |= listing.skipped_folders
        self.unlisted |= listing.unlisted
        sources: list[str] = []
        sources_in = self._agent.sources_in
        for file in listing.files:
            try:
                sources += sources_in(file)
            except OSError as error:
                self.unlisted[file] = error.strerror or str(error)
        self._listed.update(sources)
        return sources

    def in_likely_projects(self, *folders: str) -> list[str]:
        """The sources that projects keep outside the roots, where that is quick to find out.

        It looks from these folders, the current one, and the projects whose own sources have been found before.
        """
        agent = self._agent
        if not agent.projects_move_sessions:
            return []
        projects = set(folders)
        with suppress(OSError):  # The current folder can be gone.
            projects.update(up_to_repository(os.getcwd()))
        outside = list(filter(agent.may_be_chat, self._ledger.paths_outside(agent.roots)))
        for folder in set(map(os.path.dirname, outside)):
            self.in_ledger(folder, deep=False)
        return self._of_projects(projects | self._projects_of(outside))

    def in_all_projects(self, *folders: str) -> list[str]:
        """Like `in_likely_projects`, and also from the projects of the chats that have been listed so far."""
        if not self._agent.projects_move_sessions:
            return []
        one_per_folder = {path.rpartition(os.sep)[0]: path for path in self._listed}
        chats = filter(self._agent.may_be_chat, one_per_folder.values())
        return self.in_likely_projects(*folders, *self._projects_of(chats))

    def _projects_of(self, paths: Iterable[str]) -> set[str]:
        headers = []
        for path in paths:
            if not self.knows_header(path):
                self._recall(path, deep=False)  # The ledger is quicker than the file, whose reader must be imported.
            headers.append(self.header(path))
        return {header.cwd for header in headers if header and header.cwd and "\0" not in header.cwd}

    def _of_projects(self, projects: set[str]) -> list[str]:
        found = {path for project in projects for path in self._agent.sources_of_project(project, self)}
        return sorted(found & self._listed)

    def in_ledger(self, folder: str, deep: bool) -> list[str]:
        """The sources in a folder whose history the ledger holds. It also learns the headers that the ledger has."""
        return self._recall(os.path.join(real_path(folder), ""), deep)

    def sources(self, folder: str, deep: bool = False, skip_beside: str | None = None) -> list[str]:
        if (folder, deep) not in self._listings:
            found = [*self.on_disk(folder, deep, skip_beside), *self.in_ledger(folder, deep)]
            self._listings[folder, deep] = list(dict.fromkeys(found))
        return self._listings[folder, deep]

    def remembered(self, prefix: str) -> list[str]:
        return self._recall(prefix, deep=True)

    def _recall(self, prefix: str, deep: bool) -> list[str]:
        return self._learn(self._ledger.headers(prefix, deep))

    def _learn(self, known: Headers) -> list[str]:
        """Take in the headers, and return the sources that have a history."""
        version = self._agent.version
        for path, (stored, _) in known.items():
            if stored:
                headers = self._headers if stored.reader_version == version else self._outdated_headers
                headers[path] = stored.header
        with_history = [path for path, (_, has_history) in known.items() if has_history]
        self._with_history.update(with_history)
        return with_history

    def knows_header(self, path: str) -> bool:
        return path in self._headers

    def watch(self, file: str) -> None:
        self._awaited.add(file)

    @property
    def listed(self) -> frozenset[str]:
        return frozenset(self._listed)

    @property
    def awaited(self) -> frozenset[str]:
        return frozenset(self._awaited)

    def has_listed(self, path: str) -> bool:
        return path in self._listed

    def is_present(self, path: str) -> bool:
        """Whether anything is there, readable or not. If not, its arrival will be news."""
        if path in self._listed:
            return True
        source = self._agent.source(path)
        try:
            if source.stamp():
                return True
        except OSError:
            return os.path.lexists(source.file)
        except ValueError:
            return False  # A path from a session file can hold a null character.
        self._awaited.add(source.file)
        return False

    def exists(self, path: str) -> bool:
        if path in self._listed or path in self._with_history:
            return True
        with suppress(OSError, ValueError):
            if self._agent.source(path).stamp():
                return True
        return self._ledger.has_session(path)

    def header(self, path: str) -> SessionHeader | None:
        if path not in self._headers:
            header = None
            with suppress(OSError):
                header = self._read_header(path)
            header = header or self._outdated_headers.get(path)
            if header is None:
                self._awaited.add(path)
                return None
            self._headers[path] = header
            self._new_headers[path] = StoredHeader(header, self._agent.version)
        return self._headers[path]

    def _read_header(self, path: str) -> SessionHeader | None:
        facts = Facts()
        reader = self._agent.reader(path).start(path, facts)
        for block in self._agent.source(path).opening():
            reader.feed(block, facts)
            if facts.id or reader.is_foreign() or block.checkpoint.offset > _LONGEST_OPENING:
                break
        return facts.header()

    def save(self) -> None:
        if self._new_headers:
            self._ledger.save_headers(self._new_headers)
            self._new_headers = {}

    def is_news(self, path: str, is_folder: bool) -> bool:
        """Whether a change here could make the same search come out differently."""
        if is_folder:
            return any(is_within(place, path) for place in (*self.folders, *self._awaited)) or self.covers(path)
        if database := self._agent.database_of(path):
            return database in self._awaited or self.covers(database)  # Any commit can add a session.
        if path in self._awaited:
            return True
        return path not in self._listed and self._agent.wants(os.path.basename(path)) and self.covers(path)

    def covers(self, path: str) -> bool:
        """Whether the search looked where this file lies."""
        folder = os.path.dirname(path)
        if folder in self.folders:
            return True
        while not self.folders.get(folder):
            if folder in self._skipped_folders or folder == os.path.dirname(folder):
                return False
            folder = os.path.dirname(folder)
        return True

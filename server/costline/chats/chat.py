"""One chat, found from any one of its sources and kept up to date."""

import os
from collections.abc import Iterator

from costline.chats.deduplication import Deduplicator
from costline.chats.floors import FOR_EVER, history_incomplete_before, unlisted_folders, unplaced_files
from costline.chats.previews import Previews
from costline.chats.tree import Tree
from costline.ingest.recognise import agent_of
from costline.ingest.saving import save
from costline.ingest.session_set import SessionSet, update, update_changed, update_without_reading
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.sums_writer import SumsWriter
from costline.model.agent_name import AgentName
from costline.model.facts import MAIN, SessionFile
from costline.model.tree import Node, forest
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.settings.paths import is_within
from costline.sources.source import ChangeEvent, WatchedFolder

_MOST_PASSES = 3


class Chat:
    """Tell it what may have changed, with `notice` or `look_again`, and then run `update`.

    After that its tree counts every call once. An update that is dropped half-way is made up for by the next.
    """

    def __init__(self, services: Services, seed: str, agent: AgentName | None = None, reads: bool = True) -> None:
        """`seed` is the real path of one of its sources, which need not exist yet.

        Without `reads`, the chat is as the ledger has it.
        """
        self.services, self.seed = services, seed
        self.previews = Previews()
        self._sessions = SessionSet(services, services.agent(agent), needs_detail=True) if agent else None
        self._reads = reads
        self._tree: Tree | None = None
        self._deduplicator: Deduplicator | None = None
        self._version = 0
        self._searches = 0
        self._history_incomplete_before = 0
        self._wants_detail = self._is_from_client = False
        self._changed: set[str] = set()
        self._must_search = True
        self._is_interrupted = False

    @property
    def sessions(self) -> SessionSet | None:
        """None until its agent is known."""
        return self._sessions

    @property
    def tree(self) -> Tree | None:
        return self._tree

    @property
    def version(self) -> int:
        """It rises whenever a figure may have changed."""
        return self._version

    @property
    def searches(self) -> int:
        """It rises whenever `watched_folders` may have changed."""
        return self._searches

    @property
    def is_current(self) -> bool:
        """Whether `update` has nothing to do."""
        has_changes = self._sessions is not None and not self._sessions.changes.is_empty
        return not (self._must_search or self._changed or self._is_interrupted or has_changes)

    @property
    def is_unsaved(self) -> bool:
        return any(session.is_unsaved for session in self._tracked())

    @property
    def names(self) -> list[str]:
        """What its cap is filed under, best first. A cap can be set before the chat has a file."""
        root = self._tree.root if self._tree else None
        path = root.path if root and root is not self.node_at(self.seed) else self.seed
        id_in_name = self._sessions.agent.id_in_name(path) if self._sessions else None
        return list(dict.fromkeys(filter(None, (root.id if root else None, id_in_name, path))))

    def node_at(self, path: str) -> Node | None:
        """The session whose source this is."""
        return self._find(self._tree.nodes, path) if self._tree else None

    def holds(self, path: str) -> bool:
        return path == self.seed or self.node_at(path) is not None

    def watched_folders(self) -> Iterator[WatchedFolder]:
        """Where the changes happen that `notice` wants to hear of, the most important first."""
        if self._sessions is None:
            yield WatchedFolder(os.path.dirname(self.seed), deep=False)
            return
        discovery = self._sessions.discovery
        files = self.seed, *reversed(self._sessions.tracked), *sorted(discovery.awaited)
        for folder, deep in (dict.fromkeys(map(os.path.dirname, files), False) | discovery.folders).items():
            root = self._sessions.agent.watched_root(folder)
            yield WatchedFolder(root, deep=True) if root else WatchedFolder(folder, deep)

    # What the next update should do.

    def want_detail(self) -> None:
        """Keep every call and the words of every prompt from now on, for trends and breakdowns."""
        if not self._wants_detail:
            self._wants_detail = self._is_interrupted = True

    def include_in_reports(self) -> None:
        """For a chat that its agent's client named. It then counts in reports and caps wherever its files lie."""
        if not self._is_from_client:
            self._is_from_client = self._must_search = True

    def look_again(self) -> None:
        """Anything at all may have changed."""
        self._must_search = True

    def notice(self, event: ChangeEvent) -> bool:
        """Returns whether the event concerns this chat."""
        sessions = self._sessions
        if sessions and event.path in sessions.tracked:
            self._changed.add(event.path)
            return True
        database = sessions.agent.database_of(event.path) if sessions and self.seed in sessions.tracked else None
        if sessions and database and database == sessions.agent.supplement_of(self.seed):
            self._changed.add(self.seed)
            return True
        if event.path == self.seed or (sessions and sessions.discovery.is_news(event.path, event.is_folder)):
            self._must_search = True
            return True
        paths = self.seed, *(sessions.tracked if sessions and event.is_folder else ())
        if event.is_folder and any(is_within(path, event.path) for path in paths):
            self._must_search = True
            return True
        return False

    def poll(self) -> list[str]:
        """Look at the stamps of its sources. Returns the files that have changed with no event to say so."""
        if self._must_search:
            return []
        missed = [
            session
            for session in self._tracked()
            if session.path not in self._changed and not session.file.problem and session.backlog() is not None
        ]
        self._changed.update(session.path for session in missed)
        return [session.source.file for session in missed]

    # Updating.

    def update(self) -> Job[None]:
        """Raises UserError if the seed proves to be no session file."""
        if self.is_current:
            return
        was_interrupted, self._is_interrupted = self._is_interrupted, True
        must_search, self._must_search = self._must_search or was_interrupted, False
        changed, self._changed = self._changed, set()
        sessions = self._identify()
        if sessions is not None:
            if must_search or not sessions.tracked:
                yield from self._search(sessions)
            else:
                touched = [sessions.tracked[path] for path in changed]
                yield from update_changed(touched)
                sessions.track_displaced(touched)
                if sessions.changes.must_link:
                    yield from self._search(sessions)
            yield from self._take_changes(sessions, must_link=was_interrupted)
        self._is_interrupted = False

    def _identify(self) -> SessionSet | None:
        # A file that is no session yet may be about to become another agent's.
        if self._sessions is None or (self._tree is None and self.seed in self._sessions.tracked):
            name = agent_of(self.services, self.seed)
            if name and (self._sessions is None or self._sessions.agent.name != name):
                self._sessions = SessionSet(self.services, self.services.agent(name), needs_detail=True)
        return self._sessions

    def _search(self, sessions: SessionSet) -> Job[None]:
        ledger, unlisted_before = self.services.ledger, sessions.discovery.unlisted
        failed_reads = ledger.failed_reads
        if self._history_incomplete_before == FOR_EVER and ledger.books():
            yield from save(self._tracked())  # This joins what was read without the ledger to what the ledger has.
        discovery = sessions.begin_search()

        def wanted(known: dict[str, SessionFile]) -> Iterator[str]:
            yield self.seed
            if self.seed in known or not discovery.is_present(self.seed):
                yield from sessions.agent.related(self.seed, known, discovery)
                yield from sessions.agent.named(known, discovery)
                yield from self._copies(sessions, known)

        yield from self._update_all(sessions)
        yield from sessions.grow(wanted, self._reads)
        books = ledger.books()
        incomplete_before = history_incomplete_before(books if ledger.failed_reads == failed_reads else None)
        if incomplete_before != self._history_incomplete_before or discovery.unlisted != unlisted_before:
            self._history_incomplete_before = incomplete_before
            sessions.changes.links_changed(self.seed)
        if self._wants_detail and self._tree and not sessions.changes.must_link:
            # A title that the agent keeps outside the sessions changes with no change to them.
            for node in self._tree.nodes:
                self._version += self.previews.load_title(self._tree, node)
        self._searches += 1

    def _update_all(self, sessions: SessionSet) -> Job[None]:
        tracked = self._tracked()
        yield from update(tracked) if self._reads else update_without_reading(tracked)
        sessions.track_displaced(tracked)

    def _copies(self, sessions: SessionSet, known: dict[str, SessionFile]) -> Iterator[str]:
        """The same session elsewhere under the agent's roots, as reports would count it."""
        session_id = known[self.seed].facts.id if self.seed in known else None
        session_id = session_id or sessions.agent.id_in_name(self.seed)
        if session_id and sessions.agent.holds(self.seed):
            yield from filter(sessions.agent.holds, sessions.ledger.paths_of(session_id))

    def _take_changes(self, sessions: SessionSet, must_link: bool) -> Job[None]:
        # Any step here can find that the ledger has moved on and take up its record, which is a change in turn.
        for _ in range(_MOST_PASSES):
            changes = sessions.changes.take()
            if not (must_link or changes.paths):
                break
            self._version += 1
            changed_nodes = self._tree.nodes_in(changes.paths) if self._tree else ()
            must_link = must_link or any(node.is_behind for node in changed_nodes)
            if must_link or changes.must_link:
                yield from self._link(sessions)
            elif self._tree and self._deduplicator:
                if not self._deduplicator.take_new_calls(changes.new_keys):
                    yield from self._deduplicator.deduplicate()
                self._tree.take_changes(changes.paths)
            if self._tree and self._wants_detail:
                is_new = must_link or changes.must_link
                yield from self._load_detail(self._tree, None if is_new else changes.paths)
            must_link = False
            if sessions.changes.must_link:
                yield from self._update_all(sessions)

    def _link(self, sessions: SessionSet) -> Job[None]:
        nodes = sessions.agent.link(sessions.files)
        seed = self._find(nodes, self.seed)
        members = next((tree for tree in forest(nodes) if seed and seed in tree), None)
        if members is None:
            self._tree = self._deduplicator = None
            return
        deduplicator = Deduplicator(sessions, members)
        sessions.fetch_keys(deduplicator.paths)
        yield from deduplicator.deduplicate()
        strays = unplaced_files(sessions, nodes) + unlisted_folders(sessions)
        self._tree, self._deduplicator = Tree(sessions, members, strays, self._history_incomplete_before), deduplicator
        if self._is_from_client:
            for session in (self._tree.tracked(stream) for node in members for stream in node.streams):
                if not sessions.agent.holds(session.path):
                    session.list_in_reports("client")

    def _load_detail(self, tree: Tree, changed_paths: set[str] | None) -> Job[None]:
        for node in tree.nodes if changed_paths is None else tree.nodes_in(changed_paths):
            yield from tree.load_histories([node])
            self.previews.load_title(tree, node)

    def _find(self, nodes: list[Node], path: str) -> Node | None:
        for node in nodes:
            if any(stream.file.path == path and stream.name == MAIN for stream in node.streams):
                return node
        id_in_name = self._sessions.agent.id_in_name(path) if self._sessions else None
        return next((node for node in nodes if node.id == id_in_name or node.path == path), None)

    def _tracked(self) -> list[TrackedSession]:
        return list(self._sessions.tracked.values()) if self._sessions else []

    # Saving.

    def save(self) -> Job[None]:
        yield from save(self._tracked(), self.write_sums)
        self.services.maintain()

    def write_sums(self, writer: SumsWriter, new_revisions: dict[str, int]) -> None:
        """Keep the ledger's sums by day in step with this chat, so that its spend counts in every cap at once."""
        if self._tree and self.is_current and writer.is_kept_up:
            from costline.chats.groups import write_sums_of_chat

            write_sums_of_chat(self._tree, writer, new_revisions, self._history_incomplete_before)

"""Things that are kept up to date as files change: a chat, and the search for which chat a target means."""

import asyncio
import math
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager

import anyio
from anyio.lowlevel import checkpoint

from costline.chats.chat import Chat
from costline.chats.finders import ById, Finder
from costline.ingest.session_set import SessionSet
from costline.model.errors import UserError
from costline.protocol.chat import Status
from costline.queries.context import SessionContext
from costline.queries.detail import SessionDetail
from costline.render.text import clean
from costline.rpc.connection import Connection, log
from costline.rpc.jobs import reporter, run
from costline.rpc.subscription import Subscription
from costline.settings.paths import is_within
from costline.sources.watcher import ChangeEvent

_SEARCH_PAUSE = 0.05  # Seconds between looks at which chat was prompted last.
_MOST_SPARE_VIEWS = 4  # Views that no subscription shows. Each adds to the cost of every update.


def _places(files: SessionSet, seed: str) -> Iterator[tuple[str, bool]]:
    """The folders to watch for a set of files, and whether in depth."""
    discovery = files.discovery
    beside = dict.fromkeys(map(os.path.dirname, (seed, *reversed(files.logs), *discovery.awaited)), False)
    for folder, deep in (beside | discovery.folders).items():
        cover = files.agent.cover(folder)
        yield (cover, True) if cover else (folder, deep)


class Follower:
    """Collects hints, and acts on all that have piled up at once."""

    def __init__(self, on_places_changed: Callable[[], None]) -> None:
        self.subscriptions: dict[Subscription, None] = {}  # In order.
        self.places: dict[tuple[str, bool], None] = {}  # From the last search that ran to its end.
        self.lock = anyio.Lock(fast_acquire=True)
        self.scope = anyio.CancelScope()
        self.changed: set[str] = set()
        self.must_search = False
        self.search_cost = 0.0  # Seconds of processor time that the last full search took.
        self._on_places_changed = on_places_changed
        self._awake = asyncio.Event()

    def wake(self, search: bool = False) -> None:
        self.must_search |= search
        self._awake.set()

    def watch(self, places: Iterable[tuple[str, bool]]) -> None:
        if (found := dict.fromkeys(places)) != self.places:
            self.places = found
            self._on_places_changed()

    @asynccontextmanager
    async def borrowed(self) -> AsyncIterator[None]:
        """The lock, for a request. If it is cancelled or fails, subscribers still get the changes that it took."""
        async with self.lock:
            try:
                yield
            except BaseException:
                self.wake(search=True)
                raise

    def take_changes(self) -> set[str] | None:
        """None stands for anything at all."""
        changed = None if self.must_search else self.changed
        self.changed, self.must_search = set(), False
        return changed

    async def follow(self) -> None:
        reporter.set(None)  # The request that started this is long over.
        with self.scope:
            while True:
                await self._awake.wait()
                self._awake.clear()
                try:
                    await self.catch_up()
                except Exception:
                    log.exception("An update failed")

    def hear(self, hint: ChangeEvent) -> None:
        raise NotImplementedError

    async def catch_up(self) -> None:
        raise NotImplementedError


class ChatFollower(Follower):
    def __init__(self, chat: Chat, connection: Connection, on_places_changed: Callable[[], None]) -> None:
        super().__init__(on_places_changed)
        self.chat, self._connection = chat, connection
        self.views: dict[tuple[str, str | None], SessionDetail] = {}
        self.users = 0  # Requests in progress.
        self.used_at = -math.inf  # When a request last named it by a target.
        self.must_save = False
        self.is_unsaved = False
        self._refusal: str | None = None

    def holds(self, path: str) -> bool:
        return path == self.chat.seed or self.chat.node_at(path) is not None

    def view(self, path: str, subagent: str | None, cwd: str | None = None) -> SessionDetail:
        view = self.views.pop((path, subagent), None) or SessionDetail(
            SessionContext(self.chat.services, self.chat, path, subagent, cwd)
        )
        for key in self._spare_views()[:-_MOST_SPARE_VIEWS]:
            del self.views[key]
        self.views[path, subagent] = view
        return view

    def _spare_views(self) -> list[tuple[str, str | None]]:
        """Least recently used first."""
        shown = {subscription.view for subscription in self.subscriptions}
        return [key for key, view in self.views.items() if view not in shown]

    def hear(self, hint: ChangeEvent) -> None:
        files = self.chat.files
        if files and hint.path in files.logs:
            self.changed.add(hint.path)
            self.wake()
        elif (
            hint.path == self.chat.seed
            or (hint.is_folder and self._has_files_under(hint.path))
            or (files and files.discovery.is_news(*hint))
        ):
            self.wake(search=True)

    def _has_files_under(self, folder: str) -> bool:
        paths = self.chat.files.logs if self.chat.files else ()
        return any(is_within(path, folder) for path in (self.chat.seed, *paths))

    def missed(self) -> list[str]:
        """Files that have changed although no hint said so."""
        if self.chat.files is None or self.must_search or self.lock.locked():
            return []
        logs = self.chat.files.logs.values()
        return [each.path for each in logs if each.backlog() is not None and not each.file.problem]

    async def refresh(self) -> None:
        """Call it with the lock held. Raises UserError if the target is no session file."""
        chat, began = self.chat, time.process_time()
        changed, version = self.take_changes(), chat.version
        discovery = chat.files.discovery if chat.files else None
        if changed is None or changed or not chat.is_current:
            await run(chat.refresh(changed))
        if changed is None and chat.version == version:
            self.search_cost = time.process_time() - began
        if chat.files is None:
            self.watch([(os.path.dirname(chat.seed), False)])
        elif chat.files.discovery is not discovery:
            self.watch(_places(chat.files, chat.seed))
        self.is_unsaved |= chat.version != version
        for view in list(self.views.values()):
            await run(view.context.prepare())
            view.invalidate()

    async def catch_up(self) -> None:
        async with self.lock:
            try:
                # With no subscriber, this would carry on with a load that a request has cancelled.
                if self.subscriptions:
                    await self.refresh()
            except UserError as error:
                if str(error) != self._refusal:
                    self._connection.show(f"costline: {clean(str(error))}")
                self._refusal = str(error)
            await self._publish()
            if self.must_save:
                await self.save()

    async def save(self) -> None:
        self.must_save = False
        await run(self.chat.save())
        self.is_unsaved = self.chat.is_unsaved

    async def close(self) -> None:
        self.scope.cancel()
        async with self.lock:
            try:
                await self.save()
            except Exception:
                log.exception("A chat could not be saved")
        self.views.clear()

    async def _publish(self) -> None:
        # While the client is not reading, changes pile up in the model and not in a queue.
        is_congested = self._connection.outbox.is_congested
        statuses: dict[SessionDetail, Status] = {}
        ready = [subscription for subscription in self.subscriptions if subscription.is_open]
        for subscription in ready:
            if not is_congested():
                subscription.push_status(statuses)
        if any(subscription.wants_detail for subscription in ready):
            await checkpoint()  # The writing thread gets its turn, and other chats their statuses.
        for subscription in ready:
            if subscription in self.subscriptions and not is_congested():
                subscription.push_trends()
                subscription.push_breakdown(self._retry_breakdown)

    def _retry_breakdown(self, subscription: Subscription) -> None:
        # Waking would find each other subscription too soon in its turn, and so on for ever.
        if self.lock.locked():
            self.wake()
        elif not self._connection.outbox.is_congested():
            subscription.push_breakdown(self._retry_breakdown)


class TargetFollower(Follower):
    """Moves subscriptions when the chat that their folder or id stands for changes."""

    def __init__(
        self,
        finder: Finder,
        on_moved: Callable[["TargetFollower"], Awaitable[None]],
        on_places_changed: Callable[[], None],
    ) -> None:
        super().__init__(on_places_changed)
        self.finder, self._on_moved = finder, on_moved

    @property
    def is_settled(self) -> bool:
        return isinstance(self.finder, ById) and self.finder.seed is not None

    def hear(self, hint: ChangeEvent) -> None:
        if self.is_settled or (self.finder.seed and hint.path == self.finder.seed.path):
            return
        for files in self.finder.sets:
            if hint.is_folder:
                if files.discovery.is_news(*hint):
                    self.wake(search=True)
            elif files.discovery.covers(hint.path):
                self.changed.add(hint.path)
                self.wake()

    async def search(self) -> None:
        """Call it with the lock held."""
        changed, began = self.take_changes(), time.process_time()
        await run(self.finder.search(changed))
        if changed is None:
            self.search_cost = time.process_time() - began
        sets = [] if self.is_settled else self.finder.sets
        self.watch(place for files in sets for place in files.discovery.folders.items())

    async def catch_up(self) -> None:
        async with self.lock:
            if self.must_search or self.changed:
                await self.search()
            await self._on_moved(self)
        await anyio.sleep(_SEARCH_PAUSE)

"""Things that are kept up to date as files change: a chat, and the search for which chat a target means."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager

import anyio
from anyio.lowlevel import checkpoint

from costline.chats.chat import Chat
from costline.chats.finders import Finder
from costline.model.errors import UserError
from costline.protocol.chat import Status
from costline.queries.context import SessionContext, save_chat
from costline.queries.detail import SessionDetail
from costline.render.text import clean
from costline.rpc.connection import Connection, log
from costline.rpc.jobs import reporter, run
from costline.rpc.subscription import Subscription
from costline.sources.source import ChangeEvent, WatchedFolder

_SEARCH_PAUSE = 0.05  # Seconds between looks at which chat was prompted last.
_MOST_SPARE_VIEWS = 4  # Views that no subscription shows. Each adds to the cost of every update.


class Follower:
    """Collects hints, and acts on all that have piled up at once."""

    def __init__(self, on_places_changed: Callable[[], None]) -> None:
        self.subscriptions: dict[Subscription, None] = {}  # In order.
        self.places: dict[WatchedFolder, None] = {}  # From the last search that ran to its end.
        self.lock = anyio.Lock(fast_acquire=True)
        self.scope = anyio.CancelScope()
        self.search_cost = 0.0  # Seconds of processor time that the last full search took.
        self._on_places_changed = on_places_changed
        self._awake = asyncio.Event()

    def wake(self) -> None:
        self._awake.set()

    def watch(self, places: Iterable[WatchedFolder]) -> None:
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
                self.wake()
                raise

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

    def hear(self, event: ChangeEvent) -> None:
        raise NotImplementedError

    def look_again(self) -> None:
        """Have the next catch-up search afresh."""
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
        self._refusal: str | None = None
        self._watched_search: int | None = None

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

    def hear(self, event: ChangeEvent) -> None:
        if self.chat.notice(event):
            self.wake()

    def look_again(self) -> None:
        self.chat.look_again()

    def poll(self) -> list[str]:
        """The files that have changed although no event said so."""
        missed = [] if self.lock.locked() else self.chat.poll()
        if missed:
            self.wake()
        return missed

    async def refresh(self) -> None:
        """Call it with the lock held. Raises UserError if the target is no session file."""
        chat, began = self.chat, time.process_time()
        version, searches = chat.version, chat.searches
        for view in list(self.views.values()):
            await run(view.context.update())
        if chat.searches != searches and chat.version == version:
            self.search_cost = time.process_time() - began
        if chat.searches != self._watched_search:
            self._watched_search = chat.searches
            self.watch(chat.watched_folders())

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
        await run(save_chat(self.chat))
        if not self.chat.is_current:
            self.wake()  # Saving took up another process's record.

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
        self._is_full_search = True

    def hear(self, event: ChangeEvent) -> None:
        if self.finder.notice(event):
            self.wake()

    def look_again(self) -> None:
        self.finder.look_again()
        self._is_full_search = True

    async def search(self) -> None:
        """Call it with the lock held."""
        is_full_search, self._is_full_search, began = self._is_full_search, False, time.process_time()
        await run(self.finder.update())
        if is_full_search:
            self.search_cost = time.process_time() - began
        self.watch(self.finder.watched_folders())

    async def catch_up(self) -> None:
        async with self.lock:
            await self.search()
            await self._on_moved(self)
        await anyio.sleep(_SEARCH_PAUSE)

"""Things that are kept up to date as files change: a chat, and the search for which chat a target means."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator

import anyio
from anyio.lowlevel import checkpoint

from costline.engine.chat import Chat
from costline.engine.files import FileSet
from costline.engine.find import ById, Finder
from costline.engine.focus import Focus
from costline.follow.watcher import Hint
from costline.model.errors import UserError
from costline.rpc.connection import Connection, log
from costline.rpc.jobs import reporter, run
from costline.rpc.subscription import Subscription
from costline.settings.paths import is_within
from costline.views.view import View
from costline.views.wire import Status

_SEARCH_PAUSE = 0.05  # Seconds between looks at which chat was prompted last.


def places(files: FileSet, paths: Iterable[str] = ()) -> Iterator[tuple[str, bool]]:
    """The folders to watch for a set of files, and whether in depth."""
    survey = files.survey
    beside = dict.fromkeys(map(os.path.dirname, (*paths, *reversed(files.logs), *survey.awaited)), False)
    for folder, deep in (beside | survey.folders).items():
        cover = files.agent.cover(folder)
        yield (cover, True) if cover else (folder, deep)


class Follower:
    """Collects hints, and acts on all that have piled up at once."""

    def __init__(self, on_places_changed: Callable[[], None]) -> None:
        self.subscriptions: list[Subscription] = []
        self.lock = anyio.Lock(fast_acquire=True)
        self.scope = anyio.CancelScope()
        self.changed: set[str] = set()
        self.must_search = False
        self.search_cost = 0.0  # Seconds of processor time that the last full search took.
        self.on_places_changed = on_places_changed
        self._awake = asyncio.Event()

    def wake(self, search: bool = False) -> None:
        self.must_search |= search
        self._awake.set()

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

    def hear(self, hint: Hint) -> None:
        raise NotImplementedError

    async def catch_up(self) -> None:
        raise NotImplementedError

    def places(self) -> Iterable[tuple[str, bool]]:
        raise NotImplementedError


class ChatFollower(Follower):
    def __init__(self, chat: Chat, connection: Connection, on_places_changed: Callable[[], None]) -> None:
        super().__init__(on_places_changed)
        self.chat, self._connection = chat, connection
        self.views: dict[tuple[str, str | None], View] = {}
        self.users = 0  # Requests in progress.
        self.used_at = -math.inf  # When a request last named it by a target.
        self.must_save = False
        self.is_unsaved = False
        self._refusal: str | None = None
        self._timer: asyncio.TimerHandle | None = None

    def holds(self, path: str) -> bool:
        return path == self.chat.seed or self.chat.node_at(path) is not None

    def view(self, path: str, subagent: str | None, cwd: str | None = None) -> View:
        if (path, subagent) not in self.views:
            self.views[path, subagent] = View(Focus(self.chat.engine, self.chat, path, subagent, cwd))
        return self.views[path, subagent]

    def hear(self, hint: Hint) -> None:
        files = self.chat.files
        if files and hint.path in files.logs:
            self.changed.add(hint.path)
            self.wake()
        elif (
            hint.path == self.chat.seed
            or (hint.is_folder and self._has_files_under(hint.path))
            or (files and files.survey.is_news(*hint))
        ):
            self.wake(search=True)

    def _has_files_under(self, folder: str) -> bool:
        paths = self.chat.files.logs if self.chat.files else ()
        return any(is_within(path, folder) for path in (self.chat.seed, *paths))

    def places(self) -> Iterable[tuple[str, bool]]:
        files = self.chat.files
        return places(files, [self.chat.seed]) if files else [(os.path.dirname(self.chat.seed), False)]

    def missed(self) -> list[str]:
        """Files that have changed although no hint said so."""
        logs = self.chat.files.logs.values() if self.chat.files and not self.lock.locked() else ()
        return [each.path for each in logs if each.backlog() is not None and not each.file.problem]

    async def refresh(self) -> None:
        """Call it with the lock held. Raises UserError if the target is no session file."""
        chat, began = self.chat, time.process_time()
        changed, version = self.take_changes(), chat.version
        survey = chat.files.survey if chat.files else None
        if changed is None or changed or not chat.is_current:
            await run(chat.refresh(changed))
        if changed is None and chat.version == version:
            self.search_cost = time.process_time() - began
        if chat.files is None or chat.files.survey is not survey:
            self.on_places_changed()
        self.is_unsaved |= chat.version != version
        for view in list(self.views.values()):
            await run(view.focus.prepare())
            view.invalidate()

    async def catch_up(self) -> None:
        async with self.lock:
            try:
                await self.refresh()
            except UserError as error:
                if str(error) != self._refusal:
                    self._connection.show(f"costline: {error}")
                self._refusal = str(error)
            await self._publish()
            if self.must_save:
                await self.save()

    async def save(self) -> None:
        self.must_save = False
        await run(self.chat.save())
        self.is_unsaved = self.chat.is_unsaved

    async def close(self) -> None:
        async with self.lock:
            self.scope.cancel()
            if self._timer:
                self._timer.cancel()
            try:
                await self.save()
            except Exception:
                log.exception("A chat could not be saved")
        self.views.clear()

    async def _publish(self) -> None:
        # While the client is not reading, changes pile up in the model and not in a queue.
        is_congested = self._connection.outbox.is_congested
        statuses: dict[View, Status] = {}
        ready = [subscription for subscription in self.subscriptions if subscription.is_open]
        for subscription in ready:
            if not is_congested():
                subscription.push_status(statuses)
        if any(subscription.wants_detail for subscription in ready):
            await checkpoint()  # The writing thread gets its turn, and other chats their statuses.
        due = []
        for subscription in ready:
            if subscription in self.subscriptions and not is_congested():
                subscription.push_trends()
                due.append(subscription.push_breakdown())
        if self._timer:
            self._timer.cancel()
        if (soonest := min(filter(None, due), default=None)) is not None:
            self._timer = asyncio.get_running_loop().call_later(soonest - time.monotonic(), self.wake)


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

    def hear(self, hint: Hint) -> None:
        if self.is_settled or (self.finder.seed and hint.path == self.finder.seed.path):
            return
        for files in self.finder.sets:
            if hint.is_folder:
                if files.survey.is_news(*hint):
                    self.wake(search=True)
            elif files.survey.covers(hint.path):
                self.changed.add(hint.path)
                self.wake()

    def places(self) -> Iterable[tuple[str, bool]]:
        return (
            [] if self.is_settled else [place for files in self.finder.sets for place in files.survey.folders.items()]
        )

    async def search(self) -> None:
        """Call it with the lock held."""
        changed, began = self.take_changes(), time.process_time()
        await run(self.finder.search(changed))
        if changed is None:
            self.search_cost = time.process_time() - began
            self.on_places_changed()

    async def catch_up(self) -> None:
        async with self.lock:
            before = self.finder.seed
            if self.must_search or self.changed:
                await self.search()
            if self.finder.seed != before:
                await self._on_moved(self)
        await anyio.sleep(_SEARCH_PAUSE)

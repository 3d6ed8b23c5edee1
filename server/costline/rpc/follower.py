"""What everything that the server keeps up to date has in common."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

import anyio
from anyio.abc import TaskGroup

from costline.agents.agent import Agent
from costline.rpc.connection import Connection, log
from costline.rpc.jobs import current_progress
from costline.rpc.subscription import Subscribers
from costline.rpc.wakeup import Wakeup
from costline.runtime.services import Services
from costline.sources.source import ChangeEvent, WatchedFolder


class Surroundings(NamedTuple):
    """What every follower works with."""

    services: Services
    connection: Connection
    tasks: TaskGroup
    folders_changed: Wakeup  # Woken whenever the folders to watch may have changed.


class Follower(ABC):
    """Keeps one thing up to date in a task of its own, from when it is made until `stop`.

    It is told what may have changed, and acts on all that has piled up at once. Only one update runs at a time, be it
    its own or a request's, and nothing is sent to its subscribers during one.
    """

    def __init__(self, surroundings: Surroundings) -> None:
        self.services = surroundings.services
        self.subscribers = Subscribers(surroundings.connection.outbox)
        self._surroundings = surroundings
        self._folders: dict[WatchedFolder, None] = {}
        self._search_cost = 0.0
        self._may_be_unsaved = False
        self._lock = anyio.Lock(fast_acquire=True)
        self._wakeup = Wakeup()
        self._scope = anyio.CancelScope()
        surroundings.tasks.start_soon(self._follow)

    @property
    def folders(self) -> Iterable[WatchedFolder]:
        """Those to watch for it, from the last search that ran to its end. The most important come first."""
        return self._folders.keys()

    @property
    def search_cost(self) -> float:
        """Seconds of processor time that the last full search took."""
        return self._search_cost

    @property
    def agents(self) -> Iterable[Agent]:
        """Those whose sources it reads."""
        return ()

    @property
    def may_be_unsaved(self) -> bool:
        return self._may_be_unsaved

    def wake(self) -> None:
        """Have it catch up, and send whatever has changed."""
        self._wakeup.wake()

    def notice(self, event: ChangeEvent) -> None:  # noqa: B027
        """It wakes if the event concerns it."""

    def notice_ledger_change(self) -> None:
        """What any process has saved counts in a day's, week's or month's spend."""
        self.wake()

    def notice_shared_change(self) -> None:
        """A cap or a window may have been set, by any process."""
        self.wake()

    def look_again(self) -> None:  # noqa: B027
        """Have the next update search afresh."""

    def poll(self) -> list[str]:
        """The files that have changed although no event said so. It wakes if there are any."""
        return []

    def save_soon(self) -> None:  # noqa: B027
        """Have it put what it has read in the ledger."""

    def stop(self) -> None:
        self._scope.cancel()

    @asynccontextmanager
    async def borrowed(self) -> AsyncIterator[None]:
        """For a request that updates it. If that is cancelled or fails, subscribers still get the changes it took."""
        async with self._lock:
            try:
                yield
            except BaseException:
                self.wake()
                raise

    @abstractmethod
    async def _catch_up(self) -> None:
        """Update, and tell the subscribers. The lock is held."""

    async def _rest(self) -> None:  # noqa: B027
        """It is awaited after each catch-up, without the lock."""

    def _watch(self, folders: Iterable[WatchedFolder]) -> None:
        wanted = dict.fromkeys(folders)
        if wanted != self._folders:
            self._folders = wanted
            self._surroundings.folders_changed.wake()

    async def _follow(self) -> None:
        current_progress.set(None)  # The request that made this follower will be long over.
        with self._scope:
            while True:
                was_woken = await self._wakeup.wait(until=self.subscribers.next_due)
                try:
                    async with self._lock:
                        if was_woken:
                            await self._catch_up()
                        else:
                            self.subscribers.send_held_back()
                except Exception:
                    log.exception("An update failed")
                await self._rest()

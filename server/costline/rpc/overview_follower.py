"""Keeps the overview up to date for its subscribers."""

import time
from collections.abc import Iterable

import anyio

from costline.agents.agent import Agent
from costline.chats.chat import Chat
from costline.queries.context import save_chat
from costline.queries.overview import OverviewContext
from costline.rpc.connection import log
from costline.rpc.follower import Follower, Surroundings
from costline.rpc.jobs import run
from costline.sources.source import ChangeEvent

_PAUSE = 0.005  # Seconds between updates, in which the changes of many busy chats pile up.
_SAVE_INTERVAL = 2.0  # Seconds. Each chat takes a transaction of its own.


class OverviewFollower(Follower):
    """One overview, shared by all requests and subscriptions. What it has read is saved by the time `close` returns."""

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        self.context = OverviewContext(self.services)
        self._is_next_update_full = True
        self._has_been_updated = False
        self._searches_when_watched: object = None
        self._to_save: list[Chat] = []
        self._last_save = 0.0

    @property
    def agents(self) -> Iterable[Agent]:
        return self.context.active.agents

    def notice(self, event: ChangeEvent) -> None:
        self.context.active.notice(event)
        self.wake()

    def notice_ledger_change(self) -> None:
        self.context.notice_ledger_change()
        self.wake()

    def notice_shared_change(self) -> None:
        self.context.notice_shared_change()
        self.wake()

    def look_again(self) -> None:
        self.context.look_again()
        self._is_next_update_full = True

    def poll(self) -> list[str]:
        if self._lock.locked():
            return []
        missed = self.context.active.poll()
        if missed or self.context.is_outdated_by_time():
            self.wake()
        return missed

    def save_soon(self) -> None:
        now = time.monotonic()
        if not self._may_be_unsaved or self._to_save or now - self._last_save < _SAVE_INTERVAL:
            return
        if self.services.ledger.is_worth_trying():
            self._to_save, self._last_save = self.context.unsaved_chats(), now
            self._may_be_unsaved = bool(self._to_save)
            if self._to_save:
                self.wake()

    async def update(self) -> None:
        """Call it only within `borrowed`."""
        is_full, self._is_next_update_full = self._is_next_update_full, False
        began = time.process_time()
        try:
            await run(self.context.update())
        finally:
            self._may_be_unsaved = True
        # The first update may read the whole home, which says nothing of what the next will cost.
        if is_full and self._has_been_updated:
            self._search_cost = time.process_time() - began
        self._has_been_updated = True
        searches = [(chat, chat.searches) for chat in self.context.active.chats]
        if is_full or searches != self._searches_when_watched:
            self._searches_when_watched = searches
            self._watch(self.context.active.watched_folders())

    async def close(self) -> None:
        self.stop()
        async with self._lock:
            try:
                await run(self.context.save())
            except Exception:
                log.exception("A chat could not be saved")

    async def _catch_up(self) -> None:
        if not self.subscribers:
            return  # This would carry on with a load that a request has cancelled.
        await self.update()
        await self.subscribers.send_changes()
        if self._to_save:
            # One at a time, so that no append waits for more than one transaction.
            await run(save_chat(self._to_save.pop()))
            self.wake()

    async def _rest(self) -> None:
        await anyio.sleep(_PAUSE)

"""Keeps a chat up to date for its subscribers."""

import math
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from costline.agents.agent import Agent
from costline.chats.chat import Chat
from costline.model.errors import UserError
from costline.queries.context import SessionContext, save_chat
from costline.queries.detail import SessionDetail
from costline.render.text import clean
from costline.rpc.connection import log
from costline.rpc.follower import Follower, Surroundings
from costline.rpc.jobs import run
from costline.sources.source import ChangeEvent

_MOST_SPARE_SESSIONS = 4  # Those that nobody is subscribed to. Each adds to the cost of every update.


class ChatFollower(Follower):
    """One chat, shared by all requests and subscriptions that are about any of its sessions.

    What it has read is in the ledger by the time that `close` returns, unless the ledger cannot be written.
    """

    def __init__(self, surroundings: Surroundings, chat: Chat) -> None:
        super().__init__(surroundings)
        self._chat = chat
        # By source and subagent, the least recently used first.
        self._sessions: dict[tuple[str, str | None], SessionDetail] = {}
        self._requests = 0
        self._last_named = -math.inf
        self._must_save = False
        self._last_refusal: str | None = None
        self._searches_when_watched: int | None = None

    @property
    def is_in_use(self) -> bool:
        return bool(self.subscribers or self._requests)

    @property
    def last_named(self) -> float:
        """When a request last named it by a target, by `time.monotonic`."""
        return self._last_named

    @property
    def is_current(self) -> bool:
        return self._chat.is_current

    @property
    def agents(self) -> Iterable[Agent]:
        return [self._chat.sessions.agent] if self._chat.sessions else []

    def holds(self, path: str) -> bool:
        return self._chat.holds(path)

    def note_named(self) -> None:
        self._last_named = time.monotonic()

    def notice(self, event: ChangeEvent) -> None:
        if self._chat.notice(event):
            self.wake()

    def look_again(self) -> None:
        self._chat.look_again()

    def poll(self) -> list[str]:
        if self._lock.locked():
            return []
        missed, now = self._chat.poll(), int(time.time() * 1000)
        if missed or any(detail.has_stopped_working(now) for detail in self._sessions.values()):
            self.wake()
        return missed

    def save_soon(self) -> None:
        if not self._may_be_unsaved or self._lock.locked():
            return
        self._may_be_unsaved = self._chat.is_unsaved
        if self._may_be_unsaved and self.services.ledger.is_worth_trying():
            self._must_save = True
            self.wake()

    @asynccontextmanager
    async def session(
        self, path: str, subagent: str | None, *, cwd: str | None, detailed: bool
    ) -> AsyncIterator[SessionDetail]:
        """Borrow the follower for one of its sessions, which may still need an `update`."""
        self._requests += 1
        try:
            async with self.borrowed():
                if detailed:
                    self._chat.want_detail()
                yield self._session(path, subagent, cwd)
        finally:
            self._requests -= 1

    async def update(self) -> None:
        """Call it only within `session`. Raises UserError if the target is no session file."""
        chat, began = self._chat, time.process_time()
        version, searches = chat.version, chat.searches
        self._may_be_unsaved = True
        for detail in list(self._sessions.values()):
            await run(detail.context.update())
        if chat.searches != searches and chat.version == version:
            self._search_cost = time.process_time() - began
        if chat.searches != self._searches_when_watched:
            self._searches_when_watched = chat.searches
            self._watch(chat.watched_folders())

    async def close(self) -> None:
        self.stop()
        async with self._lock:
            try:
                await self._save()
            except Exception:
                log.exception("A chat could not be saved")
        self._sessions.clear()

    def _session(self, path: str, subagent: str | None, cwd: str | None) -> SessionDetail:
        detail = self._sessions.pop((path, subagent), None)
        if detail is None:
            detail = SessionDetail(SessionContext(self.services, self._chat, path, subagent, cwd))
        subscribed = set(self.subscribers.subjects())
        spare = [key for key, other in self._sessions.items() if other not in subscribed]
        for key in spare[:-_MOST_SPARE_SESSIONS]:
            del self._sessions[key]
        self._sessions[path, subagent] = detail
        return detail

    async def _catch_up(self) -> None:
        try:
            # With no subscriber, this would carry on with a load that a request has cancelled.
            if self.subscribers:
                await self.update()
        except UserError as error:
            if str(error) != self._last_refusal:
                self._surroundings.connection.show(f"costline: {clean(str(error))}")
            self._last_refusal = str(error)
        await self.subscribers.send_changes()
        if self._must_save:
            await self._save()

    async def _save(self) -> None:
        self._must_save = False
        await run(save_chat(self._chat))
        if not self._chat.is_current:
            self.wake()  # Saving took up another process's record.


class NoChatFollower(Follower):
    """Stands in while a subscription's target means no chat. Only caps and problems can change then."""

    def __init__(self, surroundings: Surroundings, detail: SessionDetail) -> None:
        super().__init__(surroundings)
        self._detail = detail

    async def update(self) -> None:
        """Call it only within `borrowed`."""
        await run(self._detail.context.update())

    async def _catch_up(self) -> None:
        await self.update()
        await self.subscribers.send_changes()

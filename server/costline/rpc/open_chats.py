"""Which chats are open."""

import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from costline.chats.chat import Chat
from costline.chats.finders import Seed
from costline.protocol.chat import Target
from costline.queries.context import SessionContext
from costline.queries.detail import SessionDetail
from costline.rpc.chat_follower import ChatFollower
from costline.rpc.follower import Surroundings
from costline.rpc.jobs import run

_LINGER = 20.0  # Seconds that a chat stays open after a request, since the next is often about it too.
_MOST_LINGERING = 4


class SessionInChat(NamedTuple):
    follower: ChatFollower
    path: str  # The source of one of its chat's sessions.


class OpenChats:
    """A chat has one follower, however many ask about it. It is closed, and so saved, soon after its last use."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._followers: list[ChatFollower] = []
        self._closing: set[ChatFollower] = set()

    def __iter__(self) -> Iterator[ChatFollower]:
        return iter(self._followers)

    def locate(self, seed: Seed) -> SessionInChat:
        """Opens the chat if need be. Pass the result to `session` before anything is awaited, or it may be closed."""
        follower = next((each for each in self._followers if each.holds(seed.path)), None)
        if follower is None:
            follower = ChatFollower(self._surroundings, Chat(self._surroundings.services, seed.path, seed.agent))
            self._followers.append(follower)
        return SessionInChat(follower, seed.path)

    @asynccontextmanager
    async def session(self, place: SessionInChat, target: Target, *, detailed: bool) -> AsyncIterator[SessionDetail]:
        """Nothing else updates the chat meanwhile."""
        folder = self._settings_folder(target)
        try:
            async with place.follower.session(place.path, target.subagent, cwd=folder, detailed=detailed) as detail:
                yield detail
        finally:
            self.close_unused()

    async def no_session(self, target: Target) -> SessionDetail:
        """For a target that stands for no chat. It is up to date."""
        context = SessionContext(self._surroundings.services, None, cwd=self._settings_folder(target))
        await run(context.update())
        return SessionDetail(context)

    def close_unused(self) -> None:
        unused = [follower for follower in self._followers if not follower.is_in_use]
        unused.sort(key=lambda follower: follower.last_named, reverse=True)
        for rank, follower in enumerate(unused):
            if rank >= _MOST_LINGERING or time.monotonic() - follower.last_named > _LINGER:
                self._followers.remove(follower)
                self._closing.add(follower)
                self._surroundings.tasks.start_soon(self._close, follower)

    async def close_all(self) -> None:
        """For when the server ends, once its other tasks have."""
        for follower in (*self._followers, *self._closing):
            await follower.close()

    async def _close(self, follower: ChatFollower) -> None:
        await follower.close()
        self._closing.discard(follower)

    def _settings_folder(self, target: Target) -> str | None:
        """Whose project settings hold until a chat's file says where it runs."""
        return target.cwd or self._surroundings.connection.workspace_folder

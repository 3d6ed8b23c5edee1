"""Keeps track of which chat a folder or a session id stands for."""

import time
from collections.abc import Awaitable, Callable, Iterable

import anyio

from costline.agents import AGENT_NAMES
from costline.agents.agent import Agent
from costline.chats.finders import Finder, Seed
from costline.rpc.follower import Follower, Surroundings
from costline.rpc.jobs import run
from costline.rpc.subscription import Subscription
from costline.sources.source import ChangeEvent

_SEARCH_PAUSE = 0.05  # Seconds between looks at which chat was prompted last.

# Puts a subscription with the chat of a seed, unless it is there already.
Move = Callable[[Subscription, Seed], Awaitable[None]]


class TargetFollower(Follower):
    """After each search, all its subscriptions are with the chat that was found. It sends them nothing itself."""

    def __init__(self, surroundings: Surroundings, finder: Finder, move: Move) -> None:
        super().__init__(surroundings)
        self._finder = finder
        self._move = move
        self._subscriptions: dict[Subscription, None] = {}  # In the order in which they came.
        self._is_next_search_full = True

    @property
    def is_in_use(self) -> bool:
        return bool(self._subscriptions)

    @property
    def agents(self) -> Iterable[Agent]:
        return () if self._finder.is_final else map(self.services.agent, AGENT_NAMES)

    def add(self, subscription: Subscription) -> None:
        self._subscriptions[subscription] = None

    def remove(self, subscription: Subscription) -> None:
        self._subscriptions.pop(subscription, None)

    def notice(self, event: ChangeEvent) -> None:
        if self._finder.notice(event):
            self.wake()

    def look_again(self) -> None:
        self._finder.look_again()
        self._is_next_search_full = True

    async def search_afresh(self) -> Seed | None:
        """For a request. Call it only within `borrowed`, and then `move_subscriptions`."""
        self.look_again()
        await self._search()
        return self._finder.seed

    async def move_subscriptions(self) -> None:
        if seed := self._finder.seed:
            for subscription in list(self._subscriptions):
                await self._move(subscription, seed)

    async def _search(self) -> None:
        is_full, self._is_next_search_full = self._is_next_search_full, False
        began = time.process_time()
        await run(self._finder.update())
        if is_full:
            self._search_cost = time.process_time() - began
        self._watch(self._finder.watched_folders())

    async def _catch_up(self) -> None:
        await self._search()
        await self.move_subscriptions()

    async def _rest(self) -> None:
        await anyio.sleep(_SEARCH_PAUSE)

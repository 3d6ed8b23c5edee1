"""Which chats are open, and who is subscribed to each."""

import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from itertools import count
from typing import NamedTuple

from anyio.abc import TaskGroup
from pygls.exceptions import JsonRpcException

from costline.chats.chat import Chat
from costline.chats.finders import Seed
from costline.chats.targets import check_target, finder_for, local_path, resolve
from costline.model.errors import UserError
from costline.protocol.chat import Target
from costline.protocol.requests import ChatParams, Topic
from costline.queries.context import SessionContext
from costline.queries.detail import SessionDetail
from costline.rpc.connection import Connection
from costline.rpc.followers import ChatFollower, Follower, TargetFollower
from costline.rpc.jobs import run
from costline.rpc.subscription import Send, Subscription
from costline.runtime.jobs import finish
from costline.runtime.services import Services

MOST_SUBSCRIPTIONS = 10_000
_REQUEST_FAILED = -32803
_LINGER = 20.0  # Seconds that a chat stays open after a request, since the next is often about it too.
_MOST_LINGERING = 4


class _Seat(NamedTuple):
    follower: ChatFollower
    path: str  # Of the session in the follower's chat that is being looked at.


class OpenChats:
    def __init__(self, services: Services, connection: Connection, tasks: TaskGroup) -> None:
        self.services, self.connection, self._tasks = services, connection, tasks
        self.chats: list[ChatFollower] = []
        self.closing: set[ChatFollower] = set()
        self.targets: dict[tuple[str | None, str | None], TargetFollower] = {}
        self.subscriptions: dict[int, Subscription] = {}
        self.on_places_changed: Callable[[], None] = lambda: None
        self._seats: dict[int, _Seat | None] = {}  # None while a target stands for no chat.
        self._numbers = count(1)

    @property
    def followers(self) -> list[Follower]:
        """Those that somebody is subscribed to."""
        return [follower for follower in (*self.chats, *self.targets.values()) if follower.subscriptions]

    @property
    def listeners(self) -> list[Follower]:
        """Those that need hints, which a chat does while its first subscription is still loading it."""
        return [*(chat for chat in self.chats if chat.subscriptions or chat.users), *self.targets.values()]

    def _places_changed(self) -> None:
        self.on_places_changed()

    async def _seed(self, target: Target) -> Seed | None:
        check_target(target)
        if follower := self.targets.get((target.cwd, target.session_id)):
            async with follower.borrowed():
                follower.look_again()
                await follower.search()
                await self._move(follower)
                return follower.finder.seed
        return await run(resolve(self.services, target))

    def _seat(self, seed: Seed) -> _Seat:
        """In the chat's one follower, which is made if there is none. Open it before anything is awaited."""
        follower = next((each for each in self.chats if each.chat.holds(seed.path)), None)
        if follower is None:
            follower = ChatFollower(Chat(self.services, *seed), self.connection, self._places_changed)
            self.chats.append(follower)
            self._tasks.start_soon(follower.follow)
        return _Seat(follower, seed.path)

    @asynccontextmanager
    async def _opened(self, seat: _Seat, target: Target, detailed: bool) -> AsyncIterator[SessionDetail]:
        follower = seat.follower
        follower.users += 1
        try:
            async with follower.borrowed():
                if detailed:
                    follower.chat.want_detail()
                yield follower.view(seat.path, target.subagent, self._folder(target))
        finally:
            follower.users -= 1
            self.retire()

    def _folder(self, target: Target) -> str | None:
        """Whose project settings hold until a chat's file says where it runs."""
        return local_path(target.cwd) if target.cwd else self.connection.workspace_folder

    async def _nothing(self, target: Target) -> SessionDetail:
        context = SessionContext(self.services, None, cwd=self._folder(target))
        await run(context.update())
        return SessionDetail(context)

    @asynccontextmanager
    async def viewing(self, params: ChatParams, detailed: bool, fresh: bool = True) -> AsyncIterator[SessionDetail]:
        """With `fresh`, it looks at the disk first, as a hint may still be on its way."""
        if (params.target is None) == (params.subscription is None):
            raise UserError("give either a target or a subscription")
        subscription = None if params.subscription is None else self.subscription(params.subscription)
        if subscription:
            target, seat = subscription.target, self._seats[subscription.number]
        else:
            target = params.target or Target()
            seat = self._seat(seed) if (seed := await self._seed(target)) else None
        if seat is None:
            view = (subscription and subscription.view) or await self._nothing(target)
            await run(view.context.update())
            yield view
            return
        follower = seat.follower
        async with self._opened(seat, target, detailed) as view:
            # The subscription may have moved or ended during the wait for the lock.
            if fresh or not (subscription and subscription.view is view and follower.chat.is_current):
                follower.look_again()
                await follower.refresh()
                follower.wake()
            if not subscription:
                follower.used_at = time.monotonic()
            _check_subagent(view, target)
            yield view

    def subscription(self, number: int) -> Subscription:
        if number not in self._seats:
            raise UserError(f"there is no subscription {number}")
        return self.subscriptions[number]

    async def subscribe(self, target: Target, topics: Collection[Topic], send: Send) -> Subscription:
        """It stays silent until `open` is called."""
        if len(self.subscriptions) >= MOST_SUBSCRIPTIONS:
            raise JsonRpcException(f"the limit is {MOST_SUBSCRIPTIONS:,} subscriptions", _REQUEST_FAILED)
        check_target(target)
        subscription = Subscription(next(self._numbers), target, topics, send)
        self.subscriptions[subscription.number] = subscription
        try:
            if target.file is not None:
                await self._attach(subscription, await self._seed(target))
            else:
                await self._track(subscription)
        except BaseException:
            self.unsubscribe(subscription)
            raise
        return subscription

    async def _track(self, subscription: Subscription) -> None:
        key = subscription.target.cwd, subscription.target.session_id
        if key not in self.targets:
            self.targets[key] = TargetFollower(
                finder_for(self.services, subscription.target), self._move, self._places_changed
            )
            self._tasks.start_soon(self.targets[key].follow)
        follower = self.targets[key]
        follower.subscriptions[subscription] = None
        async with follower.borrowed():
            follower.look_again()
            await follower.search()
            await self._attach(subscription, follower.finder.seed)
            await self._move(follower)

    async def _move(self, follower: TargetFollower) -> None:
        if (seed := follower.finder.seed) is None:
            return
        for subscription in list(follower.subscriptions):
            seat = self._seats.get(subscription.number)
            is_there = seat and (seat.path == seed.path or seat.follower.chat.holds(seed.path))
            if subscription.number in self._seats and not is_there:
                await self._attach(subscription, seed)
                self.push(subscription)

    async def _attach(self, subscription: Subscription, seed: Seed | None) -> None:
        if seed is None:
            self._settle(subscription, None, await self._nothing(subscription.target))
            return
        seat = self._seat(seed)
        async with self._opened(seat, subscription.target, subscription.wants_detail) as view:
            seat.follower.look_again()
            await seat.follower.refresh()
            self._settle(subscription, seat, view)

    def _settle(self, subscription: Subscription, seat: _Seat | None, view: SessionDetail) -> None:
        if subscription.number not in self.subscriptions:
            return
        if (before := subscription.view) and before.context.chat is None:
            # These hints were for the chat that has only now appeared.
            view.context.hints.take_over(before.context.hints)
        self._detach(subscription)
        subscription.show(view)
        self._seats[subscription.number] = seat
        if seat:
            seat.follower.subscriptions[subscription] = None
        self._places_changed()

    def open(self, subscription: Subscription) -> None:
        subscription.is_open = True
        self.push(subscription)

    def push(self, subscription: Subscription) -> None:
        if seat := self._seats.get(subscription.number):
            seat.follower.wake()
        elif subscription.is_open and subscription.view and not self.connection.outbox.is_congested():
            # With no chat, only caps and problems can change, and no session file needs reading.
            finish(subscription.view.context.update(seconds=0.01))
            subscription.push_status({})
            subscription.push_trends()
            subscription.push_breakdown(self.push)

    def push_all(self) -> None:
        for subscription in list(self.subscriptions.values()):
            self.push(subscription)

    def _detach(self, subscription: Subscription) -> None:
        subscription.show(None)
        if seat := self._seats.pop(subscription.number, None):
            del seat.follower.subscriptions[subscription]

    def unsubscribe(self, subscription: Subscription) -> None:
        self.subscriptions.pop(subscription.number, None)
        self._detach(subscription)
        key = subscription.target.cwd, subscription.target.session_id
        if (follower := self.targets.get(key)) and subscription in follower.subscriptions:
            del follower.subscriptions[subscription]
            if not follower.subscriptions:
                self.targets.pop(key).scope.cancel()
        self.retire()
        self._places_changed()

    def retire(self) -> None:
        """Close chats that nobody uses any more."""
        idle = sorted(
            (each for each in self.chats if not (each.subscriptions or each.users)), key=lambda each: -each.used_at
        )
        for place, follower in enumerate(idle):
            if place >= _MOST_LINGERING or time.monotonic() - follower.used_at > _LINGER:
                self.chats.remove(follower)
                self.closing.add(follower)
                self._tasks.start_soon(self._close, follower)

    async def _close(self, follower: ChatFollower) -> None:
        await follower.close()
        self.closing.discard(follower)


def _check_subagent(view: SessionDetail, target: Target) -> None:
    if target.subagent is not None and view.context.node is None:
        raise UserError(f"the chat has no subagent {target.subagent[:100]!r}")

"""The overview, for as long as anybody uses it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from costline.queries.overview import OverviewContext
from costline.rpc.follower import Surroundings
from costline.rpc.overview_follower import OverviewFollower
from costline.rpc.subscription import Subscription


class OpenOverview:
    """It has a follower only while there is a subscriber or a request, so a client that never asks pays nothing."""

    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        self._follower: OverviewFollower | None = None
        self._closing: set[OverviewFollower] = set()
        self._requests = 0

    def followers(self) -> list[OverviewFollower]:
        return [self._follower] if self._follower else []

    @asynccontextmanager
    async def borrowed(self, *, fresh: bool) -> AsyncIterator[OverviewContext]:
        """Nothing else updates it meanwhile. With `fresh`, or with no subscriber, it looks at the disk first."""
        follower = self._follower = self._follower or OverviewFollower(self._surroundings)
        self._requests += 1
        try:
            async with follower.borrowed():
                if fresh or not follower.subscribers:
                    follower.look_again()
                    await follower.update()
                    follower.wake()
                yield follower.context
        finally:
            self._requests -= 1
            self._close_if_unused()

    async def add(self, subscription: Subscription) -> None:
        """Returns once the overview is ready."""
        async with self.borrowed(fresh=True) as context:
            if self._follower and not subscription.has_ended:
                self._follower.subscribers.add(subscription, context)
                self._surroundings.folders_changed.wake()

    def wake(self) -> None:
        if self._follower:
            self._follower.wake()

    def remove(self, subscription: Subscription) -> None:
        if self._follower:
            self._follower.subscribers.remove(subscription)
            self._close_if_unused()

    async def close(self) -> None:
        """For when the server ends, once its other tasks have."""
        for follower in (*self.followers(), *self._closing):
            await follower.close()

    def _close_if_unused(self) -> None:
        if self._follower and not (self._follower.subscribers or self._requests):
            self._closing.add(self._follower)
            self._surroundings.tasks.start_soon(self._close, self._follower)
            self._follower = None
            self._surroundings.folders_changed.wake()

    async def _close(self, follower: OverviewFollower) -> None:
        await follower.close()
        self._closing.discard(follower)

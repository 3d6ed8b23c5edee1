"""Sends one subscriber each topic when it has changed."""

import asyncio
import time
from collections.abc import Callable, Collection

from msgspec import Struct
from msgspec.structs import replace

from costline.protocol.chat import Breakdown, Status, Target, Trends
from costline.protocol.requests import Topic
from costline.queries.detail import SessionDetail
from costline.queries.status import status

BREAKDOWN_INTERVAL = 0.25  # Seconds.

Send = Callable[[Topic, Struct], None]


class Subscription:
    def __init__(self, number: int, target: Target, topics: Collection[Topic], send: Send) -> None:
        self.number, self.target, self.topics, self._send = number, target, topics, send
        self.view: SessionDetail | None = None
        self.is_open = False  # Nothing may be sent before the reply that gives its number.
        self._seq = 0
        self._status: Status | None = None
        self._breakdown: Breakdown | None = None
        self._breakdown_due = 0.0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def wants_detail(self) -> bool:
        return any(topic != "status" for topic in self.topics)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def show(self, view: SessionDetail | None) -> None:
        self._stop_timer()
        if self.view:
            self.view.trend.unsent.pop(self.number, None)
        self.view = view
        if view and "trends" in self.topics:
            view.trend.unsent[self.number] = 0

    def _push(self, topic: Topic, payload: Status | Breakdown | Trends) -> None:
        self._seq += 1
        self._send(topic, replace(payload, subscription=self.number, seq=self._seq))

    def push_status(self, made: dict[SessionDetail, Status]) -> None:
        """`made` shares each status among the subscriptions to its view."""
        if self.view and "status" in self.topics:
            current = made.get(self.view) or made.setdefault(self.view, status(self.view.context))
            if current != self._status:
                self._status = current
                self._push("status", current)

    def push_trends(self) -> None:
        if self.view and "trends" in self.topics:
            calls = self.view.series().calls
            if (start := self.view.trend.unsent[self.number]) is not None:
                self.view.trend.unsent[self.number] = None
                self._push("trends", Trends(start, calls[start:]))

    def push_breakdown(self, retry: Callable[["Subscription"], None]) -> None:
        """If it is too soon, `retry` is called when it no longer is."""
        if not self.view or "breakdown" not in self.topics:
            return
        self._stop_timer()
        began = time.monotonic()
        if began < self._breakdown_due:
            self._timer = asyncio.get_running_loop().call_later(self._breakdown_due - began, retry, self)
            return
        if (current := self.view.breakdown()) != self._breakdown:
            self._breakdown = current
            self._push("breakdown", current)
        # A huge tree's breakdown comes less often, so that it never takes much of the time that statuses need.
        now = time.monotonic()
        self._breakdown_due = now + min(max(BREAKDOWN_INTERVAL, 20 * (now - began)), 1.0)

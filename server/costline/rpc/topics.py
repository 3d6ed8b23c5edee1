"""What a client can subscribe to. A new topic is one entry in `TOPICS`; its notification is `costline/<name>`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import Struct

from costline.protocol.brief import Brief
from costline.protocol.chat import Breakdown, Status, Trends
from costline.protocol.overview import Overview
from costline.protocol.requests import TopicName
from costline.queries.detail import SessionDetail
from costline.queries.overview import OverviewContext
from costline.queries.status import Layout
from costline.render.brief import brief

Subject = TypeVar("Subject")


class Feed(ABC):
    """Remembers what one subscriber has been sent of one topic."""

    @abstractmethod
    def take_news(self) -> Struct | None:
        """What to send, which then counts as sent. None if the subscriber has it all."""

    def close(self) -> None:  # noqa: B027
        """Nothing more will be taken."""


class _WholeState(Feed):
    """Sends the whole payload whenever it differs from the last."""

    def __init__(self, current: Callable[[], Struct]) -> None:
        self._current = current
        self._sent: Struct | None = None

    def take_news(self) -> Struct | None:
        current = self._current()
        if current == self._sent:
            return None
        self._sent = current
        return current


class _TrendPatches(Feed):
    """Sends the calls from the first one that is new or has changed."""

    def __init__(self, detail: SessionDetail) -> None:
        self._detail = detail
        detail.trend.add_reader(self)

    def take_news(self) -> Trends | None:
        calls = self._detail.series().calls
        start = self._detail.trend.take_first_unsent(self)
        return None if start is None else Trends(start, calls[start:])

    def close(self) -> None:
        self._detail.trend.remove_reader(self)


@dataclass(frozen=True, kw_only=True)
class Topic(Generic[Subject]):
    payload: type[Struct]  # It must have the fields `subscription` and `seq`.
    about: type[Subject]
    open_feed: Callable[[Subject, Layout], Feed]
    needs_every_call: bool = False  # Such topics take longer to make, so they go out after all the others.
    least_interval: float = 0.0  # Seconds between two notifications to one subscriber.


TOPICS: dict[TopicName, Topic[Any]] = {
    "status": Topic(
        payload=Status, about=SessionDetail, open_feed=lambda detail, layout: _WholeState(lambda: detail.status(layout))
    ),
    "trends": Topic(
        payload=Trends, about=SessionDetail, open_feed=lambda detail, _: _TrendPatches(detail), needs_every_call=True
    ),
    "breakdown": Topic(
        payload=Breakdown,
        about=SessionDetail,
        open_feed=lambda detail, _: _WholeState(detail.breakdown),
        needs_every_call=True,
        least_interval=0.25,
    ),
    "brief": Topic(
        payload=Brief,
        about=SessionDetail,
        open_feed=lambda detail, _: _WholeState(lambda: brief(detail.breakdown())),
        needs_every_call=True,
        least_interval=0.25,
    ),
    "overview": Topic(
        payload=Overview,
        about=OverviewContext,
        open_feed=lambda context, _: _WholeState(context.overview),
        least_interval=0.02,
    ),
}

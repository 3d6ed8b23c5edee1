"""One subscriber, and the sending of topics to subscribers."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

import anyio
from anyio.lowlevel import checkpoint
from msgspec import Struct
from msgspec.structs import replace

from costline.model.errors import UserError
from costline.protocol.requests import SubscribeParams, TopicName
from costline.queries.status import Layout
from costline.rpc.topics import TOPICS, Topic
from costline.rpc.transport import Outbox

# A topic with a least interval takes at most this share of the time, so that a huge chat never holds up statuses.
_SHARE_OF_TIME = 0.05
_LONGEST_INTERVAL = 1.0  # Seconds.

Send = Callable[[TopicName, Struct], None]


class Subscription:
    """What a client asked for. It numbers its notifications, and is sent none before `begin` or after `end`."""

    def __init__(self, number: int, params: SubscribeParams, send: Send) -> None:
        """Raises UserError for an unknown topic."""
        for name in params.topics:
            if name not in TOPICS:
                raise UserError(f"there is no topic {name[:40]!r}; expected one of {', '.join(TOPICS)}")
        self.number = number
        self.target = params.target
        self.topics = {name: topic for name, topic in TOPICS.items() if name in params.topics}
        self.layout = Layout.of(params.segments, params.width)
        self._send = send
        self._sequence = 0
        self._has_begun = False
        self._has_ended = False

    @property
    def needs_every_call(self) -> bool:
        return any(topic.needs_every_call for topic in self.topics.values())

    def is_about(self, kind: type) -> bool:
        """Whether any of its topics is."""
        return any(topic.about is kind for topic in self.topics.values())

    @property
    def is_listening(self) -> bool:
        return self._has_begun and not self._has_ended

    @property
    def has_ended(self) -> bool:
        return self._has_ended

    def begin(self) -> None:
        """Call it once the client has the reply that gives the subscription's number."""
        self._has_begun = True

    def end(self) -> None:
        self._has_ended = True

    def send(self, name: TopicName, payload: Struct) -> None:
        self._sequence += 1
        self._send(name, replace(payload, subscription=self.number, seq=self._sequence))


class _Channel:
    """One topic on its way to one subscriber."""

    def __init__(self, subscription: Subscription, name: TopicName, topic: Topic[Any], subject: object) -> None:
        self.subscription = subscription
        self.topic = topic
        self._name = name
        self._feed = topic.open_feed(subject, subscription.layout)
        self._not_before = 0.0
        self._is_held_back = False
        self._is_closed = False

    @property
    def due(self) -> float:
        """When to send the change that came too soon, if one did."""
        return self._not_before if self._is_held_back else math.inf

    def send_news(self, outbox: Outbox) -> None:
        self._is_held_back = False
        # While the client is not reading, changes pile up in the model and not in a queue.
        if self._is_closed or outbox.is_congested():
            return
        began = anyio.current_time()
        if began < self._not_before:
            self._is_held_back = True
            return
        if (news := self._feed.take_news()) is not None:
            self.subscription.send(self._name, news)
        if self.topic.least_interval:
            now = anyio.current_time()
            interval = max(self.topic.least_interval, (now - began) / _SHARE_OF_TIME)
            self._not_before = now + min(interval, _LONGEST_INTERVAL)

    def close(self) -> None:
        self._is_closed = True
        self._feed.close()


class Subscribers:
    """The subscriptions to one thing that changes. Each gets every topic that has changed, and no other."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._subjects: dict[Subscription, object] = {}
        self._channels: dict[Subscription, list[_Channel]] = {}

    def __len__(self) -> int:
        return len(self._subjects)

    def add(self, subscription: Subscription, subject: object) -> None:
        """The subscription gets those of its topics that are about this kind of subject."""
        self._subjects[subscription] = subject
        self._channels[subscription] = [
            _Channel(subscription, name, topic, subject)
            for name, topic in subscription.topics.items()
            if isinstance(subject, topic.about)
        ]

    def remove(self, subscription: Subscription) -> None:
        self._subjects.pop(subscription, None)
        for channel in self._channels.pop(subscription, ()):
            channel.close()

    def subjects(self) -> Collection[object]:
        return self._subjects.values()

    @property
    def next_due(self) -> float:
        """When `send_held_back` will have something to send."""
        return min((channel.due for channel in self._all_channels()), default=math.inf)

    async def send_changes(self) -> None:
        # A subscription that begins during the pause below waits for the next round, so that its status comes first.
        channels = [channel for channel in self._all_channels() if channel.subscription.is_listening]
        slow_channels = []
        for channel in channels:
            if channel.topic.needs_every_call:
                slow_channels.append(channel)
            else:
                channel.send_news(self._outbox)
        if slow_channels:
            await checkpoint()  # The writing thread gets its turn, and other chats their statuses.
            for channel in slow_channels:
                channel.send_news(self._outbox)

    def send_held_back(self) -> None:
        now = anyio.current_time()
        for channel in self._all_channels():
            if channel.due <= now:
                channel.send_news(self._outbox)

    def _all_channels(self) -> Iterator[_Channel]:
        for channels in self._channels.values():
            yield from channels

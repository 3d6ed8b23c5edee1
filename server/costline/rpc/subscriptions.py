"""All of a client's subscriptions, and which chat each is with."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace
from pygls.exceptions import JsonRpcException

from costline.chats.finders import Seed
from costline.chats.targets import finder_for, resolve
from costline.model.errors import UserError
from costline.protocol.chat import Target
from costline.protocol.requests import SubscribeParams
from costline.queries.detail import SessionDetail
from costline.queries.overview import OverviewContext
from costline.rpc.chat_follower import ChatFollower, NoChatFollower
from costline.rpc.client_paths import absolute_target
from costline.rpc.follower import Follower, Surroundings
from costline.rpc.jobs import run
from costline.rpc.open_chats import OpenChats
from costline.rpc.open_overview import OpenOverview
from costline.rpc.subscription import Send, Subscription
from costline.rpc.target_follower import TargetFollower

MOST_SUBSCRIPTIONS = 10_000
_REQUEST_FAILED = -32803


class Attachment(NamedTuple):
    """The session that a subscription is with now."""

    target: Target
    follower: ChatFollower | NoChatFollower
    detail: SessionDetail
    path: str  # The session's source. It is empty while there is no chat.


class Subscriptions:
    """Each is attached to the chat that its target stands for, and is moved when that changes."""

    def __init__(self, surroundings: Surroundings, open_chats: OpenChats, overview: OpenOverview) -> None:
        self._surroundings = surroundings
        self._open_chats = open_chats
        self._overview = overview
        self._by_number: dict[int, Subscription] = {}
        self._attachments: dict[Subscription, Attachment] = {}
        self._target_followers: dict[tuple[str | None, str | None], TargetFollower] = {}  # By folder and id.
        self._no_chat_followers: set[NoChatFollower] = set()
        self._numbers = count(1)

    def followers(self) -> Iterator[Follower]:
        """Those that are not of a chat."""
        yield from self._target_followers.values()
        yield from self._no_chat_followers

    def get(self, number: int) -> Subscription:
        """Raises UserError unless it exists and the client has been given its number."""
        subscription = self._by_number.get(number)
        if subscription is None or not subscription.is_listening:
            raise UserError(f"there is no subscription {number}")
        return subscription

    def attachment(self, subscription: Subscription) -> Attachment:
        """Raises UserError if it has no target."""
        if subscription not in self._attachments:
            raise UserError(f"subscription {subscription.number} has no target")
        return self._attachments[subscription]

    async def subscribe(self, params: SubscribeParams, send: Send) -> Subscription:
        """Returns once the chat is read. Nothing is sent until `begin` is called."""
        if len(self._by_number) >= MOST_SUBSCRIPTIONS:
            raise JsonRpcException(f"the limit is {MOST_SUBSCRIPTIONS:,} subscriptions", _REQUEST_FAILED)
        workspace_folder = self._surroundings.connection.workspace_folder
        target = absolute_target(params.target, workspace_folder) if params.target else None
        subscription = Subscription(next(self._numbers), replace(params, target=target), send)
        if target is None and subscription.is_about(SessionDetail):
            raise UserError("every topic but the overview needs a target")
        self._by_number[subscription.number] = subscription
        try:
            if target and target.file is not None:
                await self._attach(subscription, target, await self.find(target))
            elif target:
                await self._follow_target(subscription, target)
            if subscription.is_about(OverviewContext):
                await self._overview.add(subscription)
        except BaseException:
            self.unsubscribe(subscription)
            raise
        return subscription

    def begin(self, subscription: Subscription) -> None:
        subscription.begin()
        self.wake(subscription)

    def wake(self, subscription: Subscription) -> None:
        """Have it sent whatever has changed."""
        if attachment := self._attachments.get(subscription):
            attachment.follower.wake()
        if subscription.is_about(OverviewContext):
            self._overview.wake()

    def unsubscribe(self, subscription: Subscription) -> None:
        subscription.end()
        self._by_number.pop(subscription.number, None)
        self._detach(subscription)
        self._overview.remove(subscription)
        if subscription.target:
            self._stop_following_target(subscription, subscription.target)
        self._open_chats.close_unused()
        self._surroundings.folders_changed.wake()

    def unsubscribe_all(self) -> None:
        for subscription in list(self._by_number.values()):
            self.unsubscribe(subscription)

    async def find(self, target: Target) -> Seed | None:
        """What an absolute target stands for now. Subscriptions to the same target are moved there first."""
        follower = self._target_followers.get(_folder_and_id(target))
        if follower is None:
            return await run(resolve(self._surroundings.services, target))
        async with follower.borrowed():
            seed = await follower.search_afresh()
            await follower.move_subscriptions()
        return seed

    async def _follow_target(self, subscription: Subscription, target: Target) -> None:
        key = _folder_and_id(target)
        if key not in self._target_followers:
            finder = finder_for(self._surroundings.services, target)
            self._target_followers[key] = TargetFollower(self._surroundings, finder, self._move)
        follower = self._target_followers[key]
        follower.add(subscription)
        async with follower.borrowed():
            await self._attach(subscription, target, await follower.search_afresh())
            await follower.move_subscriptions()

    def _stop_following_target(self, subscription: Subscription, target: Target) -> None:
        key = _folder_and_id(target)
        if follower := self._target_followers.get(key):
            follower.remove(subscription)
            if not follower.is_in_use:
                self._target_followers.pop(key).stop()

    async def _move(self, subscription: Subscription, seed: Seed) -> None:
        attachment = self._attachments.get(subscription)
        if attachment is None or attachment.path == seed.path:
            return
        if isinstance(attachment.follower, ChatFollower) and attachment.follower.holds(seed.path):
            return
        await self._attach(subscription, attachment.target, seed)
        self.wake(subscription)

    async def _attach(self, subscription: Subscription, target: Target, seed: Seed | None) -> None:
        if seed is None:
            detail = await self._open_chats.no_session(target)
            subscription.layout.prepare(detail.context)
            if not subscription.has_ended:
                stand_in = NoChatFollower(self._surroundings, detail)
                self._no_chat_followers.add(stand_in)
                self._replace_attachment(subscription, Attachment(target, stand_in, detail, path=""))
            return
        place = self._open_chats.locate(seed)
        async with self._open_chats.session(place, target, detailed=subscription.needs_every_call) as detail:
            subscription.layout.prepare(detail.context)
            place.follower.look_again()
            await place.follower.update()
            if not subscription.has_ended:
                self._replace_attachment(subscription, Attachment(target, place.follower, detail, place.path))

    def _replace_attachment(self, subscription: Subscription, attachment: Attachment) -> None:
        before = self._attachments.get(subscription)
        if before and isinstance(before.follower, NoChatFollower):
            # These hints were for the chat that has only now appeared.
            attachment.detail.context.hints.take_over(before.detail.context.hints)
        self._detach(subscription)
        self._attachments[subscription] = attachment
        attachment.follower.subscribers.add(subscription, attachment.detail)
        self._surroundings.folders_changed.wake()

    def _detach(self, subscription: Subscription) -> None:
        if attachment := self._attachments.pop(subscription, None):
            attachment.follower.subscribers.remove(subscription)
            if isinstance(attachment.follower, NoChatFollower):
                attachment.follower.stop()
                self._no_chat_followers.remove(attachment.follower)


def _folder_and_id(target: Target) -> tuple[str | None, str | None]:
    return target.cwd, target.session_id

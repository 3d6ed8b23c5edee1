"""What the handlers of requests work on."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from costline.model.errors import UserError
from costline.protocol.chat import Target
from costline.protocol.requests import ChatParams
from costline.queries.detail import SessionDetail
from costline.queries.report_view import ReportView
from costline.rpc.cap_alerts import CapAlerts
from costline.rpc.chat_follower import NoChatFollower
from costline.rpc.client_paths import absolute_target
from costline.rpc.follower import Follower, Surroundings
from costline.rpc.open_chats import OpenChats, SessionInChat
from costline.rpc.open_overview import OpenOverview
from costline.rpc.subscriptions import Subscriptions


class ServerState:
    """Everything that the server holds for its one client. `session` is the way to a chat."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.services = surroundings.services
        self.connection = surroundings.connection
        self.chats = OpenChats(surroundings)
        self.overview = OpenOverview(surroundings)
        self.subscriptions = Subscriptions(surroundings, self.chats, self.overview)
        self.cap_alerts = CapAlerts(self.connection)
        self.report_view = ReportView(self.services)

    def followers(self) -> list[Follower]:
        return [*self.chats, *self._followers_of_no_one_chat()]

    def subscribed_followers(self) -> list[Follower]:
        """Those that are kept up to date between requests."""
        return [*(chat for chat in self.chats if chat.subscribers), *self._followers_of_no_one_chat()]

    def listening_followers(self) -> list[Follower]:
        """Those that need change events, which a chat does while its first subscription is still loading it."""
        return [*(chat for chat in self.chats if chat.is_in_use), *self._followers_of_no_one_chat()]

    def wake_all(self) -> None:
        """For a change that can show in any subscription, such as a new cap."""
        for follower in self.followers():
            if follower.subscribers:
                follower.notice_shared_change()

    async def close(self) -> None:
        """Save all that was read. Call it once the server's other tasks have ended."""
        await self.chats.close_all()
        await self.overview.close()
        self.services.close()

    def _followers_of_no_one_chat(self) -> list[Follower]:
        return [*self.subscriptions.followers(), *self.overview.followers()]

    @asynccontextmanager
    async def session(self, params: ChatParams, *, detailed: bool, fresh: bool = True) -> AsyncIterator[SessionDetail]:
        """The session that a request names, which nothing else updates meanwhile. Raises UserError.

        With `fresh` it looks at the disk first, since a change event may still be on its way. With `detailed`, it has
        every call.
        """
        subscribed_detail = None
        if params.subscription is not None and params.target is None:
            subscription = self.subscriptions.get(params.subscription)
            target, follower, subscribed_detail, path = self.subscriptions.attachment(subscription)
            if isinstance(follower, NoChatFollower):
                async with follower.borrowed():
                    await follower.update()
                    yield subscribed_detail
                return
            place = SessionInChat(follower, path)
        elif params.target is not None and params.subscription is None:
            target = absolute_target(params.target, self.connection.workspace_folder)
            seed = await self.subscriptions.find(target)
            if seed is None:
                yield await self.chats.no_session(target)
                return
            place = self.chats.locate(seed)
        else:
            raise UserError("give either a target or a subscription")

        async with self.chats.session(place, target, detailed=detailed) as detail:
            # The subscription may have moved or ended during the wait, and its session been made anew.
            if fresh or detail is not subscribed_detail or not place.follower.is_current:
                place.follower.look_again()
                await place.follower.update()
                place.follower.wake()
            if subscribed_detail is None:
                place.follower.note_named()
            _check_subagent(detail, target)
            yield detail


def _check_subagent(detail: SessionDetail, target: Target) -> None:
    if target.subagent is not None and detail.context.node is None:
        raise UserError(f"the chat has no subagent {target.subagent[:100]!r}")

"""`costline watch` and `costline top`, which differ only in where they start."""

import asyncio
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from msgspec import Raw, json
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from costline.model.errors import UserError
from costline.protocol.chat import Status, Target
from costline.protocol.frame import Frame, Line, Span
from costline.protocol.requests import RenderParams, Subscribed, SubscribeParams, ViewName
from costline.render.terminal.cells import clamp, joined, line_width, spread, styled, wrap
from costline.render.terminal.keys import CALL_STEPS, CLOSE, ROW_STEPS, help_line
from costline.render.text import clean
from costline.tui.client import Client, ServerStopped
from costline.tui.pane import Pane

_VIEWS = ("trends", "cost")
_SIDE_BY_SIDE_FROM_WIDTH = 150
_LARGEST_FRAME = 1000  # In either direction; the server refuses more.
# After this many crashes with nothing drawn between them, the server is restarted only when the user asks.
_MOST_CRASHES = 3
_OVERVIEW_PAUSE = 0.05  # Seconds between drawings, since many busy chats change it all the time.


@dataclass
class Place:
    """A chat, or a subagent that the user stepped into."""

    target: Target
    cursors: dict[ViewName, int | None] = field(default_factory=dict)
    subscription: int | None = None


class Watch(App[None]):
    """Shows the frames that a server draws, and restarts the server if it stops.

    One task talks to the server and handles the keys in order, so each key is sent with the cursor that the key before
    it left. Everything else only queues a key or wakes that task.
    """

    CSS = """
    Screen { overflow: hidden; padding: 0 1; }
    Pane { width: 1fr; height: 1fr; }
    #bar { height: 1; }
    .wide #trends { width: 58%; margin-right: 3; }
    """
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, target: Target | None, environment: Mapping[str, str] | None = None, badge: str = "") -> None:
        """With no target, it starts on the overview."""
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        # The chat, then each subagent that was stepped into. The last is on screen, unless the overview is.
        self.places = [Place(target)] if target else []
        self.view: ViewName = "trends"
        self.client: Client | None = None
        # "sheet" takes the place of the views for messages and for the overview.
        self.panes = {name: Pane(name) for name in ("bar", *_VIEWS, "sheet")}
        self._environment = environment
        self._badge = badge
        self._starts_on_overview = self._shows_overview = target is None
        self._overview_subscription: int | None = None
        self._overview_cursor: int | None = None
        self._statuses: dict[object, Status] = {}
        self._keys: deque[str] = deque()
        self._woken = asyncio.Event()
        self._crashes = 0

    def compose(self) -> ComposeResult:
        yield self.panes["bar"]
        yield Horizontal(*(self.panes[name] for name in (*_VIEWS, "sheet")))

    def on_mount(self) -> None:
        self._say("Reading today's chats…" if self._shows_overview else "Reading the chat…")
        self._serving = asyncio.create_task(self._keep_serving())
        # As a worker, the task has its failures reported by Textual. It is shielded because Textual cancels workers
        # on exit without waiting for them, which would leave the server running.
        self.run_worker(asyncio.shield(self._serving))

    async def on_unmount(self) -> None:
        self._serving.cancel()
        await asyncio.wait([self._serving])

    def on_key(self, event: events.Key) -> None:
        event.prevent_default()
        self._press(event.character if event.is_printable and event.character else event.key)

    def on_pane_resized(self) -> None:
        self._woken.set()

    def on_pane_wheeled(self, event: Pane.Wheeled) -> None:
        if event.view == "trends":
            self._press("right" if event.forward else "left")
        else:
            self._press("down" if event.forward else "up")

    def _press(self, key: str) -> None:
        # Leaving must not wait for a server that is busy, or gone.
        if key == "q":
            self.exit()
        else:
            self._keys.append(key)
            self._woken.set()

    def _notified(self, method: str, params: Raw) -> None:
        if method == "costline/status":
            status = json.decode(params, type=Status)
            self._statuses[status.subscription] = status
        self._woken.set()

    async def _keep_serving(self) -> None:
        while True:
            try:
                async with Client(self._notified, self._environment) as self.client:
                    self.client.reading.add_done_callback(lambda _: self._woken.set())
                    await self._serve(self.client)
            except ServerStopped as error:
                self._statuses.clear()
                self._overview_subscription = None
                for place in self.places:
                    place.subscription = None
                self._crashes += 1
                waits_for_user = self._crashes >= _MOST_CRASHES
                self._say(f"costline: {error}", "Press r to retry." if waits_for_user else "Restarting it…")
                self._keys.clear()
                while waits_for_user and "r" not in self._keys:
                    self._woken.clear()
                    await self._woken.wait()

    async def _serve(self, client: Client) -> None:
        while True:
            self._woken.clear()
            try:
                while self._keys:
                    await self._handle_key(client, self._keys.popleft())
                await self._draw(client)
            except ServerStopped:
                raise
            except UserError as error:
                self._say(f"costline: {error}", "Press c to choose a chat, or q to quit.")
            if self._shows_overview and not self._keys:
                await asyncio.sleep(_OVERVIEW_PAUSE)
            await self._woken.wait()
            if client.reading.done():
                raise client.stopped()

    async def _handle_key(self, client: Client, key: str) -> None:
        if self._shows_overview:
            await self._handle_overview_key(client, key)
        elif key == "c":
            self._shows_overview = True
        elif key in ("tab", "shift+tab"):
            self.view = "cost" if self.view == "trends" else "trends"
        elif key in ("escape", "backspace"):
            if self._is_in_subagent:
                await self._leave(client)
                self.view = "cost"
            elif self._starts_on_overview:
                self._shows_overview = True
                await self._leave_all(client)
            elif key in CLOSE:
                self.exit()
        else:
            # With both views on screen, a key that only one of them knows goes to that one.
            if self._is_wide and key in CALL_STEPS:
                self.view = "trends"
            elif self._is_wide and (key in ROW_STEPS or key == "enter"):
                self.view = "cost"
            frame = await self._frame(client, self.view, key)
            if frame.open:
                self.places.append(Place(frame.open))

    async def _handle_overview_key(self, client: Client, key: str) -> None:
        if key in ("escape", "backspace", "c"):
            if not self._starts_on_overview:
                self._shows_overview = False
            elif key == "escape":
                self.exit()
            return
        frame = await self._overview_frame(client, key)
        if frame.open:
            await self._leave_all(client)
            self.places.append(Place(frame.open))
            self._shows_overview = False

    async def _overview_frame(self, client: Client, key: str | None = None) -> Frame:
        if self._overview_subscription is None:
            self._say("Reading today's chats…")
            subscribed = await client.request("costline/subscribe", SubscribeParams(topics=["overview"]), Subscribed)
            self._overview_subscription = subscribed.subscription
        params = RenderParams(
            view="overview",
            width=clamp(self._inner_width, 1, _LARGEST_FRAME),
            height=clamp(self.size.height - bool(self._badge), 1, _LARGEST_FRAME),
            cursor=self._overview_cursor,
            key=key,
        )
        frame = await client.request("costline/render", params, Frame)
        # Until the user chooses a chat, the cursor stays on the first row, whichever chat is there.
        if key or self._overview_cursor is not None:
            self._overview_cursor = frame.cursor
        return frame

    async def _leave_all(self, client: Client) -> None:
        while self.places:
            await self._leave(client)

    async def _leave(self, client: Client) -> None:
        subscription = self.places.pop().subscription
        if subscription is not None:
            await client.request("costline/unsubscribe", Subscribed(subscription), Raw)
            self._statuses.pop(subscription, None)

    @property
    def _is_wide(self) -> bool:
        return self.size.width >= _SIDE_BY_SIDE_FROM_WIDTH

    @property
    def _inner_width(self) -> int:
        """Without the screen's padding."""
        return self.size.width - 2

    @property
    def _is_in_subagent(self) -> bool:
        return len(self.places) > 1

    async def _subscribed_place(self, client: Client) -> Place:
        place = self.places[-1]
        if place.subscription is None:
            # The pushes only say when to redraw. The trends are left out, as they are large in a long chat and
            # never change unless one of these does too.
            params = SubscribeParams(target=place.target, topics=["status", "breakdown"])
            place.subscription = (await client.request("costline/subscribe", params, Subscribed)).subscription
        return place

    async def _frame(self, client: Client, view: ViewName, key: str | None = None) -> Frame:
        place = await self._subscribed_place(client)
        size = self.panes[view].size
        params = RenderParams(
            subscription=place.subscription,
            view=view,
            width=clamp(size.width, 1, _LARGEST_FRAME),
            height=clamp(size.height, 1, _LARGEST_FRAME),
            cursor=place.cursors.get(view),
            key=key,
        )
        frame = await client.request("costline/render", params, Frame)
        place.cursors[view] = frame.cursor
        return frame

    async def _draw(self, client: Client) -> None:
        if self._shows_overview:
            frame = await self._overview_frame(client)
            self._show("sheet")
            self.panes["sheet"].show(frame.lines)
            self._crashes = 0
            return
        place = await self._subscribed_place(client)
        status = self._statuses.get(place.subscription)
        if status and status.session:
            views = _VIEWS if self._is_wide else (self.view,)
            self._show(*views)
            for view in views:
                if self.panes[view].size:  # If not, it is about to be laid out, which wakes this task again.
                    self.panes[view].show((await self._frame(client, view)).lines)
            self._crashes = 0
        elif status:
            name = place.target.file or place.target.session_id or place.target.cwd
            self._say(f"No chat yet for {name}", "It will show here when it starts. Press c to choose another.")

    def _say(self, *paragraphs: str) -> None:
        """Show a message in place of the views."""
        self._show("sheet")
        lines: list[Line] = [[]]
        for paragraph in paragraphs:
            lines += styled(wrap(clean(paragraph), max(self._inner_width, 1)), "text")
        self.panes["sheet"].show(lines)

    def _show(self, *names: str) -> None:
        self.set_class(self._is_wide, "wide")
        for name, pane in self.panes.items():
            pane.display = name in names or (name == "bar" and bool(self._badge or not self._shows_overview))
        self.panes["bar"].show([self._top_line(self._inner_width)])

    def _top_line(self, width: int) -> Line:
        """The tabs, the chat's status and the app's own keys."""
        if self._shows_overview or not self.places:
            return [Span(self._badge, "warning")]
        left = [Span(f" {view.title()} ", "selected" if view == self.view else "muted") for view in _VIEWS]
        keys = {"tab": "view", "c": "chats"}
        if self._badge:
            left.append(Span("  " + self._badge, "warning"))
        if self._is_in_subagent:
            left.append(Span("  subagent", "special"))
            keys = {"esc": "back"} | keys
        elif self._starts_on_overview:
            keys = {"esc": "chats", "tab": "view"}
        key_help = help_line(keys, max(width - line_width(left) - 2, 0))

        room = width - line_width(left + key_help) - 4
        status = self._statuses.get(self.places[-1].subscription)
        if status and status.session and status.segments and len(status.segments[0].text) <= room:
            parts = [[Span(clean(each.text), "text" if each.level == "ok" else each.level)] for each in status.segments]
            left += [Span("  "), *joined(parts, room)]
        return spread(left, key_help, width)

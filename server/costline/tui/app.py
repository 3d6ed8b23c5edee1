"""`costline watch`. One task talks to the server and takes keys in order, so a key always meets the last cursor."""

import asyncio
import os
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from msgspec import Raw, json
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from costline.model.errors import UserError
from costline.protocol.chat import Status, Target
from costline.protocol.frame import Frame, Line, Span
from costline.protocol.listings import Sessions
from costline.protocol.requests import RenderParams, ScopeParams, Subscribed, SubscribeParams
from costline.render.terminal.cells import joined, line_width, spread, styled, wrap
from costline.render.terminal.keys import CALL_STEPS, CLOSE, ROW_STEPS, help_line
from costline.render.text import clean
from costline.tui.client import Client, ServerStopped
from costline.tui.pane import Pane
from costline.tui.picker import Picker

View = Literal["trends", "cost"]
_VIEWS: tuple[View, ...] = ("trends", "cost")
_SIDE_BY_SIDE_FROM = 150
_RESTARTS = 3  # In a row, with nothing drawn between them. After that it waits for a key.


@dataclass
class Place:
    """A chat, or a subagent that the user stepped into."""

    target: Target
    cursors: dict[View, int | None] = field(default_factory=dict)
    subscription: int | None = None


class Watch(App[None]):
    CSS = """
    Screen { overflow: hidden; padding: 0 1; }
    Pane { width: 1fr; height: 1fr; }
    #bar { height: 1; }
    .wide #trends { width: 58%; margin-right: 3; }
    """
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, target: Target, environment: Mapping[str, str] | None = None, badge: str = "") -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.places = [Place(target)]
        self.view: View = "trends"
        self.picker: Picker | None = None
        self.client: Client | None = None
        self.panes = {name: Pane(name) for name in ("bar", *_VIEWS, "sheet")}
        self._environment, self._badge = environment, badge
        self._folder = target.cwd or os.getcwd()
        self._statuses: dict[object, Status] = {}
        self._keys: deque[str] = deque()
        self._woken = asyncio.Event()
        self._crashes = 0

    def compose(self) -> ComposeResult:
        yield self.panes["bar"]
        yield Horizontal(*(self.panes[name] for name in (*_VIEWS, "sheet")))

    def on_mount(self) -> None:
        self._say("Reading the chat…")
        self._serving = asyncio.create_task(self._keep_serving())
        # Textual reports a worker's failure, but on exit cancels it without waiting for the server to be gone.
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
        self._press((("left", "right") if event.view == "trends" else ("up", "down"))[event.forward])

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
                for place in self.places:
                    place.subscription = None
                self._crashes += 1
                self._say(f"costline: {error}", "Restarting it…" if self._crashes < _RESTARTS else "Press r to retry.")
                self._keys.clear()
                while self._crashes >= _RESTARTS and "r" not in self._keys:
                    self._woken.clear()
                    await self._woken.wait()

    async def _serve(self, client: Client) -> None:
        while True:
            self._woken.clear()
            try:
                while self._keys:
                    await self._handle(client, self._keys.popleft())
                await self._draw(client)
            except ServerStopped:
                raise
            except UserError as error:
                self._say(f"costline: {error}", "Press c to choose a chat, or q to quit.")
            await self._woken.wait()
            if client.reading.done():
                raise client.stopped()

    async def _handle(self, client: Client, key: str) -> None:
        if self.picker:
            await self._pick(client, self.picker, key)
        elif key == "c":
            await self._list(client, everywhere=False)
            if self.picker and not self.picker.chats:
                await self._list(client, everywhere=True)
        elif key in ("tab", "shift+tab"):
            self.view = "cost" if self.view == "trends" else "trends"
        elif key in ("escape", "backspace"):
            if len(self.places) > 1:
                await self._leave(client)
                self.view = "cost"
            elif key in CLOSE:
                self.exit()
        else:
            if self._wide and (key in CALL_STEPS or key in ROW_STEPS or key == "enter"):
                self.view = "trends" if key in CALL_STEPS else "cost"
            if target := (await self._frame(client, self.view, key)).open:
                self.places.append(Place(target))

    async def _list(self, client: Client, everywhere: bool) -> None:
        self._say("Looking for chats…")
        listing = await client.request(
            "costline/sessions", ScopeParams(cwd=None if everywhere else self._folder), Sessions
        )
        self.picker = Picker(listing.sessions, everywhere)

    async def _pick(self, client: Client, picker: Picker, key: str) -> None:
        if key == "a":
            await self._list(client, not picker.everywhere)
        elif key in ("escape", "backspace", "c"):
            self.picker = None
        elif key == "enter" and (session := picker.chosen):
            self.picker = None
            self.places.insert(0, Place(Target(session_id=session.id) if session.gone else Target(file=session.file)))
            while len(self.places) > 1:
                await self._leave(client)
        else:
            picker.move(key, self.size.height - 3)

    async def _leave(self, client: Client) -> None:
        if (subscription := self.places.pop().subscription) is not None:
            await client.request("costline/unsubscribe", Subscribed(subscription), Raw)
            self._statuses.pop(subscription, None)

    @property
    def _wide(self) -> bool:
        return self.size.width >= _SIDE_BY_SIDE_FROM

    async def _subscribed(self, client: Client) -> Place:
        place = self.places[-1]
        if place.subscription is None:
            # Whatever changes a chart changes one of these too, and they stay small in a long chat.
            params = SubscribeParams(place.target, ["status", "breakdown"])
            place.subscription = (await client.request("costline/subscribe", params, Subscribed)).subscription
        return place

    async def _frame(self, client: Client, view: View, key: str | None = None) -> Frame:
        place = await self._subscribed(client)
        width, height = (min(max(cells, 1), 1000) for cells in self.panes[view].size)
        params = RenderParams(view, width, height, place.cursors.get(view), key, subscription=place.subscription)
        frame = await client.request("costline/render", params, Frame)
        place.cursors[view] = frame.cursor
        return frame

    async def _draw(self, client: Client) -> None:
        if self.picker:
            self._show("sheet")
            self.panes["sheet"].show(self.picker.lines(self.size.width - 2, self.size.height - 1))
            return
        place = await self._subscribed(client)
        status = self._statuses.get(place.subscription)
        if status and status.session:
            views = _VIEWS if self._wide else (self.view,)
            self._show(*views)
            for view in views:
                if self.panes[view].size:  # If not, it is about to be laid out, which wakes this task again.
                    self.panes[view].show((await self._frame(client, view)).lines)
            self._crashes = 0
        elif status:
            name = place.target.file or place.target.session_id or place.target.cwd
            self._say(f"No chat yet for {name}", "It will show here when it starts. Press c to choose another.")

    def _say(self, *paragraphs: str) -> None:
        self._show("sheet")
        width = max(self.size.width - 2, 1)
        self.panes["sheet"].show(
            [[], *(line for text in paragraphs for line in styled(wrap(clean(text), width), "text"))]
        )

    def _show(self, *names: str) -> None:
        self.set_class(self._wide, "wide")
        for name, pane in self.panes.items():
            pane.display = name in names or name == "bar"
        self.panes["bar"].show([self._bar(self.size.width - 2)])

    def _bar(self, width: int) -> Line:
        tabs = [Span(f" {view.title()} ", "selected" if view == self.view else "muted") for view in _VIEWS]
        status = self._statuses.get(self.places[-1].subscription)
        about = [Span("  " + self._badge, "warning")] if self._badge else []
        if len(self.places) > 1:
            about.append(Span("  subagent", "special"))
        keys = {**({"esc": "back"} if len(self.places) > 1 else {}), "tab": "view", "c": "chats"}
        hints = help_line(keys, max(width - line_width(tabs + about) - 2, 0))
        room = width - line_width(tabs + about + hints) - 4
        if status and status.session and status.segments and len(status.segments[0].text) <= room:
            parts = ([Span(clean(each.text), "text" if each.level == "ok" else each.level)] for each in status.segments)
            about += [Span("  "), *joined(parts, room)]
        return spread(tabs + about, hints, width)

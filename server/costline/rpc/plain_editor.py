"""Shows the status in an editor that has no plugin, through standard progress and messages."""

from lsprotocol import types
from msgspec import Struct

from costline.model.errors import UserError
from costline.protocol.chat import Status, Target
from costline.protocol.requests import SubscribeParams, TopicName
from costline.rpc.cap_alerts import CapAlerts
from costline.rpc.connection import OWN_ID, Connection
from costline.rpc.state import ServerState

_TOKEN = f"{OWN_ID}status"


class PlainEditor:
    """Keeps one endless progress message at the status text, and warns once each time that a cap is near or reached."""

    def __init__(self, connection: Connection, cap_alerts: CapAlerts) -> None:
        self._cap_alerts = cap_alerts
        self._connection = connection
        self._text: str | None = None
        self._shown: str | None = None
        self._may_show = False

    def send(self, _: TopicName, status: Struct) -> None:
        if isinstance(status, Status):
            self._text = status.text
            self._show_text()
            self._cap_alerts.notice(status)  # Last, as Helix has one line for both.

    async def ask_for_progress(self) -> None:
        """With no time limit: an editor that is still starting can be slow to answer."""
        self._may_show = await self._connection.create_progress(_TOKEN)
        self._show_text()

    def _show_text(self) -> None:
        if not self._may_show or self._text == self._shown:
            return
        progress = self._connection.server.work_done_progress
        if self._shown is None:
            progress.begin(_TOKEN, types.WorkDoneProgressBegin("cost", cancellable=False, message=self._text))
        else:
            progress.report(_TOKEN, types.WorkDoneProgressReport(message=self._text))
        self._shown = self._text


async def show_status(state: ServerState) -> None:
    """Of the workspace folder."""
    editor = PlainEditor(state.connection, state.cap_alerts)
    target = Target(cwd=state.connection.workspace_folder or ".")
    try:
        state.subscriptions.begin(
            await state.subscriptions.subscribe(SubscribeParams(target=target, topics=["status"]), editor.send)
        )
    except UserError as error:
        state.connection.show(f"costline: {error}")
    else:
        await editor.ask_for_progress()

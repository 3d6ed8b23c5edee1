"""Shows the status in an editor that has no plugin, through standard progress and messages."""

from lsprotocol import types
from msgspec import Struct

from costline.model.errors import UserError
from costline.protocol.chat import Level, Status, Target
from costline.protocol.requests import SubscribeParams, TopicName
from costline.rpc.connection import OWN_ID, Connection
from costline.rpc.state import ServerState

_TOKEN = f"{OWN_ID}status"


class PlainEditor:
    """Keeps one endless progress message at the status text, and warns once each time that a cap is near or reached."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._text: str | None = None
        self._shown: str | None = None
        self._may_show = False
        # By scope and chat. A budget that falls back, as a day's does at midnight, can warn again.
        self._levels: dict[tuple[str, str], tuple[float, Level]] = {}

    def send(self, _: TopicName, status: Struct) -> None:
        if isinstance(status, Status):
            self._text = status.text
            self._show_text()
            self._warn(status)  # Last, as Helix has one line for both.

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

    def _warn(self, status: Status) -> None:
        for budget in status.budgets:
            subject = budget.scope, status.session.id if status.session and budget.scope == "chat" else ""
            before, self._levels[subject] = self._levels.get(subject), (budget.cap, budget.level)
            if before == self._levels[subject]:
                continue
            if budget.level == "error":
                self._connection.show(f"costline: cap reached, {budget.text}", types.MessageType.Error)
            elif budget.level == "warning":
                self._connection.show(f"costline: near the cap, {budget.text}")


async def show_status(state: ServerState) -> None:
    """Of the workspace folder."""
    editor = PlainEditor(state.connection)
    target = Target(cwd=state.connection.workspace_folder or ".")
    try:
        state.subscriptions.begin(
            await state.subscriptions.subscribe(SubscribeParams(target=target, topics=["status"]), editor.send)
        )
    except UserError as error:
        state.connection.show(f"costline: {error}")
    else:
        await editor.ask_for_progress()

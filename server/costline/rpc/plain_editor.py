"""Shows the status in an editor that has no plugin, through standard progress and messages."""

from lsprotocol import types
from msgspec import Struct

from costline.model.errors import UserError
from costline.protocol.chat import Level, Status, Target
from costline.protocol.requests import Topic
from costline.rpc.connection import OWN_ID, Connection
from costline.rpc.open_chats import OpenChats

_TOKEN = f"{OWN_ID}status"


class PlainEditor:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._text: str | None = None
        self._shown: str | None = None
        self._may_show = False
        # By scope and chat. A budget that falls back, as a day's does at midnight, can warn again.
        self._levels: dict[tuple[str, str], tuple[float, Level]] = {}

    def send(self, _: Topic, status: Struct) -> None:
        if isinstance(status, Status):
            self._text = status.text
            self._show_text()
            self._warn(status)  # Last, as Helix has one line for both.

    async def ask_for_progress(self) -> None:
        """With no time limit: an editor that is still starting can be slow to answer."""
        greeting, protocol = self._connection.greeting, self._connection.server.protocol
        if greeting and greeting.shows_progress:
            params = types.WorkDoneProgressCreateParams(_TOKEN)
            self._may_show = await protocol.send_request_async(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params, _TOKEN)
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


async def show_status(open_chats: OpenChats, folder: str) -> None:
    editor = PlainEditor(open_chats.connection)
    try:
        open_chats.open(await open_chats.subscribe(Target(cwd=folder), ["status"], editor.send))
    except UserError as error:
        open_chats.connection.show(f"costline: {error}")
    else:
        await editor.ask_for_progress()

"""Shows the status in an editor that has no plugin, through standard progress and messages."""

from lsprotocol import types
from msgspec import Struct

from costline.model.errors import UserError
from costline.rpc.hub import Hub
from costline.rpc.jobs import create_token
from costline.views.requests import Topic
from costline.views.wire import Status, Target


async def show_status(hub: Hub, folder: str) -> None:
    connection, token = hub.connection, await create_token(hub.connection)
    progress = connection.server.work_done_progress
    shown: str | None = None
    warned: set[object] = set()

    def send(_: Topic, status: Struct) -> None:
        nonlocal shown
        if not isinstance(status, Status):
            return
        if token and shown is None:
            progress.begin(token, types.WorkDoneProgressBegin("cost", cancellable=False, message=status.text))
        elif token and shown != status.text:
            progress.report(token, types.WorkDoneProgressReport(message=status.text))
        shown = status.text
        for budget in status.budgets:
            occasion = status.session.id if status.session and budget.scope == "chat" else "", budget.cap, budget.level
            if budget.level != "ok" and occasion not in warned:
                warned.add(occasion)
                if budget.level == "error":
                    connection.show(f"costline: cap reached, {budget.text}", types.MessageType.Error)
                else:
                    connection.show(f"costline: near the cap, {budget.text}")

    try:
        hub.open(await hub.subscribe(Target(cwd=folder), ["status"], send))
    except UserError as error:
        connection.show(f"costline: {error}")

"""Opens the chat that a command's TARGET names."""

import os
import sys

from costline.chats.chat import Chat
from costline.chats.targets import names_a_session_file, resolve_typed, typed_target
from costline.model.errors import UserError
from costline.queries.context import SessionContext
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def open_chat(
    services: Services, text: str | None, detailed: bool = False, may_be_new: bool = False
) -> Job[SessionContext]:
    """A folder with no chat gives a context of no session. With `may_be_new`, so does a file that is yet to be made."""
    seed = yield from resolve_typed(services, text)
    chat = Chat(services, *seed) if seed else None
    if chat and detailed:
        chat.want_detail()
    context = SessionContext(services, chat, cwd=typed_target(services, text).cwd)
    yield from context.update()
    yield from context.save()
    if chat is None:
        if sys.stderr.isatty():
            print("costline: no chat has been prompted in this folder; `costline sessions` lists all", file=sys.stderr)
    elif not (context.node or os.path.exists(chat.seed) or (may_be_new and names_a_session_file(services, chat.seed))):
        raise UserError(f"there is no session file at {clean(chat.seed)}")
    for problem in context.problems:
        if problem not in services.problems:  # Those are told when the command ends.
            print(f"costline: {clean(problem)}", file=sys.stderr)
    return context

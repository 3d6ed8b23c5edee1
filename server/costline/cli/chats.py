"""Opens the chat that a command's TARGET names."""

import os
import sys

from costline.chats.chat import Chat
from costline.chats.finders import ByFolder, ById, Seed, complete_id
from costline.cli.options import target
from costline.ingest.discovery import real
from costline.model.errors import UserError
from costline.queries.context import SessionContext
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def find_seed(services: Services, text: str | None) -> Job[Seed | None]:
    named = target(text)
    if named.file:
        return Seed(real(named.file), None)
    finder = ByFolder(services, named.cwd) if named.cwd else ById(services, named.session_id or "")
    yield from finder.search()
    if finder.seed or (named.cwd and os.path.isdir(named.cwd)):
        return finder.seed
    if whole := (yield from complete_id(services, named.session_id or "")):
        yield from (finder := ById(services, whole)).search()
    if finder.seed is None:
        raise UserError(f"there is no file, folder or chat called {text!r}; `costline sessions` lists the chats")
    return finder.seed


def open_chat(
    services: Services, text: str | None, detailed: bool = False, may_be_new: bool = False
) -> Job[SessionContext]:
    """A folder with no chat gives a focus on nothing."""
    seed = yield from find_seed(services, text)
    context = SessionContext(services, Chat(services, *seed) if seed else None, cwd=target(text).cwd)
    if context.chat:
        context.chat.detailed = detailed
        yield from context.chat.refresh()
        yield from context.chat.save()
        if not (
            context.node or os.path.exists(context.chat.seed) or (may_be_new and context.chat.seed.endswith(".jsonl"))
        ):
            raise UserError(f"there is no session file at {clean(context.chat.seed)}")
    elif sys.stderr.isatty():
        print("costline: no chat has been prompted in this folder; `costline sessions` lists all", file=sys.stderr)
    yield from context.prepare()
    return context

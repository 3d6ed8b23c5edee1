"""Opens the chat that a command's TARGET names."""

import os
import sys

from costline.cli.options import target
from costline.engine.chat import Chat
from costline.engine.core import Engine
from costline.engine.find import ByFolder, ById, Seed, complete_id
from costline.engine.focus import Focus
from costline.engine.survey import real
from costline.engine.work import Work
from costline.model.errors import UserError
from costline.views.format import clean


def find_seed(engine: Engine, text: str | None) -> Work[Seed | None]:
    named = target(text)
    if named.file:
        return Seed(real(named.file), None)
    finder = ByFolder(engine, named.cwd) if named.cwd else ById(engine, named.session_id or "")
    yield from finder.search()
    if finder.seed or (named.cwd and os.path.isdir(named.cwd)):
        return finder.seed
    if whole := (yield from complete_id(engine, named.session_id or "")):
        yield from (finder := ById(engine, whole)).search()
    if finder.seed is None:
        raise UserError(f"there is no file, folder or chat called {text!r}; `costline sessions` lists the chats")
    return finder.seed


def open_chat(engine: Engine, text: str | None, detailed: bool = False, may_be_new: bool = False) -> Work[Focus]:
    """A folder with no chat gives a focus on nothing."""
    seed = yield from find_seed(engine, text)
    focus = Focus(engine, Chat(engine, *seed) if seed else None, cwd=target(text).cwd)
    if focus.chat:
        focus.chat.detailed = detailed
        yield from focus.chat.refresh()
        yield from focus.chat.save()
        if not (focus.node or os.path.exists(focus.chat.seed) or (may_be_new and focus.chat.seed.endswith(".jsonl"))):
            raise UserError(f"there is no session file at {clean(focus.chat.seed)}")
    elif sys.stderr.isatty():
        print("costline: no chat has been prompted in this folder; `costline sessions` lists all", file=sys.stderr)
    yield from focus.prepare()
    return focus

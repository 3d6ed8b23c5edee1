"""`costline statusline`. Claude Code runs it after every message, so it imports as little as it can."""

import os
import sys
import time

from costline.agents.claude.statusline import Input
from costline.agents.decoding import parse
from costline.chats.chat import Chat
from costline.ingest.discovery import real
from costline.limits import agent_reports
from costline.model.errors import UserError
from costline.protocol.chat import Segment
from costline.queries.context import SessionContext
from costline.queries.status import SEPARATOR, status
from costline.render.text import DASH, clean
from costline.runtime.jobs import finish
from costline.runtime.services import Services

_LARGEST_INPUT = 1 << 20
_LEDGER_PATIENCE = 0.1  # Seconds.
_SEARCH_FOR_TODAY = 0.1
_DIM, _RESET = "\x1b[2m", "\x1b[0m"
_COLOURS = {"warning": "\x1b[33m", "error": "\x1b[31m", "direct": "\x1b[1m", "inclusive": "\x1b[1;36m"}


def _line(segments: list[Segment]) -> str:
    if os.environ.get("NO_COLOR"):
        return SEPARATOR.join(segment.text for segment in segments)
    colours = (_COLOURS.get(segment.level) or _COLOURS.get(segment.name) for segment in segments)
    parts = (
        f"{colour}{each.text}{_RESET}" if colour else each.text for colour, each in zip(colours, segments, strict=True)
    )
    return f"{_DIM}{SEPARATOR}{_RESET}".join(parts)


def _show(given: Input) -> None:
    services = Services(strict=False, patience=_LEDGER_PATIENCE)
    chat = Chat(services, real(os.path.expanduser(given.transcript_path)), "claude")
    finish(chat.refresh())
    context = SessionContext(services, chat, cwd=given.cwd)
    last_reply, now = context.last_reply(), int(time.time() * 1000)
    if readings := given.readings(now):
        agent_reports.note_readings(chat, "claude", readings, min(last_reply.time, now) if last_reply else 0)
    metered = not readings if readings or given.has_had_a_response else None
    agent_reports.note_sighting(
        services, chat.names[0], given.windows(last_reply.model if last_reply else None), metered
    )
    if last_reply and given.context_window.context_window_size:
        context.windows[last_reply.model] = given.context_window.context_window_size
    context.told = readings
    context.effort = given.effort.level if given.effort else None
    finish(context.prepare(_SEARCH_FOR_TODAY))
    segments = status(context).segments
    finish(chat.save())
    services.ledger.close()
    problems = [Segment("problem", f"costline: {clean(problem)}", "warning") for problem in services.problems]
    print(_line(segments + problems[:1]))


def run(arguments: list[str]) -> int:
    if arguments or sys.stdin.isatty():
        print("usage: costline statusline < JSON\n\nClaude Code's status line; `costline install claude` sets it up.")
        return 0 if arguments in (["-h"], ["--help"]) else 2
    try:
        given = parse(sys.stdin.buffer.read(_LARGEST_INPUT), Input)
        if given is None or not given.transcript_path:
            raise UserError("expected Claude Code's JSON, with a transcript_path, on standard input")
        _show(given)
    except Exception as error:
        # Whatever is printed lands in the user's prompt, so it is one line and never a traceback.
        print(f"{DASH}{SEPARATOR}costline: {clean(str(error) or type(error).__name__)[:200]}")
    return 0

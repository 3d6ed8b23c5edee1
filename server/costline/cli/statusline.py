"""`costline statusline`. Claude Code runs it after every message, so it imports as little as it can."""

import os
import sys
import time

from costline.agents.claude.statusline import Input
from costline.agents.decoding import parse
from costline.chats.chat import Chat
from costline.limits import agent_reports
from costline.model.errors import UserError
from costline.protocol.chat import Segment
from costline.queries.context import SessionContext
from costline.queries.status import status
from costline.render.colours import status_line
from costline.render.text import DASH, SEPARATOR, clean
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from costline.settings.paths import real_path

_LARGEST_INPUT = 1 << 20
_LEDGER_PATIENCE = 0.1  # Seconds.
_SEARCH_FOR_TODAY = 0.1


def _show(given: Input) -> None:
    services = Services(strict=False, patience=_LEDGER_PATIENCE)
    chat = Chat(services, real_path(os.path.expanduser(given.transcript_path)), "claude")
    chat.include_in_reports()
    context = SessionContext(services, chat, cwd=given.cwd)
    finish(context.update(_SEARCH_FOR_TODAY))
    _take_report(given, chat, context)
    finish(context.update(seconds=0))
    segments = status(context).segments
    finish(context.save())
    services.close()
    problems = [Segment("problem", f"costline: {clean(problem)}", "warning") for problem in context.problems]
    print(status_line(segments + problems[:1], coloured=not os.environ.get("NO_COLOR")))


def _take_report(given: Input, chat: Chat, context: SessionContext) -> None:
    """Keep what Claude Code says of the context window and the plan, for this line and for every other view."""
    reply, now = context.last_reply(), int(time.time() * 1000)
    readings = given.readings(now)
    if readings:
        agent_reports.note_plan_readings(chat, "claude", readings, min(reply.time, now) if reply else 0)
    # Plan windows appear only after a response, so until then their absence says nothing.
    metered = not readings if readings or given.has_had_a_response else None
    windows = given.windows(reply.model if reply else None)
    agent_reports.note_context_windows(chat.services, chat.names[0], windows, metered)
    if reply and given.context_window.context_window_size:
        context.hints.context_windows[reply.model] = given.context_window.context_window_size
    context.hints.plan_readings = readings
    context.hints.effort = given.effort.level if given.effort else None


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

"""`costline statusline [AGENT]`. An agent runs it after every message, so it imports as little as it can."""

import gc
import os
import sys
import time

from costline.agents import AGENT_NAMES, agent_class
from costline.agents.decoding import parse
from costline.agents.statusline import StatusLineInput
from costline.chats.chat import Chat
from costline.cli.client_chat import open_client_chat, save_and_close
from costline.limits import agent_reports
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.protocol.chat import Segment
from costline.queries.context import SessionContext
from costline.queries.status import status
from costline.render.colours import status_line
from costline.render.text import DASH, SEPARATOR, clean
from costline.runtime.jobs import finish

_DEFAULT_AGENT = "claude"
_LARGEST_INPUT = 1 << 20
_SEARCH_FOR_OTHER_CHATS = 0.1  # Seconds.
_USAGE = (
    "usage: costline statusline [AGENT] < JSON\n\n"
    "An agent's status line, by default Claude Code's; `costline install` sets it up."
)


def run(arguments: list[str]) -> int:
    agent = next((name for name in AGENT_NAMES if [name] == (arguments or [_DEFAULT_AGENT])), None)
    if agent == "codex" and not sys.stdin.isatty():
        from costline.agents.codex.footer import serve

        gc.enable()  # Codex starts this once, and then asks every second.
        serve(sys.stdin.buffer, sys.stdout.buffer, segments_of=lambda given: _segments("codex", given))
        return 0
    dialect = agent_class(agent).status_line_input() if agent else None
    if agent is None or dialect is None or sys.stdin.isatty():
        print(_USAGE)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    given = parse(sys.stdin.buffer.read(_LARGEST_INPUT), dialect)
    print(status_line(_segments(agent, given), coloured=not os.environ.get("NO_COLOR")))
    return 0


def _segments(agent: AgentName, given: StatusLineInput | None) -> list[Segment]:
    try:
        if given is None or not (given.transcript_path or given.chat_id()):
            name = agent_class(agent).display_name
            raise UserError(f"expected {name}'s JSON, with a transcript_path or a session id, on standard input")
        return _status(agent, given)
    except Exception as error:
        # Whatever is printed lands in the user's prompt, so it is one line and never a traceback.
        problem = clean(str(error) or type(error).__name__)[:200]
        return [Segment("problem", f"{DASH}{SEPARATOR}costline: {problem}", "ok")]


def _status(agent: AgentName, given: StatusLineInput) -> list[Segment]:
    context = open_client_chat(agent, given)
    finish(context.update(_SEARCH_FOR_OTHER_CHATS))
    if context.chat:
        _take_report(agent, given, context.chat, context)
        finish(context.update(seconds=0))
    segments = status(context).segments
    save_and_close(context)
    problems = [Segment("problem", f"costline: {clean(problem)}", "warning") for problem in context.problems]
    return segments + problems[:1]


def _take_report(agent: AgentName, given: StatusLineInput, chat: Chat, context: SessionContext) -> None:
    """Keep what the agent says of the context window and the plan, for this line and for every other view."""
    reply, now = context.last_reply(), int(time.time() * 1000)
    readings = given.readings(now)
    if readings:
        agent_reports.note_plan_readings(chat, agent, readings, last_reply_time=min(reply.time, now) if reply else 0)
    size, model = given.window_size(), given.model_name(reply.model if reply else None)
    windows = {model: size} if size and model else {}
    agent_reports.note_context_windows(chat.services, chat.names[0], windows, metered=given.is_metered())
    if reply and size:
        context.hints.context_windows[reply.model] = size
    context.hints.plan_readings = readings
    context.hints.effort = given.effort_level()

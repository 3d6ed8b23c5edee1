"""`costline hook AGENT`. An agent waits for it before each request, so it imports as little as it can."""

import os
import sys
import time

import msgspec

from costline.agents import AGENT_NAMES, agent_class
from costline.agents.decoding import parse
from costline.agents.hook import HookInput, Reply
from costline.chats.chat import Chat
from costline.limits import agent_reports
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.queries.context import SessionContext
from costline.render.text import clean
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from costline.settings.paths import real_path

_LEDGER_PATIENCE = 0.1  # Seconds.
_SEARCH_FOR_TODAY = 5.0
_WAIT_FOR_DISK, _DISK_POLL = 0.3, 0.02
_USAGE = "usage: costline hook AGENT < JSON\n\nAn agent's budget hook; `costline install` sets it up."


def _decide(context: SessionContext, given: HookInput) -> Reply:
    finish(context.update(_SEARCH_FOR_TODAY))
    spent = {cap: context.spent(cap.scope) for cap in context.caps}
    levels = {cap.level(spend) for cap, spend in spent.items()} - {"ok"}
    if not (levels or context.problems or any(spend.unpriced for spend in spent.values())):
        return {}  # There is nothing to say, so the words need not be imported.
    from costline.queries.gate import gate

    files = context.chat.sessions.tracked if context.chat and context.chat.sessions else {}
    # Only close to a cap is the newest call worth holding the agent up for.
    if levels == {"warning"}:
        began = time.monotonic()
        while given.is_ahead_of_disk(files) and time.monotonic() - began < _WAIT_FOR_DISK:
            time.sleep(_DISK_POLL)
        if context.chat:
            context.chat.look_again()
        finish(context.update(_SEARCH_FOR_TODAY))
    # Nobody sees what is said inside a subagent, so one-time notices are left for the chat.
    decision = gate(context, given.budget_command(), notices=not given.agent_id)
    if decision.reason:
        return given.refusal("\n".join(filter(None, (decision.notice, decision.reason))))
    return given.notice(decision.notice) if decision.notice else {}


def _reply(agent: AgentName, given: HookInput) -> Reply:
    command = given.command()
    if not (command or given.precedes_request()):
        return {}
    services = Services(strict=False, patience=_LEDGER_PATIENCE)
    chat = (
        Chat(services, real_path(os.path.expanduser(given.transcript_path)), agent) if given.transcript_path else None
    )
    if chat:
        chat.include_in_reports()
    context = SessionContext(services, chat, cwd=given.cwd)
    if chat and (windows := given.windows()):
        agent_reports.note_context_windows(services, chat.names[0], windows, None)
    if command:
        from costline.cli.answers import answer

        reply = given.answer(answer(context, *command))
    else:
        reply = _decide(context, given)
    finish(context.save())
    services.close()
    return reply


def run(arguments: list[str]) -> int:
    agent = next((name for name in AGENT_NAMES if arguments == [name]), None)
    if agent is None or sys.stdin.isatty():
        asked = bool({"-h", "--help"} & set(arguments))
        print(_USAGE, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 1  # To an agent, 2 would mean "refuse the prompt".
    given = HookInput()
    try:
        dialect = agent_class(agent).hook_input() or HookInput
        given = parse(sys.stdin.buffer.read(), dialect) or given
        if not given.hook_event_name:
            raise UserError("expected the agent's JSON, with a hook_event_name, on standard input")
        reply = _reply(agent, given)
    except Exception as error:
        problem = clean(str(error) or type(error).__name__)[:200]
        if given.command():
            reply = given.answer(f"costline: {problem}")
        else:
            reply = given.notice(f"costline failed, so no cap was checked: {problem}")
    if reply:
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
    return 0

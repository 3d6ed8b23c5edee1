"""`costline hook AGENT [EVENT]`. An agent waits for it before each request, so it imports as little as it can.

The logic is here, once. What an event means and how to reply to it is in each agent's dialect; see `agents/hook.py`.
"""

import sys
import time

import msgspec

from costline.agents import AGENT_NAMES, agent_class
from costline.agents.decoding import parse
from costline.agents.hook import HookInput, Reply
from costline.cli.client_chat import open_client_chat, save_and_close
from costline.cli.late_records import waited_for_record
from costline.limits import agent_reports
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.queries.context import SessionContext
from costline.render.text import clean
from costline.runtime.jobs import finish

_SEARCH_FOR_OTHER_CHATS = 5.0  # Seconds.
_USAGE = "usage: costline hook AGENT [EVENT] < JSON\n\nAn agent's hook; `costline install` sets it up."


def run(arguments: list[str]) -> int:
    agent = next((name for name in AGENT_NAMES if arguments[:1] == [name]), None)
    asks_for_help = not {"-h", "--help"}.isdisjoint(arguments)
    if agent is None or asks_for_help or len(arguments) > 2 or sys.stdin.isatty():
        print(_USAGE, file=sys.stdout if asks_for_help else sys.stderr)
        return 0 if asks_for_help else 1  # To an agent, 2 would mean "refuse the prompt".
    dialect = agent_class(agent).hook_input() or HookInput
    given = dialect()
    try:
        given = _read_event(dialect, event_name=arguments[1] if arguments[1:] else "")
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


def _read_event(dialect: type[HookInput], event_name: str) -> HookInput:
    given = parse(sys.stdin.buffer.read(), dialect)
    if given is None or not (event_name or given.hook_event_name):
        raise UserError("expected the agent's JSON, with a hook_event_name, on standard input")
    given.hook_event_name = event_name or given.hook_event_name
    return given


def _reply(agent: AgentName, given: HookInput) -> Reply:
    if command := given.command():
        from costline.cli.answers import answer

        context = _open(agent, given)
        text = answer(context, *command)
        save_and_close(context)
        return given.answer(text)
    match given.duty():
        case "ignore":
            return {}
        case "save":
            _save(agent, given)
            return {}
        case "warn":
            return _warning(_checked(agent, given), given)
        case "refuse":
            context = _checked(agent, given)
            return _refusal(context, given) if "error" in _levels(context) else _warning(context, given)
        case "hold":
            context = _checked(agent, given)
            if "error" in _levels(context):
                from costline.cli.hold import hold

                context = hold(context, given, check_again=lambda: _checked(agent, given))
            return _warning(context, given)


def _open(agent: AgentName, given: HookInput) -> SessionContext:
    context = open_client_chat(agent, given)
    context.hints.enforces_caps = True
    if context.chat and (windows := given.windows()):
        agent_reports.note_context_windows(context.services, context.chat.names[0], windows, metered=None)
    roots = context.services.agent(agent).roots
    given.record_call(roots)
    if context.chat and (unseen := given.unseen_spend(roots)):
        agent_reports.note_unseen(context.services, context.chat.names[0], unseen)
    return context


def _save(agent: AgentName, given: HookInput) -> None:
    context = _open(agent, given)
    if context.chat:
        finish(context.chat.update())
        if waited_for_record(context, given):
            finish(context.chat.update())
    save_and_close(context)


def _checked(agent: AgentName, given: HookInput) -> SessionContext:
    """The chat with its caps and what is spent against them, read and saved."""
    context = _open(agent, given)
    finish(context.update(_SEARCH_FOR_OTHER_CHATS))
    # One call can cost any amount, so no cap is too far away for it.
    if context.caps and "error" not in _levels(context) and waited_for_record(context, given):
        finish(context.update(_SEARCH_FOR_OTHER_CHATS))
    if context.chat_names:
        agent_reports.note_check(context.services, context.chat_names[0])
    save_and_close(context)
    return context


def _levels(context: SessionContext) -> set[str]:
    return {cap.level(context.spent(cap.scope)) for cap in context.caps}


def _warning(context: SessionContext, given: HookInput) -> Reply:
    """Whatever the user has not yet been told. It stops nothing."""
    has_blind_spot = any(context.unseen or context.spent(cap.scope).unpriced for cap in context.caps)
    if not given.shows_notices() or (_levels(context) <= {"ok"} and not (context.problems or has_blind_spot)):
        return {}  # There is nothing to say, so the words need not be imported.
    from costline.queries.gate import gate

    decision = gate(context, given.budget_command())
    reason = decision.reason if decision.reason and _is_first_refusal(context) else None
    text = "\n".join(filter(None, (decision.notice, reason)))
    return given.notice(text) if text else {}


def _refusal(context: SessionContext, given: HookInput) -> Reply:
    from costline.queries.gate import gate

    if given.silent_program():
        from costline.cli.agent_output import tell_scripted_run

        tell_scripted_run(context, given, gate(context, notices=False).reason or "")
    # Whatever the event, a refusal that the user sees counts as the one that told them.
    is_news = given.shows_notices() and _is_first_refusal(context)
    if not is_news and (wordless := given.repeated_refusal()):
        return wordless
    decision = gate(context, given.budget_command(), notices=given.shows_notices())
    return given.refusal("\n".join(filter(None, (decision.notice, decision.reason))))


def _is_first_refusal(context: SessionContext) -> bool:
    """True once for each chat, day and set of caps."""
    chat = context.chat_names[0] if context.chat_names else ""
    return context.services.shared_state.claim(chat, f"refused {context.caps} {time.strftime('%Y-%m-%d')}")

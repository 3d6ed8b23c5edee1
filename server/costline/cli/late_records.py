"""Waits for the newest call's record, since an agent can run its hook before it has written that."""

import time

from costline.agents.hook import HookInput
from costline.limits import agent_reports
from costline.limits.caps import caps
from costline.queries.context import SessionContext
from costline.runtime.jobs import finish

_POLL = 0.02  # Seconds, like those below.
_USUAL_LAG = 0.3  # Claude Code writes ten times a second.
_LATE = "this chat's newest calls, which the agent has not written down"


def waited_for_record(context: SessionContext, given: HookInput) -> bool:
    """True if the context must be updated again."""
    chat = context.chat
    if chat is None or chat.sessions is None:
        return False
    version = chat.version
    if _has_arrived(context, given, within=_USUAL_LAG):
        if given.follows_a_call() and _LATE in context.unseen:
            agent_reports.note_seen(context.services, chat.names[0], _LATE)
    elif given.follows_a_call() and caps(context.services, chat.names, context.cwd):
        _wait_longer(context, given)
    chat.poll()
    return chat.version != version or not chat.is_current


def _wait_longer(context: SessionContext, given: HookInput) -> None:
    """After a long wait in vain there is no other until a record is on time, or every request would be held up."""
    services, name = context.services, context.chat_names[0]
    if _LATE in agent_reports.last_report(services, name).unseen:
        return
    if given.writes_no_records() or not _has_arrived(context, given, within=given.longest_disk_lag):
        from costline.cli.agent_output import tell_scripted_run
        from costline.queries.limits import unseen_spend

        agent_reports.note_unseen(services, name, _LATE)
        context.unseen = [*context.unseen, _LATE]
        tell_scripted_run(context, given, f"costline: {unseen_spend(_LATE)}", topic="late")


def _has_arrived(context: SessionContext, given: HookInput, within: float) -> bool:
    chat, deadline = context.chat, time.monotonic() + within
    assert chat and chat.sessions
    while given.is_ahead_of_disk(chat.sessions.tracked):
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL)
        if given.is_ahead_of_disk(chat.sessions.tracked):
            chat.look_again()  # The record can be the first of a new file.
            finish(chat.update())
    return True

"""Whether an agent may send its next request, and what to tell the user."""

import time

from costline.limits.caps import Cap
from costline.model.caps import ADJECTIVES, Scope
from costline.protocol.chat import Budget
from costline.protocol.requests import Gate
from costline.queries.context import SessionContext
from costline.queries.limits import blind_spot, budgets, cap_text, unseen_spend
from costline.render.text import clean, percent

_SPENDERS: dict[Scope, str] = {
    "chat": "This chat and its subagents",
    "day": "Today's chats",
    "week": "This week's chats",
    "month": "This month's chats",
}
# Formats of `time.strftime` that name the current period, so that each period gets its own warning.
_PERIOD_NAMES: dict[Scope, str] = {"chat": "", "day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


def gate(context: SessionContext, command: str | None = None, notices: bool = True) -> Gate:
    """`command` is the agent's own command for caps, such as "/budget", if it has one."""
    reasons, to_say = [], []
    chat = context.chat_names[0] if context.chat_names else ""

    def is_first_time(*subject: object) -> bool:
        return notices and context.services.shared_state.claim(chat, " ".join(map(str, subject)))

    for cap, budget in zip(context.caps, budgets(context), strict=True):
        period = time.strftime(_PERIOD_NAMES[cap.scope])
        if budget.level == "error":
            reasons.append(f"{_standing(cap, budget)}. {how_to_raise(budget, context, command)}")
        elif budget.level == "warning" and is_first_time("near", cap.picodollars, period):
            to_say.append(f"{_standing(cap, budget)} ({percent(budget.percent)}).")
        if budget.spent.unpriced_calls and is_first_time("unpriced", period):
            to_say.append(blind_spot(budget))
    to_say += [unseen_spend(what) for what in context.unseen if context.caps and is_first_time(what)]
    to_say += [clean(problem) for problem in context.problems if is_first_time(problem)]
    return Gate(allow=not reasons, reason=_signed(reasons), notice=_signed(to_say))


def _standing(cap: Cap, budget: Budget) -> str:
    name = "budget" if cap.scope == "chat" else f"{ADJECTIVES[cap.scope]} budget"
    spent = f"{_SPENDERS[cap.scope]} have spent {budget.spent.text}"
    if not cap.picodollars:
        return f"{spent}, and the amount of the {name} is lost"
    return f"{spent} of the {cap_text(cap.picodollars)} {name}"


def how_to_raise(budget: Budget, context: SessionContext, command: str | None) -> str:
    """With no `command` of the agent's own, it gives the terminal's."""
    spent = budget.spent.usd or 0
    room = max(budget.cap, 0.01) if budget.cap else max(spent, 1)
    enough = f"{max(spent, budget.cap) + room:.2f}"
    if command:
        typed = command if budget.scope == "chat" else f"{command} {budget.scope}"
        return f"Raise it with `{typed} {enough}` or lift it with `{typed} off`."
    typed, target = f"costline budget --{budget.scope}", ""
    if budget.scope == "chat":
        chat = context.chat_names[0]
        # The user will paste this into a shell, and an id comes from a session file.
        is_safe = chat.replace("-", "").replace("_", "").isalnum()
        typed, target = "costline budget", f" {chat}" if is_safe else ""
    return f"In a terminal, raise it with `{typed} {enough}{target}` or lift it with `{typed} off{target}`."


def _signed(sentences: list[str]) -> str | None:
    return f"costline: {' '.join(sentences)}" if sentences else None

"""Whether an agent may send its next request, and what to tell the user about their caps."""

import time

from costline.limits.caps import Cap
from costline.protocol.chat import Budget
from costline.protocol.requests import Budgets, Gate
from costline.queries.context import SessionContext
from costline.queries.limits import budgets, cap_text
from costline.render.text import clean, counted, percent

_TERMINAL = "costline budget"


def _spender(budget: Budget) -> str:
    return "This chat and its subagents have" if budget.scope == "chat" else "Today's chats have"


def _how_to_raise(cap: Cap, budget: Budget, context: SessionContext, command: str | None) -> str:
    enough = f"{max(budget.cap * 2, (budget.spent.usd or 0) + budget.cap, 0.01):.2f}"
    if command:
        scope = "" if cap.scope == "chat" else "day "
        return f"Raise it with `{command} {scope}{enough}` or lift it with `{command} {scope}off`."
    if cap.scope == "day":
        return f"In a terminal, raise it with `{_TERMINAL} --day {enough}` or lift it with `{_TERMINAL} --day off`."
    name = context.chat.names[0] if context.chat else ""
    # The user will paste this into a shell, and an id comes from a session file.
    chat = f" {name}" if name.replace("-", "").replace("_", "").isalnum() else ""
    return f"In a terminal, raise it with `{_TERMINAL} {enough}{chat}` or lift it with `{_TERMINAL} off{chat}`."


def _blind_spot(budget: Budget) -> str:
    unpriced = counted(budget.spent.unpriced_calls, "call")
    return f"The {'chat' if budget.scope == 'chat' else 'daily'} cap cannot see {unpriced} with no known price."


def gate(context: SessionContext, command: str | None = None, notices: bool = True) -> Gate:
    """`command` is the agent's own command for caps, such as "/budget", if it has one."""
    reasons, said = [], []
    chat = context.chat.names[0] if context.chat else ""

    def first_time(*subject: object) -> bool:
        return notices and context.services.shared_state.claim(chat, " ".join(map(str, subject)))

    for cap, budget in zip(context.caps, budgets(context), strict=True):
        period = time.strftime("%Y-%m-%d") if cap.scope == "day" else ""
        of_cap = f"of the {cap_text(cap.picodollars)} {'budget' if cap.scope == 'chat' else 'daily budget'}"
        spent = f"{_spender(budget)} spent {budget.spent.text} {of_cap}"
        if budget.level == "error":
            reasons.append(f"{spent}. {_how_to_raise(cap, budget, context, command)}")
        elif budget.level == "warning" and first_time("near", cap.picodollars, period):
            said.append(f"{spent} ({percent(budget.percent)}).")
        if budget.spent.unpriced_calls and first_time("unpriced", period):
            said.append(_blind_spot(budget))
    said += [clean(problem) for problem in context.problems if first_time(problem)]
    return Gate(not reasons, _signed(reasons), _signed(said))


def _signed(sentences: list[str]) -> str | None:
    return f"costline: {' '.join(sentences)}" if sentences else None


def budgets_view(context: SessionContext) -> Budgets:
    found, lines = budgets(context), []
    for cap, budget in zip(context.caps, found, strict=True):
        state = "reached" if budget.level == "error" else percent(budget.percent)
        lines.append(
            f"{budget.text} ({state}; set by {cap.source})"
            if budget.percent
            else f"{budget.text} (set by {cap.source})"
        )
        if budget.spent.unpriced_calls:
            lines.append(_blind_spot(budget))
    if context.chat and all(budget.scope != "chat" for budget in found):
        lines.insert(0, "This chat has no cap.")
    return Budgets(found, "\n".join(lines) or "There is no daily cap.")

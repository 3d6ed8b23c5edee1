"""The budget command, as every agent, editor and terminal runs it: change a cap, and say how things stand."""

import time

from costline.limits.caps import Cap, set_cap
from costline.limits.enforcement import agents_in_use, enforcement_gaps, why_unenforced, why_unenforced_on_a_closer_look
from costline.model.caps import ADJECTIVES, BudgetCommand, Scope
from costline.protocol.chat import Budget
from costline.protocol.requests import Budgets
from costline.queries.context import SessionContext
from costline.queries.gate import how_to_raise
from costline.queries.limits import blind_spot, budgets, rough_duration, unseen_spend
from costline.render.text import clean, percent
from costline.runtime.jobs import Job

_LONGEST_TITLE = 60


def run_budget_command(context: SessionContext, command: BudgetCommand) -> Job[Budgets]:
    """A context that has a chat must have been updated. Raises UserError."""
    changed: Scope | None = None
    if command.change is not None:
        changed = command.scope or "chat"
        set_cap(context.services, changed, context.chat_names, command.change, context.cwd)
    yield from context.update()
    found = budgets(context)
    asked_about = command.scope or ("chat" if context.chat_names else None)
    lines = [] if asked_about in [cap.scope for cap in context.caps] else [_no_cap(asked_about, context)]
    for cap, budget in sorted(zip(context.caps, found, strict=True), key=lambda pair: pair[0].scope != asked_about):
        lines.append(_standing(cap, budget))
        if budget.spent.unpriced_calls:
            lines.append(blind_spot(budget))
    if not context.hints.enforces_caps and (asked_about == "chat" or (found and found[0].scope == "chat")):
        lines.append(_which_chat(context))
    if command.change is None and any(budget.level == "error" for budget in found) and not context.hints.enforces_caps:
        lines.append(how_to_raise(next(budget for budget in found if budget.level == "error"), context, command=None))
    lines += _what_is_not_stopped(context)
    return Budgets(budgets=found, text="\n".join(filter(None, lines)), changed=changed)


def _no_cap(scope: Scope | None, context: SessionContext) -> str:
    if scope is None:
        return "" if context.caps else "There is no daily, weekly or monthly cap."
    if scope == "chat":
        return "This chat has no cap." if context.chat_names else "There is no chat here yet."
    return f"There is no {ADJECTIVES[scope]} cap."


def _standing(cap: Cap, budget: Budget) -> str:
    if not cap.picodollars:
        return f"{budget.text} (its file is damaged, so it counts as reached until it is set again)"
    if not budget.percent:
        return f"{budget.text} (set by {cap.source})"
    return f"{budget.text} ({'reached' if budget.level == 'error' else percent(budget.percent)}; set by {cap.source})"


def _which_chat(context: SessionContext) -> str:
    """For a chat that was found from a folder or an id, and so may not be the one that was meant."""
    tree = context.tree
    if tree is None:
        return ""
    title = context.title(tree.root) or ""
    if len(title) > _LONGEST_TITLE:
        title = title[: _LONGEST_TITLE - 1] + "…"
    facts = [f'"{title}"' if title else "", f"{tree.agent.display_name} {tree.root.id}"]
    if last_call := max((bucket.last for bucket in tree.buckets(tree.nodes)), default=0):
        facts.append(f"last active {rough_duration(int(time.time() * 1000) - last_call)} ago")
    return clean(f"Chat: {', '.join(filter(None, facts))}")


def _what_is_not_stopped(context: SessionContext) -> list[str]:
    if not context.caps:
        return []
    own = context.chat.sessions.agent if context.chat and context.chat.sessions else None
    has_period_cap = any(cap.scope != "chat" for cap in context.caps)
    others = [agent for agent in agents_in_use(context.services) if agent is not own] if has_period_cap else []
    agents = [own, *others] if own else others
    unenforced = context.unenforced + (why_unenforced(others, context.cwd) if others else [])
    unenforced += why_unenforced_on_a_closer_look(agents, context.cwd)
    gaps = enforcement_gaps(agents) + [unseen_spend(what) for what in context.unseen]
    return [clean(sentence) for sentence in dict.fromkeys(unenforced + gaps)]

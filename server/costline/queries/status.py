"""The status: a chat in one line."""

import time
from collections.abc import Iterator

from costline.model.spend import Spend, total
from costline.protocol.chat import Context, Level, Segment, Status
from costline.queries.context import SessionContext
from costline.queries.limits import budgets, level_of, plan_windows
from costline.queries.summary import summary
from costline.render.text import clean, counted, money, percent, tokens

SEPARATOR = " · "

_HOUR = 3_600_000
_SHORTEST_RATE = 300_000  # A rate over less than five minutes is mostly noise.
_LEVELS: tuple[Level, ...] = ("ok", "warning", "error")


def status(context: SessionContext) -> Status:
    tree, node, last_reply = context.tree, context.node, context.last_reply()
    head = summary(tree, node)
    usage = None
    if last_reply and last_reply.tokens:
        window = context.current_window(last_reply)
        usage = Context(last_reply.tokens, window, round(100 * last_reply.tokens / window, 2) if window else None)
    effort = context.effort or (last_reply.effort if last_reply else None)
    state = (
        clean(last_reply.model) if last_reply else None,
        effort and clean(effort),
        usage,
        budgets(context),
        plan_windows(context),
    )
    result = Status(head.session, head.direct, head.inclusive, head.subagents, *state, [], "ok", "")
    for name in context.settings.status.segments:
        result.segments += (Segment(name, text, level) for text, level in _segment(name, result, context))
    if head.session and head.session.gone:
        result.segments.append(Segment("gone", "gone", "ok"))
    levels = [_context_level(usage)]
    levels += [budget.level for budget in result.budgets] + [window.level for window in result.windows]
    result.level = max(levels, key=_LEVELS.index)
    result.text = SEPARATOR.join(segment.text for segment in result.segments)
    return result


def _context_level(usage: Context | None) -> Level:
    return level_of(usage.percent if usage else None, 80, 95)


def _segment(name: str, state: Status, context: SessionContext) -> Iterator[tuple[str, Level]]:
    if name == "direct":
        yield state.direct.text, "ok"
    elif name == "inclusive":
        if "direct" not in context.settings.status.segments:
            yield state.inclusive.text, "ok"
        elif state.subagents:
            yield f"incl {state.inclusive.text}", "ok"
    elif name == "subagents" and state.subagents:
        yield counted(state.subagents, "subagent"), "ok"
    elif name == "context" and (usage := state.context):
        yield f"ctx {percent(usage.percent) if usage.window else tokens(usage.tokens)}", _context_level(usage)
    elif name == "effort" and state.effort:
        yield state.effort, "ok"
    elif name == "model" and state.model:
        yield state.model, "ok"
    elif name == "budget":
        yield from ((budget.text, budget.level) for budget in state.budgets)
    elif name == "windows":
        yield from ((window.text, window.level) for window in state.windows)
    elif name == "today":
        # A daily cap's segment already gives the figure.
        if "budget" not in context.settings.status.segments or all(each.scope != "day" for each in state.budgets):
            today = context.spent("day")
            yield f"today {money(today.usd, today.label)}", "ok"
    elif name == "burn" and (rate := _burn_rate(context)):
        yield rate, "ok"


def _burn_rate(context: SessionContext) -> str | None:
    """Inclusive cost per hour, from the first call of about the last hour until now."""
    now = time.time() * 1000
    buckets = context.tree.buckets(context.tree.below(context.node)) if context.tree and context.node else []
    recent = [bucket for bucket in buckets if bucket.last > now - _HOUR]
    spend: Spend = total(recent)
    if spend.usd is None:
        return None
    span = max(now - min(bucket.first for bucket in recent), _SHORTEST_RATE)
    return f"{money(spend.usd * _HOUR / span, spend.label)}/h"

"""The status: a chat in one line."""

import time
from collections.abc import Iterator

from costline.engine.focus import Focus
from costline.model.spend import Spend, total
from costline.views.format import clean, counted, money, percent, tokens
from costline.views.limits import budgets, level_of, plan_windows
from costline.views.summary import summary
from costline.views.wire import Context, Level, Segment, Status

SEPARATOR = " · "

_HOUR = 3_600_000
_SHORTEST_RATE = 300_000  # A rate over less than five minutes is mostly noise.
_LEVELS: tuple[Level, ...] = ("ok", "warning", "error")


def status(focus: Focus) -> Status:
    tree, node, fill = focus.tree, focus.node, focus.fill()
    head = summary(tree, node)
    context = None
    if fill and fill.tokens:
        window = focus.current_window(fill)
        context = Context(fill.tokens, window, round(100 * fill.tokens / window, 2) if window else None)
    effort = focus.effort or (fill.effort if fill else None)
    state = clean(fill.model) if fill else None, effort and clean(effort), context, budgets(focus), plan_windows(focus)
    result = Status(head.session, head.direct, head.inclusive, head.subagents, *state, [], "ok", "")
    for name in focus.settings.status.segments:
        result.segments += (Segment(name, text, level) for text, level in _segment(name, result, focus))
    if head.session and head.session.gone:
        result.segments.append(Segment("gone", "gone", "ok"))
    levels = [_context_level(context)]
    levels += [budget.level for budget in result.budgets] + [window.level for window in result.windows]
    result.level = max(levels, key=_LEVELS.index)
    result.text = SEPARATOR.join(segment.text for segment in result.segments)
    return result


def _context_level(context: Context | None) -> Level:
    return level_of(context.percent if context else None, 80, 95)


def _segment(name: str, state: Status, focus: Focus) -> Iterator[tuple[str, Level]]:
    if name == "direct":
        yield state.direct.text, "ok"
    elif name == "inclusive":
        if "direct" not in focus.settings.status.segments:
            yield state.inclusive.text, "ok"
        elif state.subagents:
            yield f"incl {state.inclusive.text}", "ok"
    elif name == "subagents" and state.subagents:
        yield counted(state.subagents, "subagent"), "ok"
    elif name == "context" and (context := state.context):
        yield f"ctx {percent(context.percent) if context.window else tokens(context.tokens)}", _context_level(context)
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
        if "budget" not in focus.settings.status.segments or all(each.scope != "day" for each in state.budgets):
            today = focus.spent("day")
            yield f"today {money(today.usd, today.label)}", "ok"
    elif name == "burn" and (rate := _burn_rate(focus)):
        yield rate, "ok"


def _burn_rate(focus: Focus) -> str | None:
    """Inclusive cost per hour, from the first call of about the last hour until now."""
    now = time.time() * 1000
    buckets = focus.tree.buckets(focus.tree.below(focus.node)) if focus.tree and focus.node else []
    recent = [bucket for bucket in buckets if bucket.last > now - _HOUR]
    spend: Spend = total(recent)
    if spend.usd is None:
        return None
    span = max(now - min(bucket.first for bucket in recent), _SHORTEST_RATE)
    return f"{money(spend.usd * _HOUR / span, spend.label)}/h"

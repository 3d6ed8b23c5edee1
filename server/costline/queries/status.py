"""The status: a chat in one line."""

import time
from collections.abc import Callable, Iterator

from costline.model.spend import total
from costline.protocol.chat import Context, Level, Segment, Status
from costline.queries.context import SessionContext
from costline.queries.limits import budgets, level_of, plan_windows
from costline.queries.summary import summary
from costline.render.text import SEPARATOR, clean, counted, money, percent, tokens
from costline.settings.config import SegmentName

_HOUR = 3_600_000
_SHORTEST_RATE = 300_000  # A rate over less than five minutes is mostly noise.
_LEVELS: tuple[Level, ...] = ("ok", "warning", "error")

Texts = Iterator[tuple[str, Level]]


def status(context: SessionContext) -> Status:
    node, reply = context.node, context.last_reply()
    head = summary(context.tree, node, context.title(node) if node else None)
    effort = context.hints.effort or (reply.effort if reply else None)
    result = Status(
        session=head.session,
        direct=head.direct,
        inclusive=head.inclusive,
        subagents=head.subagents,
        model=clean(reply.model) if reply else None,
        effort=effort and clean(effort),
        context=None,
        budgets=budgets(context),
        windows=plan_windows(context),
        segments=[],
        level="ok",
        text="",
    )
    if reply and reply.tokens:
        window = context.next_context_window(reply)
        result.context = Context(reply.tokens, window, round(100 * reply.tokens / window, 2) if window else None)
    for name in context.settings.status.segments:
        result.segments += [Segment(name, text, level) for text, level in _SEGMENTS[name](result, context)]
    if head.session and head.session.gone:
        result.segments.append(Segment("gone", "gone", "ok"))
    levels = [_context_level(result.context)]
    levels += [budget.level for budget in result.budgets] + [window.level for window in result.windows]
    result.level = max(levels, key=_LEVELS.index)
    result.text = SEPARATOR.join(segment.text for segment in result.segments)
    return result


def _context_level(fullness: Context | None) -> Level:
    return level_of(fullness.percent if fullness else None, warning=80, error=95)


def _plain(text: str | None) -> Texts:
    if text:
        yield text, "ok"


def _inclusive(state: Status, context: SessionContext) -> Texts:
    if "direct" not in context.settings.status.segments:
        yield state.inclusive.text, "ok"
    elif state.subagents:
        yield f"incl {state.inclusive.text}", "ok"


def _context(state: Status, _: SessionContext) -> Texts:
    if fullness := state.context:
        amount = percent(fullness.percent) if fullness.window else tokens(fullness.tokens)
        yield f"ctx {amount}", _context_level(fullness)


def _budgets(state: Status, _: SessionContext) -> Texts:
    for budget in state.budgets:
        yield budget.text, budget.level
    if any(budget.unenforced for budget in state.budgets):
        yield "not enforced", "warning"


def _today(state: Status, context: SessionContext) -> Texts:
    has_daily_cap = any(budget.scope == "day" for budget in state.budgets)
    # A daily cap's segment already gives the figure.
    if not (has_daily_cap and "budget" in context.settings.status.segments):
        today = context.spent("day")
        yield f"today {money(today.usd, today.label)}", "ok"


def _burn_rate(_: Status, context: SessionContext) -> Texts:
    """Inclusive cost per hour, from the first call of about the last hour until now."""
    now = time.time() * 1000
    buckets = context.tree.buckets(context.tree.below(context.node)) if context.tree and context.node else []
    recent = [bucket for bucket in buckets if bucket.last > now - _HOUR]
    spend = total(recent)
    if spend.usd is not None:
        span = max(now - min(bucket.first for bucket in recent), _SHORTEST_RATE)
        yield f"{money(spend.usd * _HOUR / span, spend.label)}/h", "ok"


_SEGMENTS: dict[SegmentName, Callable[[Status, SessionContext], Texts]] = {
    "direct": lambda state, _: _plain(state.direct.text),
    "inclusive": _inclusive,
    "subagents": lambda state, _: _plain(counted(state.subagents, "subagent") if state.subagents else None),
    "context": _context,
    "effort": lambda state, _: _plain(state.effort),
    "model": lambda state, _: _plain(state.model),
    "budget": _budgets,
    "windows": lambda state, _: ((window.text, window.level) for window in state.windows),
    "today": _today,
    "burn": _burn_rate,
}

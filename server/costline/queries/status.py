"""The status: a chat in one line."""

import time
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from costline.protocol.chat import Context, Level, Segment, Status
from costline.queries.activity import hourly_rate, is_working
from costline.queries.context import SessionContext
from costline.queries.limits import budgets, level_of
from costline.queries.plan_windows import plan_windows
from costline.queries.summary import summary
from costline.render.text import SEPARATOR, clean, counted, money, percent, time_ahead, tokens
from costline.settings.config import SegmentName

_LEVELS: tuple[Level, ...] = ("ok", "warning", "error")

# What stays longest when room is short. Segments of one priority are dropped together.
_COST = 100
_CAP: dict[Level, int] = {"ok": 60, "warning": 90, "error": 95}
_WINDOW: dict[Level, int] = {"ok": 30, "warning": 55, "error": 80}
_CONTEXT: dict[Level, int] = {"ok": 50, "warning": 70, "error": 85}
_GONE, _TODAY, _CACHE, _RATE, _DIRECT_COST, _SUBAGENTS, _MODEL, _EFFORT = 65, 45, 40, 35, 25, 20, 15, 10


class Layout(Struct, frozen=True):
    """What a client asks of the status text."""

    segments: tuple[SegmentName, ...] | None = None  # By default, those in the settings.
    width: int | None = None

    @classmethod
    def of(cls, segments: Sequence[SegmentName] | None, width: int | None) -> "Layout":
        return cls(None if segments is None else tuple(dict.fromkeys(segments)), width)

    def prepare(self, context: SessionContext) -> None:
        """Have the context's updates load all that these segments show."""
        if "today" in (self.segments or ()):
            context.hints.shows_today = True


DEFAULT_LAYOUT = Layout()


class _Facts(Struct, frozen=True):
    """What a segment is made from."""

    status: Status
    context: SessionContext
    chosen: Sequence[SegmentName]
    now: int


class _Part(Struct, frozen=True):
    text: str
    priority: int
    level: Level = "ok"


def status(context: SessionContext, layout: Layout = DEFAULT_LAYOUT) -> Status:
    tree, node, reply = context.tree, context.node, context.last_reply()
    now = int(time.time() * 1000)
    head = summary(tree, node, context.title(node) if node else None)
    effort = context.hints.effort or (reply.effort if reply else None)
    result = Status(
        session=head.session,
        direct=head.direct,
        inclusive=head.inclusive,
        subagents=head.subagents,
        model=clean(reply.model) if reply else None,
        effort=effort and clean(effort),
        context=context_fullness(context),
        budgets=budgets(context),
        windows=plan_windows(context),
        segments=[],
        level="ok",
        text="",
    )
    if tree and node and is_working(tree, node, now):
        rate = hourly_rate(tree, node, now)
        result.working, result.usd_per_hour = True, rate.usd_per_hour if rate else None
    levels = [_context_level(result.context)]
    levels += [budget.level for budget in result.budgets] + [window.level for window in result.windows]
    result.level = max(levels, key=_LEVELS.index)

    chosen = context.settings.status.segments if layout.segments is None else layout.segments
    facts = _Facts(result, context, chosen, now)
    for name in chosen:
        result.segments += [Segment(name, part.text, part.level, part.priority) for part in _SEGMENTS[name](facts)]
    if head.session and head.session.gone:
        result.segments.append(Segment("gone", "gone", "ok", _GONE))
    if layout.width is not None:
        result.segments = _fitted(result.segments, layout.width)
    result.text = _text_of(result.segments)
    return result


def context_fullness(context: SessionContext) -> Context | None:
    reply = context.last_reply()
    if not (reply and reply.tokens):
        return None
    window = context.next_context_window(reply)
    return Context(reply.tokens, window, round(100 * reply.tokens / window, 2) if window else None)


def _context_level(fullness: Context | None) -> Level:
    return level_of(fullness.percent if fullness else None, warning=80, error=95)


def _text_of(segments: list[Segment]) -> str:
    return SEPARATOR.join(segment.text for segment in segments)


def _fitted(segments: list[Segment], cells: int) -> list[Segment]:
    """No segment is ever cut, since a part of a figure would read as another figure."""
    from costline.render.terminal.cells import width

    while width(_text_of(segments)) > cells:
        lowest = min(segment.priority for segment in segments)
        segments = [segment for segment in segments if segment.priority > lowest]
    return segments


def _shows_both_costs(facts: _Facts) -> bool:
    return bool(facts.status.subagents) and "direct" in facts.chosen and "inclusive" in facts.chosen


def _direct(facts: _Facts) -> Iterator[_Part]:
    yield _Part(facts.status.direct.text, _DIRECT_COST if _shows_both_costs(facts) else _COST)


def _inclusive(facts: _Facts) -> Iterator[_Part]:
    if "direct" not in facts.chosen:
        yield _Part(facts.status.inclusive.text, _COST)
    elif facts.status.subagents:
        yield _Part(f"incl {facts.status.inclusive.text}", _COST)


def _subagents(facts: _Facts) -> Iterator[_Part]:
    if facts.status.subagents:
        yield _Part(counted(facts.status.subagents, "subagent"), _SUBAGENTS)


def _context(facts: _Facts) -> Iterator[_Part]:
    if fullness := facts.status.context:
        amount = percent(fullness.percent) if fullness.window else tokens(fullness.tokens)
        level = _context_level(fullness)
        yield _Part(f"ctx {amount}", _CONTEXT[level], level)


def _effort(facts: _Facts) -> Iterator[_Part]:
    if facts.status.effort:
        yield _Part(facts.status.effort, _EFFORT)


def _model(facts: _Facts) -> Iterator[_Part]:
    if facts.status.model:
        yield _Part(facts.status.model, _MODEL)


def _budgets(facts: _Facts) -> Iterator[_Part]:
    for budget in facts.status.budgets:
        yield _Part(budget.text, _CAP[budget.level], budget.level)
    unenforced = [budget for budget in facts.status.budgets if budget.unenforced]
    if unenforced:
        # It stays for as long as any such cap is shown.
        yield _Part("not enforced", max(_CAP[budget.level] for budget in unenforced), "warning")


def _windows(facts: _Facts) -> Iterator[_Part]:
    for window in facts.status.windows:
        pace = f" full at {time_ahead(window.full_at, facts.now)}" if window.full_at else ""
        yield _Part(window.text + pace, _WINDOW[window.level], window.level)


def _today(facts: _Facts) -> Iterator[_Part]:
    has_daily_cap = any(budget.scope == "day" for budget in facts.status.budgets)
    # A daily cap's segment already gives the figure.
    if not (has_daily_cap and "budget" in facts.chosen):
        today = facts.context.spent("day")
        yield _Part(f"today {money(today.usd, today.label)}", _TODAY)


def _burn_rate(facts: _Facts) -> Iterator[_Part]:
    tree, node = facts.context.tree, facts.context.node
    if tree and node and (rate := hourly_rate(tree, node, facts.now)):
        yield _Part(f"{money(rate.usd_per_hour, rate.label)}/h", _RATE)


def _cache(facts: _Facts) -> Iterator[_Part]:
    from costline.queries.cache_expiry import cache_expiry

    if expiry := cache_expiry(facts.context):
        state = f"until {time_ahead(expiry.time, facts.now)}" if facts.now < expiry.time else "expired"
        cost = "" if expiry.rewrite.usd is None else f", {money(expiry.rewrite.usd, expiry.rewrite.label)} to rewrite"
        yield _Part(f"cache {state}{cost}", _CACHE)


_SEGMENTS: dict[SegmentName, Callable[[_Facts], Iterator[_Part]]] = {
    "direct": _direct,
    "inclusive": _inclusive,
    "subagents": _subagents,
    "context": _context,
    "effort": _effort,
    "model": _model,
    "budget": _budgets,
    "windows": _windows,
    "today": _today,
    "burn": _burn_rate,
    "cache": _cache,
}

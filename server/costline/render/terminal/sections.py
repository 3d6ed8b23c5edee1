"""What the breakdown says, in order and in words. The pane, the plain report and the page lay it out."""

from msgspec import Struct

from costline.model.spend import Label
from costline.protocol.chat import Breakdown, Level, Subagent, Target, ToolUse, Totals
from costline.protocol.frame import Style
from costline.render.terminal.describe import call_money, miss_cause
from costline.render.text import DASH, clean, counted, money, percent, size, tokens

_LEVELS: dict[Level, Style] = {"ok": "ok", "warning": "warning", "error": "error"}
_BASES: dict[Label, str] = {
    "reported": "as reported",
    "estimate": "at list prices",
    "floor": "at least",
    "estimatedFloor": "at least, at list prices",
    "unpriced": "no known price",
    "absent": "no calls yet",
}


class Figure(Struct):
    name: str
    value: str
    remark: str


class Row(Struct):
    name: str
    details: list[str]  # One for each of the section's `details`.
    fraction: float | None  # The length of its bar.
    share: str
    value: str
    lead: str = ""  # Tree lines or a number, before the name.
    style: Style | None = None  # Of the bar, if not the section's.
    target: Target | None = None


class Section(Struct):
    title: str
    details: list[str]  # Headings of the columns that a narrow view drops, last first.
    share: str
    value: str
    style: Style
    rows: list[Row]
    footer: list[str] = []


def chat_title(breakdown: Breakdown) -> str:
    session = breakdown.session
    return clean(session.title or session.id) if session else "No chat yet"


def overview(breakdown: Breakdown) -> list[str]:
    return [
        f"direct {breakdown.direct.text}",
        f"inclusive {breakdown.inclusive.text}",
        counted(breakdown.subagents, "subagent"),
    ]


def figures(breakdown: Breakdown) -> list[Figure]:
    totals, rate = breakdown.inclusive, breakdown.cache_hit_rate
    cost = Figure("Cost", totals.text, _BASES[totals.label])
    if totals.label == "absent":
        return [cost, *(Figure(name, DASH, "") for name in ("Tokens in", "Tokens out", "Cache read"))]
    return [
        cost,
        Figure("Tokens in", tokens(totals.input), f"+{tokens(totals.cache_write)} to cache"),
        Figure("Tokens out", tokens(totals.output), counted(totals.calls, "call")),
        Figure("Cache read", tokens(totals.cache_read), "" if rate is None else f"{percent(100 * rate)} hit rate"),
    ]


def notes(breakdown: Breakdown) -> list[str]:
    found = [clean(note) for note in breakdown.notes]
    if breakdown.agent_total is not None:
        excess = f", of which {money(breakdown.unattributed)} is unattributed" if breakdown.unattributed else ""
        found.insert(0, f"The agent's own total is {money(breakdown.agent_total)}{excess}.")
    return found


def sections(breakdown: Breakdown, prompts: int) -> list[Section]:
    """Those that have rows, with at most `prompts` of the dearest prompts."""
    every = (
        _subagents(breakdown),
        _models(breakdown),
        _prompts(breakdown, prompts),
        _cache_misses(breakdown),
        _tools(breakdown),
        _limits(breakdown),
    )
    return [section for section in every if section.rows]


def _spend(name: str, details: list[str], part: Totals, whole: Totals, lead: str = "") -> Row:
    fraction = part.usd / whole.usd if part.usd is not None and whole.usd else None
    return Row(name, details, fraction, percent(fraction and 100 * fraction), part.text, lead)


def _branches(tree: list[Subagent]) -> list[str]:
    """The lines before each name. Walking upward tells whether a later sibling follows."""
    leads = []
    continuing: set[int] = set()
    for node in reversed(tree):
        continuing = {depth for depth in continuing if depth <= node.depth}
        trunk = "".join(["│ " if depth in continuing else "  " for depth in range(1, node.depth)])
        leads.append(trunk + ("├ " if node.depth in continuing else "└ "))
        continuing.add(node.depth)
    return leads[::-1]


def _subagents(breakdown: Breakdown) -> Section:
    rows = []
    direct, whole = breakdown.direct, breakdown.inclusive
    if breakdown.tree:
        rows.append(_spend("This chat alone", [direct.text, f"{direct.calls:,}"], direct, whole))
        rows[0].style = "info"
    for node, lead in zip(breakdown.tree, _branches(breakdown.tree), strict=True):
        name = clean(node.name) + " (file gone)" * node.gone
        rows.append(_spend(name, [node.direct.text, f"{node.direct.calls:,}"], node.inclusive, whole, lead))
        rows[-1].target = node.target
    return Section("Subagents", ["direct", "calls"], "share", "incl", "accent", rows)


def _models(breakdown: Breakdown) -> Section:
    rows = [
        _spend(clean(each.model), [f"{each.totals.calls:,}"], each.totals, breakdown.inclusive)
        for each in breakdown.models
    ]
    return Section("Models", ["calls"], "share", "cost", "accent", rows)


def _prompts(breakdown: Breakdown, limit: int) -> Section:
    dearest = breakdown.prompts[:limit]
    digits = max((len(str(prompt.number)) for prompt in dearest), default=0)
    rows = []
    for prompt in dearest:
        text = clean(prompt.text or ("" if prompt.number else "(before the first prompt)")) or DASH
        lead = f"{prompt.number:>{digits}}  "
        rows.append(_spend(text, [f"{prompt.inclusive.calls:,}"], prompt.inclusive, breakdown.inclusive, lead))
    rest = breakdown.prompt_count - len(rows)
    return Section("Dearest prompts", ["calls"], "share", "incl", "accent", rows, [f"and {rest:,} more"] * (rest > 0))


def _cache_misses(breakdown: Breakdown) -> Section:
    misses = breakdown.cache_misses
    most = max((miss.tokens for miss in misses), default=0) or 1
    digits = len(f"{misses[-1].call + 1:,}") if misses else 0
    rows = [
        Row(
            miss_cause(miss.cause, miss.idle_ms),
            [str(miss.prompt)],
            miss.tokens / most,
            tokens(miss.tokens),
            call_money(miss.usd, miss.label),
            f"call {miss.call + 1:>{digits},}  ",
        )
        for miss in misses
    ]
    rest = breakdown.cache_miss_count - len(rows)
    return Section(
        "Cache misses", ["prompt"], "tokens", "cost", "warning", rows, [f"and {rest:,} earlier"] * (rest > 0)
    )


def _outcomes(tool: ToolUse) -> list[str]:
    return [f"{tool.failed:,}", DASH if tool.denied is None else f"{tool.denied:,}", size(tool.output_bytes)]


def _tools(breakdown: Breakdown) -> Section:
    every = breakdown.all_tools
    busiest = max((tool.finished for tool in breakdown.tools), default=0) or 1
    rows = [
        Row(
            clean(tool.name),
            _outcomes(tool),
            tool.finished / busiest,
            percent(100 * tool.finished / every.finished if every.finished else None),
            f"{tool.finished:,}",
        )
        for tool in breakdown.tools
    ]
    details = ["failed", "denied", "output"]
    footer = [f"finished {every.finished:,}", *map(" ".join, zip(details, _outcomes(every), strict=True))]
    return Section("Tools", details, "share", "calls", "info", rows, footer)


def _limit(name: str, used: float | None, cap: str, level: Level) -> Row:
    return Row(name, [], used and used / 100, percent(used), cap, style=_LEVELS[level])


def _limits(breakdown: Breakdown) -> Section:
    rows = [
        _limit(f"{each.scope.capitalize()} budget, {each.spent.text} spent", each.percent, money(each.cap), each.level)
        for each in breakdown.budgets
    ]
    rows += [
        _limit(clean(f"{each.name} window, {each.detail}".removesuffix(", ")), each.percent, "plan", each.level)
        for each in breakdown.windows
    ]
    return Section("Limits", [], "used", "of", "ok", rows)

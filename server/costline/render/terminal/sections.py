"""What the breakdown says, in order and in words. The pane, the plain report and the page lay it out."""

from collections.abc import Sequence

from msgspec import Struct

from costline.model.spend import Label
from costline.protocol.chat import Breakdown, Level, PromptCost, Subagent, Target, ToolUse
from costline.protocol.frame import Style
from costline.protocol.totals import Totals
from costline.render.terminal.describe import call_money, miss_cause
from costline.render.text import DASH, clean, counted, money, percent, size, token_counts, tokens

_COST_REMARKS: dict[Label, str] = {
    "reported": "as reported",
    "estimate": "at list prices",
    "floor": "at least",
    "estimatedFloor": "at least, at list prices",
    "unpriced": "no known price",
    "absent": "no calls yet",
}


class Figure(Struct):
    """One of the large numbers at the top."""

    name: str
    value: str
    remark: str  # A narrow view shows only what comes before the first comma.


class SectionRow(Struct, kw_only=True):
    name: str
    details: list[str] = []  # One for each of the section's `detail_headings`.
    fraction: float | None  # The length of its bar.
    share: str
    value: str
    lead: str = ""  # Tree lines or a number, before the name.
    style: Style | None = None  # Of the bar, if not the section's.
    target: Target | None = None  # The subagent that the row opens.
    call: int | None = None  # The index of the call, or the number of the prompt, that the row is about.
    prompt: int | None = None
    cost: tuple[float | None, Label] | None = None  # What it adds to the one figure for rows that are cut.


class Section(Struct, kw_only=True):
    """A titled list of rows, each with a bar, a share and a value."""

    title: str
    detail_headings: list[str] = []  # The columns that a narrow view drops, last first.
    share_heading: str = "share"
    value_heading: str
    style: Style = "accent"  # Of the bars.
    rows: list[SectionRow]
    footer: list[str] = []


def chat_title(breakdown: Breakdown) -> str:
    session = breakdown.session
    return clean(session.title or session.id) if session else "No chat yet"


def overview(breakdown: Breakdown) -> list[str]:
    """The parts of the headline, of which a narrow view drops the last."""
    totals = breakdown.inclusive
    parts = [f"direct {breakdown.direct.text}", f"inclusive {totals.text}", counted(breakdown.subagents, "subagent")]
    if totals.label in ("floor", "estimatedFloor") and totals.doubtful_calls:
        # A call that used two models can be in doubt twice.
        doubtful = min(totals.doubtful_calls, totals.calls)
        parts.append(f"{doubtful:,} of {counted(totals.calls, 'call')} in doubt")
    return parts


def figures(breakdown: Breakdown) -> list[Figure]:
    totals, hit_rate = breakdown.inclusive, breakdown.cache_hit_rate
    cost = Figure("Cost", totals.text, _COST_REMARKS[totals.label])
    if totals.label == "absent":
        if breakdown.inherited_calls:
            cost.remark = f"no calls of its own, {counted(breakdown.inherited_calls, 'inherited call')}"
        elif breakdown.notes:
            cost.remark = "none recorded"  # A note can tell of calls that left no usage.
        return [cost, *(Figure(name, DASH, "") for name in ("Tokens in", "Tokens out", "Cache read"))]
    uncached, output, read, written = token_counts(totals.input, totals.output, totals.cache_read, totals.cache_write)
    hit_rate_remark = "" if hit_rate is None else f"{percent(100 * hit_rate)} hit rate"
    return [
        cost,
        Figure("Tokens in", uncached, "not recorded" if written == DASH else f"+{written} to cache"),
        Figure("Tokens out", output, counted(totals.calls, "call")),
        Figure("Cache read", read, hit_rate_remark),
    ]


def notes(breakdown: Breakdown) -> list[str]:
    found = [clean(note) for note in breakdown.notes]
    if breakdown.agent_total is not None:
        excess = f", of which {money(breakdown.unattributed)} is unattributed" if breakdown.unattributed else ""
        found.insert(0, f"The agent's own total is {money(breakdown.agent_total)}{excess}.")
    return found


def sections(breakdown: Breakdown, most_prompts: int) -> list[Section]:
    """The sections that have rows."""
    every = (
        _subagents(breakdown),
        _models(breakdown),
        _prompts(breakdown, most_prompts),
        _cache_misses(breakdown),
        _tools(breakdown),
        _limits(breakdown),
    )
    return [section for section in every if section.rows]


def _spend_row(name: str, *, part: Totals, whole: Totals, details: list[str], lead: str = "") -> SectionRow:
    fraction = part.usd / whole.usd if part.usd is not None and whole.usd else None
    share = DASH if fraction is None else percent(100 * fraction)
    cost = part.usd, part.label
    return SectionRow(name=name, details=details, fraction=fraction, share=share, value=part.text, lead=lead, cost=cost)


def _tree_lines(tree: list[Subagent]) -> list[str]:
    """The lines before each name. The tree is walked from its end, which tells whether a later sibling follows."""
    leads = []
    depths_with_later_sibling: set[int] = set()
    for node in reversed(tree):
        depths_with_later_sibling = {depth for depth in depths_with_later_sibling if depth <= node.depth}
        trunk = "".join(["│ " if depth in depths_with_later_sibling else "  " for depth in range(1, node.depth)])
        twig = "├ " if node.depth in depths_with_later_sibling else "└ "
        leads.append(trunk + twig)
        depths_with_later_sibling.add(node.depth)
    leads.reverse()
    return leads


def _subagents(breakdown: Breakdown) -> Section:
    rows = []
    direct, whole = breakdown.direct, breakdown.inclusive
    if breakdown.tree:
        row = _spend_row("This chat alone", part=direct, whole=whole, details=[direct.text, f"{direct.calls:,}"])
        row.style = "info"
        rows.append(row)
    for node, lead in zip(breakdown.tree, _tree_lines(breakdown.tree), strict=True):
        name = f"{clean(node.name)} (file gone)" if node.gone else clean(node.name)
        details = [node.direct.text, f"{node.direct.calls:,}"]
        row = _spend_row(name, part=node.inclusive, whole=whole, details=details, lead=lead)
        row.target, row.cost = node.target, (node.direct.usd, node.direct.label)
        rows.append(row)
    return Section(title="Subagents", detail_headings=["direct", "calls"], value_heading="incl", rows=rows)


def _models(breakdown: Breakdown) -> Section:
    rows = [
        _spend_row(clean(each.model), part=each.totals, whole=breakdown.inclusive, details=[f"{each.totals.calls:,}"])
        for each in breakdown.models
    ]
    return Section(title="Models", detail_headings=["calls"], value_heading="cost", rows=rows)


def _prompts(breakdown: Breakdown, most_prompts: int) -> Section:
    shown = breakdown.prompts[:most_prompts]
    digits = max((len(str(prompt.number)) for prompt in shown), default=0)
    rows = []
    for prompt in shown:
        text = clean(prompt.text or "")
        if not text:
            text = "(before the first prompt)" if prompt.number == 0 else DASH
        details = [f"{prompt.inclusive.calls:,}"]
        lead = f"{prompt.number:>{digits}}  "
        rows.append(_spend_row(text, part=prompt.inclusive, whole=breakdown.inclusive, details=details, lead=lead))
        rows[-1].prompt = prompt.number
    left_out = breakdown.prompt_count - len(rows)
    return Section(
        title="Most expensive prompts",
        detail_headings=["calls"],
        value_heading="incl",
        rows=rows,
        footer=[f"and {left_out:,} more", *cost_of_other_prompts(breakdown.inclusive, shown)] if left_out > 0 else [],
    )


def cost_of_other_prompts(whole: Totals, shown: Sequence[PromptCost]) -> list[str]:
    """Every call belongs to one prompt, so the rest is what the shown prompts leave of the total."""
    rest = round((whole.usd or 0) - sum(prompt.inclusive.usd or 0 for prompt in shown), 9)
    return [money(rest, whole.label)] if rest > 0 else []


def _cache_misses(breakdown: Breakdown) -> Section:
    misses = breakdown.cache_misses
    most_tokens = max((miss.tokens for miss in misses), default=0) or 1
    digits = len(f"{misses[-1].call + 1:,}") if misses else 0
    rows = [
        SectionRow(
            lead=f"call {miss.call + 1:>{digits},}  ",
            name=miss_cause(miss.cause, miss.idle_ms),
            details=[str(miss.prompt)],
            fraction=miss.tokens / most_tokens,
            share=tokens(miss.tokens),
            value=call_money(miss.usd, miss.label),
            call=miss.call,
            cost=(miss.usd, miss.label),
        )
        for miss in misses
    ]
    left_out = breakdown.cache_miss_count - len(rows)
    cost_of_the_rest = money(breakdown.other_misses_usd, breakdown.other_misses_label)
    return Section(
        title="Cache misses",
        detail_headings=["prompt"],
        share_heading="tokens",
        value_heading="cost",
        style="warning",
        rows=rows,
        footer=[f"and {left_out:,} more", cost_of_the_rest] if left_out > 0 else [],
    )


def _outcomes(tool: ToolUse) -> dict[str, str]:
    return {
        "failed": f"{tool.failed:,}",
        "denied": DASH if tool.denied is None else f"{tool.denied:,}",
        "output": size(tool.output_bytes),
    }


def _tools(breakdown: Breakdown) -> Section:
    finished = breakdown.all_tools.finished
    busiest = max((tool.finished for tool in breakdown.tools), default=0) or 1
    rows = [
        SectionRow(
            name=clean(tool.name),
            details=list(_outcomes(tool).values()),
            fraction=tool.finished / busiest,
            share=percent(100 * tool.finished / finished) if finished else DASH,
            value=f"{tool.finished:,}",
        )
        for tool in breakdown.tools
    ]
    overall = _outcomes(breakdown.all_tools)
    return Section(
        title="Tools",
        detail_headings=list(overall),
        value_heading="calls",
        style="info",
        rows=rows,
        footer=[f"finished {finished:,}", *(f"{name} {figure}" for name, figure in overall.items())],
    )


def _limit_row(name: str, *, percent_used: float | None, limit: str, level: Level) -> SectionRow:
    fraction = None if percent_used is None else percent_used / 100
    return SectionRow(name=name, fraction=fraction, share=percent(percent_used), value=limit, style=level)


def _limits(breakdown: Breakdown) -> Section:
    rows = []
    for budget in breakdown.budgets:
        name = f"{budget.scope.capitalize()} budget, {budget.spent.text} spent"
        rows.append(_limit_row(name, percent_used=budget.percent, limit=money(budget.cap), level=budget.level))
    for window in breakdown.windows:
        name = f"{window.name} window, {window.detail}" if window.detail else f"{window.name} window"
        rows.append(_limit_row(clean(name), percent_used=window.percent, limit="plan", level=window.level))
    return Section(title="Limits", share_heading="used", value_heading="of", style="ok", rows=rows)

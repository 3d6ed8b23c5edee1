"""The breakdown: where a session's money went."""

from msgspec.structs import replace

from costline.chats.tree import Figures, Tree
from costline.model.history import ToolCount
from costline.model.spend import PICO, Spend
from costline.model.tree import Node
from costline.protocol.chat import Breakdown, CacheMiss, Causes, ModelCost, Subagent, Target, ToolUse
from costline.queries.causes import CauseTally, causes, running_tally
from costline.queries.context import SessionContext
from costline.queries.limits import budgets
from costline.queries.notes import notes
from costline.queries.plan_windows import plan_windows
from costline.queries.prompts import prompt_costs
from costline.queries.summary import name_of, summary
from costline.queries.totals import totals
from costline.queries.trends import Trend
from costline.render.cut_lists import cut_calls
from costline.render.text import clean

_MOST_MISSES = 20


def breakdown(
    context: SessionContext, trend: Trend, most_prompts: int | None, most_misses: int | None = _MOST_MISSES
) -> Breakdown:
    """A limit of None gives every row."""
    tree, top = context.tree, context.node
    head = summary(tree, top, context.title(top) if top else None)
    spent = head.inclusive
    prompt_tokens = spent.input + spent.cache_read + spent.cache_write
    room = len(trend.misses) if most_misses is None else most_misses
    misses, (other_misses_usd, other_misses_label) = cut_calls(trend.series.calls, trend.misses, room)
    result = Breakdown(
        head.session,
        head.direct,
        head.inclusive,
        head.subagents,
        tree=[],
        models=[],
        prompts=[],
        prompt_count=0,
        tools=[],
        all_tools=_tool_use("all", ToolCount()),
        cache_misses=[_miss(trend, index) for index in misses],
        cache_miss_count=len(trend.misses),
        cache_hit_rate=spent.cache_read / prompt_tokens if prompt_tokens else None,
        agent_total=None,
        unattributed=None,
        budgets=[],
        windows=[],
        notes=[],
        why=_why(tree, top),
        other_misses_usd=other_misses_usd,
        other_misses_label=other_misses_label,
        inherited_calls=trend.series.tally.inherited,
    )
    if tree and top and head.session:
        figures = tree.figures()
        nodes = [node for node in tree.below(top) if node is top or figures[node.id].is_subagent]
        models = _models(tree, nodes)
        chat = head.session.file if top is tree.root else tree.root.path
        result.tree = [_subagent(context, node, top, figures[node.id], chat) for node in nodes[1:]]
        result.models = [ModelCost(clean(model), totals(spend)) for model, spend in models.items()]
        result.prompts, result.prompt_count = prompt_costs(context, tree, top, most_prompts)
        result.tools, result.all_tools = _tools(context, nodes)
        result.notes = notes(context, tree, nodes, models)
        if top is tree.root and (check := tree.compare_with_agent_total()):
            # The agent sums floats, so an excess below a millionth of a dollar is its rounding.
            result.agent_total, result.unattributed = check[0] / PICO, round(check[1] / PICO, 6) or None
    return result


def _why(tree: Tree | None, top: Node | None) -> Causes:
    if not (tree and top):
        return causes(CauseTally(), total=Spend(), by_subagents=Spend())
    figures = tree.figures()[top.id]
    by_subagents = figures.inclusive.minus(figures.direct)
    return causes(running_tally(tree, tree.below(top)), total=figures.inclusive, by_subagents=by_subagents)


def with_limits(spending: Breakdown, context: SessionContext) -> Breakdown:
    """Add what can change while the chat does not."""
    notes = [*spending.notes, *map(clean, context.problems)]
    return replace(spending, budgets=budgets(context), windows=plan_windows(context), notes=notes)


def _subagent(context: SessionContext, node: Node, top: Node, figures: Figures, chat: str) -> Subagent:
    name = name_of(node, context.title(node)) or f"subagent {clean(node.id[-8:])}"
    spent = totals(figures.direct), totals(figures.inclusive)
    target = Target(file=chat, subagent=node.id)
    return Subagent(node.id, node.parent or "", node.depth - top.depth, name, *spent, node.gone, target)


def _models(tree: Tree, nodes: list[Node]) -> dict[str, Spend]:
    models: dict[str, Spend] = {}
    for bucket in tree.buckets(nodes):
        if bucket.model:
            (models.get(bucket.model) or models.setdefault(bucket.model, Spend())).add(bucket)
    return dict(sorted(models.items(), key=lambda item: (-item[1].picodollars, item[0])))


def _tool_use(name: str, count: ToolCount) -> ToolUse:
    denied = None if count.doubtful else count.denied
    return ToolUse(clean(name), count.finished, count.failed, denied, count.size if count.sized else None)


def _tools(context: SessionContext, nodes: list[Node]) -> tuple[list[ToolUse], ToolUse]:
    counts: dict[str, ToolCount] = {}
    for history in filter(None, (context.history(part) for node in nodes for part in node.streams)):
        for name, count in history.tools.items():
            counts.setdefault(name, ToolCount()).add(count)
    overall = ToolCount()
    for count in counts.values():
        overall.add(count)
    busiest = sorted(counts.items(), key=lambda item: (-item[1].finished, item[0]))
    return [_tool_use(*item) for item in busiest], _tool_use("all", overall)


def _miss(trend: Trend, index: int) -> CacheMiss:
    point = trend.series.calls[index]
    paid = point.input + point.cache_write
    cause = point.cache_miss or "unknown"
    return CacheMiss(index, point.prompt, cause, trend.idle_before(index), paid, point.usd, point.label)

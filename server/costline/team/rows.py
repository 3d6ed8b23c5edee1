"""Turns a chat into the rows that are sent."""

from costline.chats.tree import Tree
from costline.model.cache_misses import Cache, misses_in
from costline.model.facts import MAIN
from costline.model.forks import COPIED
from costline.model.tree import Node, SessionStream
from costline.queries.call_costs import KindCosts, cost_of_miss, split
from costline.queries.export import call_id_prefix
from costline.runtime.jobs import Job
from costline.team.call_row import CallRow
from costline.team.names import chat_name, digest, without_path

# A damaged file can hold any number, and one that overflows a column would stop every later sync. This is $1,000,000.
_LARGEST_FIGURE = 10**18
_NOT_SPLIT = KindCosts()


def rows_of_chat(tree: Tree, project: str | None) -> Job[list[CallRow]]:
    """They add up to `tree.buckets`, and are floors where those are."""
    chat = CallRow(id="", time=0, agent=tree.agent.name, chat=chat_name(tree.root.id), project=project)
    rows: list[CallRow] = []
    lacks_first_calls = False
    yield from tree.load_histories(tree.nodes)
    for node in tree.nodes:
        own = []
        for stream in node.streams:
            own += _rows_of_stream(stream, tree, node, chat)
        rows += own
        if tree.floor_reasons(node):
            # A session that spent nothing known marks the call before it, or else the chat's first.
            lacks_first_calls = lacks_first_calls or not rows
            for row in own or rows[-1:]:
                row.gaps = 1
        yield None
    tree.drop_histories()
    if lacks_first_calls:
        if not rows:
            chat.id, chat.time = digest(f"{chat.agent}:{tree.root.id}:"), tree.root.started
            rows.append(chat)
        rows[0].gaps = 1
    return rows


def _rows_of_stream(stream: SessionStream, tree: Tree, node: Node, chat: CallRow) -> list[CallRow]:
    history, table = tree.history(stream), tree.sessions.services.table
    if history is None:
        return []
    # What a fork copied keeps its ids. Any other stream beside a session's own may say only what calls added up to.
    is_own = stream.name == MAIN or stream == node.main
    is_summary = stream.name != COPIED and (node.is_stand_in or not is_own)
    prefix, by_subagent = call_id_prefix(tree, node), node is not tree.root
    rows: dict[str, CallRow] = {}
    for step in history.steps:
        call, cost = step.call, step.cost
        if call.inherited:
            continue
        costs = split(call, table) or _NOT_SPLIT
        spend = step.spend
        row = rows[call.key] = CallRow(
            id=digest(prefix + call.key),
            time=call.time,
            agent=chat.agent,
            chat=chat.chat,
            project=chat.project,
            branch=without_path(call.branch) if call.branch else None,
            model=without_path(call.model),
            by_subagent=by_subagent,
            is_summary=is_summary,
            calls=spend.calls,
            input=spend.input,
            output=spend.output,
            cache_read=spend.cache_read,
            cache_write=spend.cache_write,
            picodollars=spend.picodollars,
            reported=spend.reported,
            estimated=spend.estimated,
            unpriced=spend.unpriced,
            unfinished=spend.unfinished,
            underpriced=spend.underpriced,
            input_cost=costs.input,
            output_cost=costs.output,
            cache_read_cost=costs.cache_read,
            cache_write_cost=costs.cache_write,
            fees=costs.fees,
            cache_write_1h=call.cache_write_1h,
            searches=call.searches,
        )
        if call.tokens + call.cache_write_1h + call.count + call.searches + (cost or 0) > _LARGEST_FIGURE:
            _cut_to_fit(row)
    caches: dict[int, Cache] = {}
    for step, miss in misses_in(history, range(len(history.steps)), caches):
        if not step.call.inherited:
            row = rows[step.call.key]
            row.miss_cause, row.miss_tokens = miss.cause, miss.lost_tokens
            row.miss_cost = cost_of_miss(step.call, miss.lost_tokens, caches[step.after.step].last_reply, table)
            if row.miss_tokens + (row.miss_cost or 0) > _LARGEST_FIGURE:
                _cut_to_fit(row)
    return list(rows.values())


def _cut_to_fit(row: CallRow) -> None:
    """What is left is a floor."""
    row.gaps = 1
    for name in row.__struct_fields__:
        value = getattr(row, name)
        if isinstance(value, int) and value > _LARGEST_FIGURE:
            setattr(row, name, _LARGEST_FIGURE)

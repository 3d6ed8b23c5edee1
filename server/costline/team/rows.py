"""Turns a chat into the rows that are sent."""

from msgspec.structs import astuple

from costline.agents.parts import Parts
from costline.chats.tree import Tree
from costline.model.cache_misses import Cache, misses_in
from costline.model.tree import Node, SessionStream
from costline.queries.call_costs import KindCosts, cost_of_miss, split
from costline.queries.export import call_id_prefix, distinct_key
from costline.runtime.jobs import Job
from costline.team.call_row import CallRow
from costline.team.names import chat_name, digest, without_path

# A damaged file can hold any number, and one that overflows a column would stop every later sync. This is $1,000,000.
_LARGEST_FIGURE = 10**18
_NOT_SPLIT = KindCosts()


def rows_of_chat(tree: Tree, project: str | None) -> Job[list[CallRow]]:
    """They add up to `tree.buckets`, and are floors where those are."""
    chat = CallRow(id="", time=0, agent=tree.agent.name, chat=chat_name(tree.root.id), project=project)
    parts = tree.agent.parts_of(tree.nodes)
    rows: list[CallRow] = []
    # Sessions with spend that is in no record, each with the place of the call before it.
    missing: list[tuple[Node, int]] = []
    yield from tree.load_histories(tree.nodes)
    for node in tree.nodes:
        own = []
        for stream in node.streams:
            own += _rows_of_stream(stream, tree, node, chat, parts)
        rows += own
        if reasons := tree.floor_reasons(node):
            for row in own:
                row.gaps = 1
            # An older copy of the session can have all its calls, and not know of a request that left no usage.
            if not own or any(reason.kind == "unrecorded" and reason.what != "compaction" for reason in reasons):
                missing.append((node, max(len(rows) - 1, 0)))
        yield None
    tree.drop_histories()
    chat.time = tree.root.started
    return rows + [_gap(tree, node, rows[before] if rows else chat, parts) for node, before in missing]


def _gap(tree: Tree, node: Node, beside: CallRow, parts: Parts) -> CallRow:
    """It is a row of its own, since another machine may hold the call beside it and not know of the gap."""
    membership = parts.of_missing_calls(node)
    return CallRow(
        id=digest(f"{beside.agent}:{node.id}:"),
        time=beside.time,
        agent=beside.agent,
        chat=beside.chat,
        project=beside.project,
        branch=beside.branch,
        model=beside.model,
        by_subagent=node is not tree.root,
        part=membership.part,
        is_summary=membership.is_summary,
        parent_chat=membership.parent_chat and chat_name(membership.parent_chat),
        subagent=_subagent_name(node, parts),
        gaps=1,
    )


def _subagent_name(node: Node, parts: Parts) -> str | None:
    name = parts.name_of_subagent(node)
    return name and chat_name(name)


def _rows_of_stream(stream: SessionStream, tree: Tree, node: Node, chat: CallRow, parts: Parts) -> list[CallRow]:
    history, table = tree.history(stream), tree.sessions.services.table
    if history is None:
        return []
    prefix, by_subagent = call_id_prefix(tree, node.id), node is not tree.root
    subagent = _subagent_name(node, parts)
    rows: dict[str, CallRow] = {}
    for step in history.steps:
        call, cost = step.call, step.cost
        if call.inherited:
            continue
        membership = parts.of_call(node, stream, history, call)
        owner = membership.possible_owner
        # With keywords, making the row takes several times as long.
        row = rows[call.key] = CallRow(
            digest(prefix + distinct_key(tree.agent, call)),
            call.time,
            chat.agent,
            chat.chat,
            chat.project,
            without_path(call.branch) if call.branch else None,
            without_path(call.model),
            by_subagent,
            membership.part,
            membership.is_summary,
            membership.parent_chat and chat_name(membership.parent_chat),
            subagent,
            owner and digest(call_id_prefix(tree, owner) + call.key),
            call.cache_write_1h,
            call.searches,
            *astuple(step.spend),
            *astuple(split(call, table) or _NOT_SPLIT),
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

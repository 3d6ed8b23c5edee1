"""Decides which Pi sessions are subagents, of whom, and what stands in for those with no file."""

import os
from collections import Counter
from functools import partial

from costline.agents.pi.family import (
    FROM_SUMMARY,
    ROUNDING,
    Child,
    Family,
    fullest,
    reported_at,
    token_count,
    token_counts,
)
from costline.agents.pi.names import (
    POOLED_USAGE,
    SUBAGENT_USAGE,
    WORKFLOW,
    id_in_name,
    is_tintinweb_run,
    portable_name,
    run_of,
)
from costline.model.facts import SessionFile
from costline.model.forks import Source, stand_ins_for_sources
from costline.model.spend import Spend, total
from costline.model.tree import Lump, Node, SessionStream, best_first, forest

_LACKS_HEADER = "has lost the start of its file, and any calls that were there"
_BEHIND_SUMMARY = (
    "has less in its file than was reported of it; the rest comes from a summary, which can leave out calls"
)
_RAN_CHILDREN_WITHOUT_FILES = "ran subagents that left no file; what was reported of their spend is in its own figures"


def link(files: dict[str, SessionFile]) -> list[Node]:
    family = Family(files)
    nodes = {session: _node_of(session, copies, family) for session, copies in family.sessions.items()}
    runs_by_node = _place_children(family, nodes)
    _add_usage_entries(family, nodes, runs_by_node)
    _reconcile_with_tintinweb(family, nodes, runs_by_node)
    linked = list(nodes.values())
    without_file = _children_without_file(family, runs_by_node)
    return linked + stand_ins_for_sources(linked, partial(_source_of, family, without_file))


def _node_of(session: str, copies: list[SessionFile], family: Family) -> Node:
    streams = [SessionStream(file) for file in best_first(copies)]
    file = streams[0].file
    return Node(
        id=session,
        parent=next(filter(None, map(family.parent_of, copies)), None),
        streams=streams,
        main=streams[0],
        path=file.path,
        started=file.facts.started,
        name=file.facts.role,
        titled=file,
        floor_reason=_LACKS_HEADER if all(copy.facts.lacks_header for copy in copies) else None,
    )


def _children_without_file(family: Family, runs_by_node: dict[str, list[Child]]) -> dict[str, str]:
    """Their ids, under each name by which a fork can point to them: the run's, and the missing file's."""
    ids = {}
    for node_id, runs in runs_by_node.items():
        if node_id not in family.sessions:
            for run in runs:
                ids[run.link.key] = node_id
                if run.link.file:
                    ids[portable_name(run.link.file)] = node_id
    return ids


def _source_of(family: Family, without_file: dict[str, str], fork: SessionFile) -> Source | None:
    if not fork.facts.parent:
        return None
    name = portable_name(fork.facts.parent)
    subagent = without_file.get(name) or without_file.get(run_of(fork.facts.parent) or "")
    session = family.session_at(fork.facts.parent) or subagent or id_in_name(name) or name.removesuffix(".jsonl")
    # The header's path is stale once a home has moved. A subagent lies in its source's folder, a fork beside it.
    above, own_folder, _ = fork.path.rpartition(os.sep + os.path.normpath(name.removesuffix(".jsonl")) + os.sep)
    return Source(id=session, path=os.path.join(above if own_folder else os.path.dirname(fork.path), name))


def _place_children(family: Family, nodes: dict[str, Node]) -> dict[str, list[Child]]:
    """Adds a node for each child with no file. Returns each child's runs, of which a resumed one has several."""
    runs_by_node: dict[str, list[Child]] = {}
    without_file: dict[tuple[str, str], str] = {}  # Node ids, by lineage and the name of the missing file.
    for (lineage, key), child in family.children.items():
        node_id = family.session_of(child)
        if node_id is None and (child.link.started or child.fallback()):
            node_id = without_file.setdefault((lineage, portable_name(child.link.file or key)), f"{child.owner}/{key}")
        if node_id is not None:
            runs_by_node.setdefault(node_id, []).append(child)

    placed: dict[tuple[str, str | None], str] = {}  # Node ids, by lineage and the link's key.
    parents = {node.parent for node in nodes.values()} | {child.owner for child in family.children.values()}
    for node_id, runs in runs_by_node.items():
        first = runs[0]
        lineage = family.lineage(first.owner)
        owner = placed.get((lineage, first.link.via), first.owner)
        if node_id in nodes:
            node = nodes[node_id]
            if node.parent is None and owner != node_id:
                node.parent = owner
            _complete_from_summaries(node, runs, is_parent=node_id in parents)
        else:
            node = nodes[node_id] = Node(node_id, parent=owner, streams=[], main=None, path="", started=first.started)
            _use_fallback(node, runs)
        node.name = node.name or first.link.name
        for run in runs:
            placed[lineage, run.link.key] = node_id
    return runs_by_node


def _complete_from_summaries(node: Node, runs: list[Child], is_parent: bool) -> None:
    """A child's file can be an older copy, or still lack its last lines, or have gone before they were read."""
    link, reported, held = runs[0].link, _reported(runs), fullest(node.streams)
    is_tintinweb = is_tintinweb_run(link.run)  # Its figures are compared with the whole subtree, later.
    if is_parent and (is_tintinweb or link.via):
        return  # These can include its own children.
    # Dollars alone prove nothing, since the table can price a sum otherwise than its calls.
    has_fewer_tokens = reported.output > held.output or token_count(reported) > token_count(held)
    if node.gone and _exceeds(reported, held):
        _use_fallback(node, runs)
    elif has_fewer_tokens and not is_tintinweb:
        _count_beyond_file(node, _best_summaries(runs))


def _count_beyond_file(node: Node, summaries: list[SessionStream]) -> None:
    _count_excess(node, summaries, overlaps=list(node.streams))
    node.floor_reason, node.is_behind = node.floor_reason or _BEHIND_SUMMARY, True


def _best_summaries(runs: list[Child]) -> list[SessionStream]:
    return [max(run.fallback(), key=_cost) for run in runs if run.fallback()]


def _reported(runs: list[Child]) -> Spend:
    return total(fullest(run.fallback()) for run in runs)


def _exceeds(spend: Spend, other: Spend) -> bool:
    """Some summaries have only tokens, and some only dollars."""
    return token_count(spend) > token_count(other) or spend.picodollars > other.picodollars + ROUNDING


def _use_fallback(node: Node, runs: list[Child]) -> None:
    node.floor_reason, node.is_stand_in = runs[0].floor_reason(), True
    node.path = node.path or runs[0].link.file or ""
    _replace_streams(node, [stream for run in runs for stream in run.fallback()])


def _replace_streams(node: Node, streams: list[SessionStream]) -> None:
    node.streams = streams
    node.main = streams[0] if streams else None
    if node.main:
        node.path = node.path or node.main.file.path
        if buckets := node.main.file.sums[node.main.name].buckets:
            node.started = buckets[0].first


def _add_usage_entries(family: Family, nodes: dict[str, Node], runs_by_node: dict[str, list[Child]]) -> None:
    """An extension's `usage` entry names no file. It counts unless a child's own file has the same totals.

    One that came after a usage file was begun counts only as far as it exceeds those files.
    """
    for session, copies in family.sessions.items():
        names = {name for file in copies for name in file.sums if name.startswith(SUBAGENT_USAGE)}
        if not names or nodes[session].is_stand_in:
            continue
        children = _by_parent(nodes)
        with_file = [node for node in children.get(session, ()) if node.id in family.sessions]
        unclaimed = [node for node in with_file if node.id in family.unclaimed]
        others = [node for node in with_file if node.streams and node.id not in family.unclaimed]
        unmatched = {node: token_counts(fullest(node.streams[:1])) for node in others}
        entries = []
        for name in sorted(names):
            streams = [SessionStream(file, name) for file in copies if name in file.sums]
            reported = token_counts(fullest(streams[:1]))
            if same := next((child for child in unmatched if unmatched[child] == reported), None):
                del unmatched[same]
            else:
                entries.append(streams)
        unnamed = [child for child in unmatched if child.id not in runs_by_node]
        overlapping = []
        for streams in entries:
            if any(node.started <= reported_at(streams[0]) for node in unclaimed):
                overlapping.append(streams[0])
            elif behind := next((child for child in unnamed if _may_be_start_of(streams[0], child)), None):
                unnamed.remove(behind)
                _count_beyond_file(behind, streams[:1])
            else:
                nodes[session].streams += streams
        if overlapping:
            _count_excess(nodes[session], overlapping, overlaps=_streams_from(unclaimed, children))


def _by_parent(nodes: dict[str, Node]) -> dict[str | None, list[Node]]:
    children: dict[str | None, list[Node]] = {}
    for node in nodes.values():
        children.setdefault(node.parent, []).append(node)
    return children


def _may_be_start_of(entry: SessionStream, child: Node) -> bool:
    """Whether the child's file can be an older copy of the one that a `usage` entry is the total of."""
    pairs = zip(token_counts(fullest(child.streams[:1])), token_counts(fullest([entry])), strict=True)
    return child.started <= reported_at(entry) and all(held <= reported for held, reported in pairs)


def _reconcile_with_tintinweb(family: Family, nodes: dict[str, Node], runs_by_node: dict[str, list[Child]]) -> None:
    """That extension's figures cover children at every depth, and nested ones seldom have a file.

    So they are the only sign of some spend, and mostly repeat the rest.
    """
    pools = {}
    for session, copies in family.sessions.items():
        if pool := [SessionStream(file, POOLED_USAGE) for file in copies if POOLED_USAGE in file.sums]:
            pools[session] = pool
    reports = {node_id: _reported(runs) for node_id, runs in runs_by_node.items() if is_tintinweb_run(runs[0].link.run)}
    workflows: Counter[str] = Counter()  # Their tokens, by the session that ran them.
    for child in family.children.values():
        if child.link.run.startswith(WORKFLOW):
            workflows[child.owner] += child.link.tokens
    if not (pools or reports or workflows):
        return
    children = _by_parent(nodes)
    spent = _inclusive_spend(nodes)
    for node_id, reported in reports.items():
        node, runs = nodes[node_id], runs_by_node[node_id]
        if node.is_stand_in:
            _note_missing_tokens(node, runs, reported)
        elif reported.picodollars > spent[node_id].picodollars + ROUNDING:
            _count_excess(node, _best_summaries(runs), overlaps=_streams_from([node], children))
            spent[node_id].picodollars = reported.picodollars
            node.floor_reason = node.floor_reason or _RAN_CHILDREN_WITHOUT_FILES
    # A subagent is younger than its parent, whose pool can include what is left of the subagent's.
    for session in sorted({*pools, *workflows}, key=lambda session: (nodes[session].started, session), reverse=True):
        node = nodes[session]
        own_children = [child for child in children.get(session, ()) if _is_from_tintinweb(child, reports)]
        pool = pools.get(session, [])
        if _exceeds(fullest(pool), total(spent[child.id] for child in own_children)):
            _count_pool(node, own_children, max(pool, key=_cost), overlaps=_streams_from(own_children, children))
        of_workflows = total(spent[child.id] for child in own_children if child.id not in reports)
        missing = workflows[session] - (token_count(of_workflows) - of_workflows.cache_read)
        if missing > 0 and not node.floor_reason:
            node.floor_reason = f"ran a workflow whose subagents left no file, and used {missing:,} tokens or more"


def _cost(stream: SessionStream) -> tuple[int, int]:
    spend = fullest([stream])
    return spend.picodollars, token_count(spend)


def _streams_from(tops: list[Node], children: dict[str | None, list[Node]]) -> list[SessionStream]:
    """Of these sessions and of all below them."""
    found, waiting = dict.fromkeys(tops), list(tops)
    while waiting:
        below = [child for child in children.get(waiting.pop().id, ()) if child not in found]
        found.update(dict.fromkeys(below))
        waiting += below
    return [stream for node in found for stream in node.streams]


def _is_from_tintinweb(child: Node, reports: dict[str, Spend]) -> bool:
    """One that a workflow started is known only by the name in its own file."""
    marks = child.titled.facts.marks if child.titled else ()
    return child.id in reports or any(map(is_tintinweb_run, marks))


def _inclusive_spend(nodes: dict[str, Node]) -> dict[str, Spend]:
    spent = {node.id: total([fullest(node.streams)]) for node in nodes.values()}
    shapes = [Node(node.id, parent=node.parent, streams=[], main=None, path="") for node in nodes.values()]
    for tree in forest(shapes):  # It changes the nodes that it is given.
        for node in reversed(tree):
            if node.parent:
                spent[node.parent].add(spent[node.id])
    return spent


def _note_missing_tokens(node: Node, runs: list[Child], reported: Spend) -> None:
    if node.streams and not token_count(reported):
        tokens = sum(run.link.tokens for run in runs)
        which = f"about {tokens:,} tokens, but not of what kinds" if tokens else "no tokens"
        node.floor_reason = f"{FROM_SUMMARY} and gives {which}"


def _count_excess(node: Node, reported: list[SessionStream], overlaps: list[SessionStream]) -> None:
    from costline.agents.pi.remainders import reports_without, summaries_without

    node.streams = node.streams + reported
    is_pool = any(stream.name == POOLED_USAGE for stream in reported)
    node.lumps += (Lump(reported, overlaps, reports_without if is_pool else summaries_without),)


def _count_pool(parent: Node, children: list[Node], pool: SessionStream, overlaps: list[SessionStream]) -> None:
    """The pool does not say whose spend it holds, unless there is only one child and that has no file."""
    if len(children) == 1 and children[0].is_stand_in:
        _count_excess(children[0], [pool], overlaps)
        _replace_streams(children[0], children[0].streams)
        children[0].floor_reason = FROM_SUMMARY
    else:
        _count_excess(parent, [pool], overlaps)
        if not any(child.floor_reason == _RAN_CHILDREN_WITHOUT_FILES for child in children):
            parent.floor_reason = parent.floor_reason or _RAN_CHILDREN_WITHOUT_FILES

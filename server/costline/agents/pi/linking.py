"""Decides which Pi sessions are subagents, of whom, and what stands in for those with no file."""

import os
from functools import partial

from costline.agents.pi.family import FROM_SUMMARY, Child, Family, fullest, token_count
from costline.agents.pi.names import POOLED_USAGE, SUBAGENT_USAGE, id_in_name, is_tintinweb_run, portable_name
from costline.model.facts import SessionFile
from costline.model.forks import Source, stand_ins_for_sources
from costline.model.spend import PICO, Spend, total
from costline.model.tree import Node, SessionStream, best_first, forest

_LACKS_HEADER = "has lost the start of its file, and any calls that were there"
_IN_PARENTS_FIGURES = "has no session file; what is known of its spend is in its parent's own figures"
_ROUNDING = PICO // 10**6  # Extensions add up binary floats.


def link(files: dict[str, SessionFile]) -> list[Node]:
    family = Family(files)
    nodes = {session: _node_of(session, copies, family) for session, copies in family.sessions.items()}
    runs_by_node = _place_children(family, nodes)
    _add_usage_entries(family, nodes)
    _reconcile_with_tintinweb(family, nodes, runs_by_node)
    linked = list(nodes.values())
    return linked + stand_ins_for_sources(linked, partial(_source_of, family))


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


def _source_of(family: Family, fork: SessionFile) -> Source | None:
    if not fork.facts.parent:
        return None
    name = portable_name(fork.facts.parent)
    session = family.session_at(fork.facts.parent) or id_in_name(name) or name.removesuffix(".jsonl")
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
    for node_id, runs in runs_by_node.items():
        first = runs[0]
        lineage = family.lineage(first.owner)
        owner = placed.get((lineage, first.link.via), first.owner)
        if node_id in nodes:
            node = nodes[node_id]
            if node.parent is None and owner != node_id:
                node.parent = owner
            # The ledger may have seen only the start of a file that has gone since.
            if node.gone and _exceeds(_reported(runs), fullest(node.streams)):
                _use_fallback(node, runs)
        else:
            node = nodes[node_id] = Node(node_id, parent=owner, streams=[], main=None, path="", started=first.started)
            _use_fallback(node, runs)
        node.name = node.name or first.link.name
        for run in runs:
            placed[lineage, run.link.key] = node_id
    return runs_by_node


def _reported(runs: list[Child]) -> Spend:
    return total(fullest(run.fallback()) for run in runs)


def _exceeds(spend: Spend, other: Spend) -> bool:
    """Some summaries have only tokens, and some only dollars."""
    return token_count(spend) > token_count(other) or spend.picodollars > other.picodollars + _ROUNDING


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


def _token_counts(stream: SessionStream) -> tuple[int, int, int, int]:
    spend = fullest([stream])
    return spend.input, spend.output, spend.cache_read, spend.cache_write


def _add_usage_entries(family: Family, nodes: dict[str, Node]) -> None:
    """An extension's `usage` entry names no file. It counts unless a child's own file has the same totals."""
    for session, copies in family.sessions.items():
        names = {name for file in copies for name in file.sums if name.startswith(SUBAGENT_USAGE)}
        if not names or nodes[session].is_stand_in:
            continue
        children = [node for node in nodes.values() if node.parent == session and node.id in family.sessions]
        counted = [_token_counts(child.streams[0]) for child in children if child.streams]
        for name in sorted(names):
            streams = [SessionStream(file, name) for file in copies if name in file.sums]
            if _token_counts(streams[0]) in counted:
                counted.remove(_token_counts(streams[0]))
            else:
                nodes[session].streams += streams


def _reconcile_with_tintinweb(family: Family, nodes: dict[str, Node], runs_by_node: dict[str, list[Child]]) -> None:
    """That extension's figures cover children at every depth, and nested ones seldom have a file.

    So they are the only sign of some spend, and mostly repeat the rest.
    """
    pools = {}
    for session, copies in family.sessions.items():
        if pool := [SessionStream(file, POOLED_USAGE) for file in copies if POOLED_USAGE in file.sums]:
            pools[session] = pool
    reports = {node_id: _reported(runs) for node_id, runs in runs_by_node.items() if is_tintinweb_run(runs[0].link.run)}
    if not pools and not reports:
        return
    children: dict[str | None, list[Node]] = {}
    for node in nodes.values():
        children.setdefault(node.parent, []).append(node)
    spent = _inclusive_spend(nodes)
    for node_id, reported in reports.items():
        _note_excess(nodes[node_id], reported, counted=spent[node_id])
    for session, pool in pools.items():
        own_children = [child for child in children.get(session, ()) if _is_from_tintinweb(child, reports)]
        counted = total(spent[child.id] for child in own_children)
        if any(child.id in family.sessions for child in own_children):
            if not any(child.floor_reason and not child.is_stand_in for child in own_children):
                _note_excess(nodes[session], fullest(pool), counted)
        elif _exceeds(fullest(pool), counted) and counted.picodollars <= fullest(pool).picodollars + _ROUNDING:
            _count_pool(nodes[session], own_children, pool)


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


def _note_excess(node: Node, reported: Spend, counted: Spend) -> None:
    excess = reported.picodollars - counted.picodollars
    if excess > _ROUNDING and not node.floor_reason:
        amount = f"about ${excess / PICO:,.2f}" if excess >= PICO // 100 else "under a cent"
        node.floor_reason = f"ran subagents that left no file; {amount} of their spend is not counted"


def _count_pool(parent: Node, children: list[Node], pool: list[SessionStream]) -> None:
    """None of the children has a file, so the pool repeats no call, and is fuller than their summaries."""
    if len(children) == 1:
        _replace_streams(children[0], pool)
        children[0].floor_reason = FROM_SUMMARY
        return
    parent.streams += pool
    for child in children:
        _replace_streams(child, [])
        child.floor_reason = _IN_PARENTS_FIGURES

"""Gathers Codex's rollout files into threads."""

import os
from collections.abc import Iterator

from costline.agents.codex import legacy
from costline.agents.codex.names import UNKNOWN_PARENT, ids_in
from costline.model.facts import SessionFile
from costline.model.forks import Source, stand_ins_for_sources
from costline.model.tree import Node, SessionStream, best_first, note_missing_children


def link(files: dict[str, SessionFile]) -> list[Node]:
    rollouts = _copies_by_rollout(files)
    threads_by_turn = legacy.threads_by_turn([file for copies in rollouts.values() for file in copies])
    nodes: dict[str, Node] = {}
    # A thread that was reverted has several rollouts, and the newest holds its current branch.
    for copies in sorted(rollouts.values(), key=lambda copies: (copies[0].facts.started, copies[0].path)):
        file, facts = copies[0], copies[0].facts
        thread = facts.id or ""
        if thread not in nodes:
            nodes[thread] = _empty_node(thread, file, threads_by_turn)
        node = nodes[thread]
        node.streams += map(SessionStream, copies)
        node.main, node.path = SessionStream(file), file.path
        node.bases = _Bases(file, rollouts) if facts.base else ()
        if facts.base and facts.base[0] == thread and thread not in rollouts:
            node.floor_reason = "was reverted, and the file with its earlier calls is missing"
    for node in nodes.values():
        if any(stream.file.facts.links for stream in node.streams):
            note_missing_children(node, nodes)
    legacy.assign_unmarked_copies(nodes)
    threads = list(nodes.values())
    return threads + stand_ins_for_sources(threads, _source_of)


def _copies_by_rollout(files: dict[str, SessionFile]) -> dict[str, list[SessionFile]]:
    rollouts: dict[str, list[SessionFile]] = {}
    for path, file in files.items():
        # Where both forms exist, the plain one is the truth.
        plain = files.get(path.removesuffix(".zst"), file)
        if file.facts.id is None or (plain is not file and not plain.gone):
            continue
        thread, rollout = ids_in(path)
        rollouts.setdefault(rollout if thread == file.facts.id else file.facts.id, []).append(file)
    return {rollout: best_first(copies) for rollout, copies in rollouts.items()}


def _empty_node(thread: str, file: SessionFile, threads_by_turn: dict[str, str]) -> Node:
    facts = file.facts
    parent = facts.parent
    if parent == UNKNOWN_PARENT:
        parent = next((threads_by_turn[turn] for turn in facts.marks if turn in threads_by_turn), None)
    return Node(
        id=thread, parent=parent, streams=[], main=None, path="", started=facts.started, name=facts.role, titled=file
    )


class _Bases:
    """The rollouts whose history one continues, oldest first, and where it leaves each.

    They are found only when asked for. A report has no use for them, and each fork in a chain has all the earlier ones.
    """

    def __init__(self, file: SessionFile, rollouts: dict[str, list[SessionFile]]) -> None:
        self._file, self._rollouts = file, rollouts

    def __iter__(self) -> Iterator[tuple[SessionStream, int]]:
        file = self._file
        bases: dict[str, tuple[SessionStream, int]] = {}
        while file.facts.base:
            rollout, end = file.facts.base
            if rollout not in self._rollouts or rollout in bases:
                break
            file = self._rollouts[rollout][0]
            bases[rollout] = SessionStream(file), end
        return reversed(bases.values())


def _source_of(fork: SessionFile) -> Source | None:
    thread = fork.facts.forked_from
    path = os.path.join(os.path.dirname(fork.path), f"rollout-{thread}.jsonl")
    return Source(thread, path, copies_keep_times=False) if thread else None

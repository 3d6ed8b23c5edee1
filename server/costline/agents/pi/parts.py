"""A part of a Pi chat is one run of a subagent."""

import os
from collections.abc import Iterator

from costline.agents.parts import ANY_PART, Membership, Parts, part_named
from costline.agents.pi.family import Family
from costline.agents.pi.legacy import is_counted
from costline.agents.pi.names import id_in_name, kind_of, run_of
from costline.model.facts import MAIN
from costline.model.forks import COPIED
from costline.model.history import History
from costline.model.rows import Call
from costline.model.tree import Node, SessionStream


class SubagentRuns(Parts):
    def __init__(self, nodes: list[Node]) -> None:
        self._parent_chat: str | None = None
        if missing_parent := _missing_parent(nodes[0]):
            self._parent_chat, part = missing_parent
            self._of_subagents = {node.id: part for node in nodes}
        else:
            self._of_subagents = dict(_parts_of_subagents(nodes))

    def of_call(self, node: Node, stream: SessionStream, history: History, call: Call) -> Membership:
        is_own_file = stream.name == MAIN and kind_of(stream.file.path) == "session"
        if stream.name == COPIED or is_own_file:
            # A fork's source may have copied the call in its turn, and Pi gives new ids to a file of version 1.
            owner = node.id if stream.name == COPIED or is_counted(call.key) else None
            return Membership(self._of_subagents.get(node.id), parent_chat=self._parent_chat, possible_owner=owner)
        return Membership(self._of_subagents.get(node.id, ANY_PART), is_summary=True, parent_chat=self._parent_chat)

    def of_missing_calls(self, node: Node) -> Membership:
        part = self._of_subagents.get(node.id)
        return Membership(part, is_summary=part is not None, parent_chat=self._parent_chat)

    def name_of_subagent(self, node: Node) -> str | None:
        return _name_of_file(node.path) if node.id in self._of_subagents else None


def _name_of_file(path: str) -> str | None:
    return id_in_name(path) or run_of(path)


def _missing_parent(root: Node) -> tuple[str, int] | None:
    """For a subagent that is taken for a chat: the highest session that it is known to be of, and its part of that."""
    names = root.path.split(os.sep)
    for depth, folder in enumerate(names[:-1]):
        # A chat's own folder holds `<run>/run-<n>/` and `forks/<run>/`. Nested subagents lie further down, and are
        # only some of their run.
        if chat := id_in_name(f"{folder}.jsonl"):
            run = run_of(root.path) if len(names) == depth + 4 else None
            return chat, part_named(run if ":" in run else f"{run}:0") if run else ANY_PART
    facts = root.titled.facts if root.titled else None
    if facts and facts.parent and (facts.role or run_of(root.path)) and (parent := _name_of_file(facts.parent)):
        return parent, part_named(facts.marks[0]) if len(facts.marks) == 1 else ANY_PART
    for depth in range(3, len(names) + 1):
        # In a folder of the user's choice, only the outermost run is named in the chat.
        if names[depth - 1] in ("session", "session.jsonl") and (run := run_of(os.sep.join(names[:depth]))):
            return run, ANY_PART
    return None


def _parts_of_subagents(nodes: list[Node]) -> Iterator[tuple[str, int]]:
    """A summary can include nested subagents, so a part is a run that the chat itself started, with all below it."""
    if len(nodes) == 1:
        return
    files = [stream.file for node in nodes for stream in node.streams]
    files += [node.titled for node in nodes if node.titled]
    family = Family({file.path: file for file in files})
    runs: dict[str, list[str]] = {}  # By session id.
    for (_, run), child in family.children.items():
        if child.owner == nodes[0].id and not child.link.via:
            runs.setdefault(family.session_of(child) or f"{child.owner}/{run}", []).append(run)
    part = ANY_PART
    for node in nodes[1:]:
        if node.depth == 1:
            names = runs.get(node.id, [])
            # Machines can know different runs of a subagent that was resumed.
            is_resumed = len(names) > 1 or (node.is_stand_in and _count_of_runs(node) > 1)
            part = part_named(names[0]) if names and not is_resumed else ANY_PART
        yield node.id, part


def _count_of_runs(stand_in: Node) -> int:
    return len({stream.name or stream.file.facts.id for stream in stand_in.streams})

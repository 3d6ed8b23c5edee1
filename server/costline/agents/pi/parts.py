"""A part of a Pi chat is one run of a subagent."""

from collections.abc import Iterator

from costline.agents.parts import ANY_PART, Membership, Parts, part_named
from costline.agents.pi.family import Family
from costline.model.facts import MAIN
from costline.model.forks import COPIED
from costline.model.tree import Node, SessionStream


class SubagentRuns(Parts):
    def __init__(self, nodes: list[Node]) -> None:
        self._of_subagents = dict(_parts_of_subagents(nodes))

    def of_call(self, node: Node, stream: SessionStream, key: str) -> Membership:
        if stream.name == COPIED or (stream.name == MAIN and not node.is_stand_in):
            return Membership(self._of_subagents.get(node.id))
        return Membership(self._of_subagents.get(node.id, ANY_PART), is_summary=True)

    def of_missing_calls(self, node: Node) -> Membership:
        part = self._of_subagents.get(node.id)
        return Membership(part, is_summary=part is not None)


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

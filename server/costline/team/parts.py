"""Says which calls and which summaries can be the same spend, since they share no id.

One machine can have a subagent's file while another has only the parent's summary of it. Both then give those rows the
same part, and the database counts one account of each part.
"""

from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from costline.agents.copilot.keys import Key
from costline.agents.opencode.agent import OpenCodeAgent
from costline.agents.opencode.names import COUNTERS
from costline.agents.pi.family import Family
from costline.chats.tree import Tree
from costline.model.facts import MAIN
from costline.model.forks import COPIED
from costline.model.tree import Node, SessionStream

ANY_PART = 0  # It is not known which, so the chat's parts are taken as one.


class Place(NamedTuple):
    part: int | None = None  # None for a call that no summary can stand for.
    is_summary: bool = False


class Parts:
    """Of one chat."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._of_subagents = dict(_parts_of_pi_subagents(tree)) if tree.agent.name == "pi" else {}
        self.go_by_key = tree.agent.name == "copilot"  # If so, `of_key` says more than `of_stream`.

    def of_stream(self, node: Node, stream: SessionStream) -> Place:
        if isinstance(self._tree.agent, OpenCodeAgent):
            # Counters hold the turns that were undone, which another machine may have seen.
            return Place(ANY_PART, is_summary=stream.name == COUNTERS)
        if self._tree.agent.name != "pi":
            return Place()
        if stream.name == COPIED or (stream.name == MAIN and not node.is_stand_in):
            return Place(self._of_subagents.get(node.id))
        return Place(self._of_subagents.get(node.id, ANY_PART), is_summary=True)

    def of_key(self, text: str) -> Place:
        """Each of Copilot's processes is known from its usage table, or else from its events or its total."""
        key = Key(*text.rsplit(":", len(Key._fields) - 1))
        part = ANY_PART if key.process == "0" else _part_named(f"{key.session}:{key.process}")
        return Place(part, is_summary=key.origin != "row")

    def of_missing_calls(self, node: Node) -> Place:
        """For a session whose spend is in no record here."""
        part = self._of_subagents.get(node.id)
        return Place(part, is_summary=part is not None)


def _parts_of_pi_subagents(tree: Tree) -> Iterator[tuple[str, int]]:
    """A summary can include nested subagents, so a part is a run that the chat itself started, with all below it."""
    if len(tree.nodes) == 1:
        return
    files = [stream.file for node in tree.nodes for stream in node.streams]
    files += [node.titled for node in tree.nodes if node.titled]
    family = Family({file.path: file for file in files})
    runs: dict[str, list[str]] = {}  # By session id.
    for (_, run), child in family.children.items():
        if child.owner == tree.root.id and not child.link.via:
            runs.setdefault(family.session_of(child) or f"{child.owner}/{run}", []).append(run)
    part = ANY_PART
    for node in tree.nodes[1:]:
        if node.depth == 1:
            names = runs.get(node.id, [])
            # Machines can know different runs of a subagent that was resumed.
            is_resumed = len(names) > 1 or (node.is_stand_in and _count_of_runs(node) > 1)
            part = _part_named(names[0]) if names and not is_resumed else ANY_PART
        yield node.id, part


def _count_of_runs(stand_in: Node) -> int:
    return len({stream.name or stream.file.facts.id for stream in stand_in.streams})


def _part_named(name: str) -> int:
    return 1 + crc32(name.encode(errors="backslashreplace"))

"""Sessions, and the trees that they form."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice

from msgspec import Struct

from costline.model.facts import MAIN, SessionFile
from costline.model.rows import Call


class SessionStream(Struct, frozen=True):
    """One session's rows within one file."""

    file: SessionFile
    name: str = MAIN


class BetterClaims:
    """The first few of a list of streams that is in order of claim.

    All the forks of one chat share the list. With a copy each, the work would grow with the square of their number.
    """

    def __init__(self, ranking: list[SessionStream], count: int) -> None:
        self.ranking, self.count = ranking, count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[SessionStream]:
        return islice(self.ranking, self.count)

    def __add__(self, more: tuple[SessionStream, ...]) -> tuple[SessionStream, ...]:
        return (*self, *more)


Owners = tuple[SessionStream, ...] | BetterClaims


class Lump(Struct, frozen=True):
    """Some of a session's streams that give spend as sums. Only what other streams do not account for is counted."""

    streams: list[SessionStream]
    overlaps: list[SessionStream]  # Streams of this session, or of those below it, whose spend the sums can include.
    remainder: Callable[[list[Call], list[Call]], list[Call]]  # What is left of the sums without the others' calls.
    itemised_in: SessionStream | None = None  # A stream whose calls the sums are known to leave out.


class Node(Struct, eq=False):
    """A session, as an agent's linker describes it."""

    id: str
    parent: str | None
    streams: list[SessionStream]  # Its spend. When two hold the same call, the earlier is charged for it.
    main: SessionStream | None  # The stream that holds its current branch.
    path: str
    started: int = 0
    name: str | None = None
    titled: SessionFile | None = None  # The file whose `facts.title` names it.
    bases: Iterable[tuple[SessionStream, int]] = ()  # Earlier history on its branch, oldest first, and where each ends.
    owners: Owners = ()  # Other sessions' streams, whose calls it does not pay for again.
    floor_reason: str | None = None  # Why its figures are a lower bound.
    is_stand_in: bool = False  # Its streams are what other files say of it.
    is_behind: bool = False  # Other files show more than its own, so it must be linked again when that grows.
    optional: bool = False  # It is a subagent only once it has spent something.
    depth: int = 0
    remark: str | None = None  # Something to say of it that is no reason for a floor.
    copied_from: str | None = None  # The id of the session whose calls it begins with.
    lumps: tuple[Lump, ...] = ()

    @property
    def gone(self) -> bool:
        return bool(self.streams) and all(part.file.gone for part in self.streams)


def note_missing_children(node: Node, known: Container[str]) -> None:
    """Make a floor of a session whose subagents' files were gone before they could be read."""
    started = {link.run for part in node.streams if not part.name for link in (part.file.facts.links or {}).values()}
    if missing := sum(run not in known for run in started):
        node.floor_reason = f"started {missing} subagent{'' if missing == 1 else 's'} whose spend is in no record"


def sessions_in_streams(chat_id: str, copies: list[SessionFile]) -> dict[str, Node]:
    """By stream, a chat whose file also holds its subagents. A link with a stream's name gives its name and parent."""
    best = copies[0]
    root = Node(chat_id, None, [SessionStream(file) for file in copies], SessionStream(best), best.path)
    root.started, root.titled, root.floor_reason = best.facts.started, best, best.facts.shortfall
    nodes = {MAIN: root}
    for file in copies:
        for name, sums in file.sums.items():
            if name == MAIN:
                continue
            stream = SessionStream(file, name)
            if name not in nodes:
                started = sums.buckets[0].first if sums.buckets else sums.prompted
                nodes[name] = Node(f"{chat_id}/{name}", chat_id, [], stream, file.path, started, optional=True)
            nodes[name].streams.append(stream)
    for link in (link for file in reversed(copies) for link in (file.facts.links or {}).values()):
        if link.run in nodes:
            nodes[link.run].name = link.name
            nodes[link.run].parent = nodes.get(link.via or MAIN, root).id
    return nodes


def best_first(copies: list[SessionFile]) -> list[SessionFile]:
    """Copies of one file, starting with the one to follow."""
    if len(copies) == 1:
        return copies
    return sorted(copies, key=lambda file: (file.gone, -file.calls(), file.path))


def forest(nodes: Iterable[Node]) -> list[list[Node]]:
    """Each tree as a depth-first list. A session with no known parent is a root, as is the oldest in a cycle."""
    by_id = {node.id: node for node in sorted(nodes, key=lambda node: (node.started, node.id))}
    children: dict[str, list[Node]] = {}
    roots = []
    for node in by_id.values():
        if node.parent is not None and node.parent in by_id:
            children.setdefault(node.parent, []).append(node)
        else:
            roots.append(node)
    trees = [_walk(root, children) for root in roots]
    while children:
        root = _oldest_in_cycle(by_id[next(iter(children))], by_id)
        children[root.parent or ""].remove(root)
        trees.append(_walk(root, children))
    return trees


def _oldest_in_cycle(node: Node, by_id: dict[str, Node]) -> Node:
    trail: dict[str, Node] = {}
    while node.id not in trail:
        trail[node.id] = node
        node = by_id[node.parent or ""]
    cycle = list(trail.values())[list(trail).index(node.id) :]
    return min(cycle, key=lambda member: (member.started, member.id))


def _walk(root: Node, children: dict[str, list[Node]]) -> list[Node]:
    root.parent = None
    tree, stack = [], [root]
    while stack:
        tree.append(node := stack.pop())
        for child in reversed(children.pop(node.id, ())):
            child.depth = node.depth + 1
            stack.append(child)
    return tree

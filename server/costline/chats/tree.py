"""The figures of one session tree: each call once, and every known reason why they may be too low."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from msgspec import Struct, field

from costline.ingest.row_store import Outdated
from costline.ingest.session_set import SessionSet
from costline.ingest.tracked_session import TrackedSession
from costline.model.facts import MAIN, Facts, SessionFile
from costline.model.spend import PICO, Spend, total
from costline.model.sums import Bucket, Sums
from costline.model.tree import Node, SessionStream
from costline.runtime.jobs import Job
from costline.sources.lines import NOT_A_FILE

_CENT = PICO // 100


class FloorReason(NamedTuple):
    kind: Literal["linked", "skipped", "unreadable", "compactions", "unattributed"]
    node: Node
    amount: int = 0
    file: SessionFile | None = None


class Figures(Struct, gc=False):
    node: Node
    direct: Spend = field(default_factory=Spend)
    inclusive: Spend = field(default_factory=Spend)
    subagents: int = 0
    active: int = 0  # The last call or prompt, here or below.

    @property
    def counts(self) -> bool:
        """Whether the session is a subagent of those above it."""
        return bool(not self.node.optional or self.subagents or self.direct.gaps or self.direct.label != "absent")


class Tree:
    def __init__(self, files: SessionSet, nodes: list[Node]) -> None:
        self.files, self.nodes, self.root = files, nodes, nodes[0]
        self.strays: list[SessionFile] = []  # Files in its folders that are too damaged to be placed.
        self._owned: list[tuple[set[str], set[str]]] = []  # Each pool's paths and keys.
        self._figures: dict[str, Figures] | None = None
        self._by_path: dict[str, list[Node]] | None = None

    def log(self, part: SessionStream) -> TrackedSession:
        return self.files.logs[part.file.path]

    def sums(self, part: SessionStream) -> Sums:
        return self.files.logs[part.file.path].sums(part.stream)

    def pools(self) -> list[tuple[tuple[SessionStream, ...], list[SessionStream]]]:
        """Parts that may hold the same calls, best claim first: other chats' parts, then this one's."""
        if len(self.nodes) == 1 and len(self.root.parts) < 2 and not self.root.owners:
            return []
        if self.files.agent.repeats_across_sessions:
            pools = [(self.root.owners, [part for node in self.nodes for part in node.parts])]
        else:
            pools = [(node.owners, node.parts) for node in self.nodes if node.owners or len(node.parts) > 1]
        return [(owners, parts) for owners, parts in pools if len(owners) + len(parts) > 1]

    def settle(self) -> Job[None]:
        """Give each call that several files hold to one of them."""
        copies: dict[tuple[str, str], set[str]] = {}
        self._owned, self._figures = [], None
        for owners, parts in self.pools():
            owned: set[str] = set()
            for part in (*owners, *parts):
                keys = self._keys(part)
                if not owned.isdisjoint(keys) and not any(part is owner for owner in owners):
                    copies[part.file.path, part.stream] = owned & keys
                owned |= keys
            self._owned.append(({part.file.path for part in (*owners, *parts)}, owned))
        for node in self.nodes:
            for part in node.parts:
                log, found = self.log(part), copies.get((part.file.path, part.stream), set())
                if found != log.copies(part.stream):
                    for _ in log.exclude_calls(part.stream, found):
                        yield None

    def release(self) -> None:
        """Drop the keys, for a tree that will not be updated."""
        for paths, _ in self._owned:
            for path in paths:
                self.files.logs[path].release()
        self._owned = []

    def _keys(self, part: SessionStream) -> set[str]:
        try:
            return self.log(part).journal.keys().get(part.stream, set())
        except Outdated:
            self.log(part).distrust()
            return set()

    def absorbs(self, log: TrackedSession) -> bool:
        """Take note of a file's new calls. False if another file may hold one, so that the tree must be settled."""
        for paths, owned in self._owned:
            if log.path in paths:
                if not owned.isdisjoint(log.new_keys):
                    return False
                owned.update(log.new_keys)
        return True

    def floor_reasons(self, node: Node) -> list[FloorReason]:
        found, owed = [FloorReason("linked", node)] if node.floor_reason else [], 0
        for part in node.parts:
            owed += self.sums(part).owed
            if (part.file.skipped or part.file.problem) and part.stream == MAIN:
                found += _damage(part.file, node)
        if owed > 0:
            found.append(FloorReason("compactions", node, owed))
        if node is self.root:
            for file in self.strays:
                found += _damage(file, node)
            if (check := self.cross_check()) and check[1] >= _CENT:
                found.append(FloorReason("unattributed", node, check[1]))
        return found

    def cross_check(self) -> tuple[int, int] | None:
        """The agent's own total, and its excess over the calls in the time that it covers."""
        sums = self.sums(self.root.main) if self.root.main else None
        if sums is None or (claim := sums.claim) is None:
            return None
        # The total's line has no time. It was written before the chat's next call, and a subagent can outlast
        # the chat's last one. A bucket on either edge is taken as covered, so the excess is never overstated.
        end = sums.buckets[sums.sealed].first if sums.sealed < len(sums.buckets) else None
        buckets = self._buckets(self.nodes)
        covered = total(each for each in buckets if each.last >= claim.start and (end is None or each.first < end))
        return None if covered.unpriced else (claim.picodollars, max(claim.picodollars - covered.picodollars, 0))

    def _buckets(self, nodes: Iterable[Node]) -> list[Bucket]:
        return [bucket for node in nodes for part in node.parts for bucket in self.sums(part).buckets]

    def buckets(self, nodes: Iterable[Node]) -> list[Bucket]:
        """All spend by time and model. What a doubt hides has neither, so it marks all that its session spent."""
        found: list[Bucket] = []
        for node in nodes:
            start = len(found)
            for part in node.parts:
                found += self.sums(part).buckets
            if self.floor_reasons(node):
                marked = found[start:] or found[-1:] or self._buckets(self.nodes)[:1] or [Bucket(first=node.started)]
                found += [Bucket(gaps=1, model=each.model, first=each.first, last=each.last) for each in marked]
        return found

    def _direct(self, node: Node) -> tuple[Spend, int]:
        """A session's own spend, and when it was last active."""
        spend, active = Spend(), 0
        for part in node.parts:
            sums = self.sums(part)
            spend.add(sums.total)
            active = max(active, sums.active)
        spend.gaps += len(self.floor_reasons(node))
        return spend, active

    def below(self, top: Node) -> list[Node]:
        """A session and its descendants, depth first."""
        if top is self.root:
            return self.nodes
        start = self.nodes.index(top)
        ends = (index for index in range(start + 1, len(self.nodes)) if self.nodes[index].depth <= top.depth)
        return self.nodes[start : next(ends, None)]

    def figures(self) -> dict[str, Figures]:
        """By session id."""
        if self._figures is None:
            found = self._figures = {node.id: Figures(node) for node in self.nodes}
            for node in reversed(self.nodes):
                own = found[node.id]
                own.direct, active = self._direct(node)
                own.inclusive.add(own.direct)
                own.active = max(own.active, active)
                if node.parent is not None:
                    above = found[node.parent]
                    above.inclusive.add(own.inclusive)
                    above.subagents += own.subagents + own.counts
                    above.active = max(above.active, own.active)
        return self._figures

    def touch(self, paths: Iterable[str]) -> None:
        """Take in what was appended to these files, at a cost that does not grow with the tree."""
        if self._figures is None:
            return
        if self._by_path is None:
            self._by_path = {}
            for node in self.nodes:
                for part in node.parts:
                    self._by_path.setdefault(part.file.path, []).append(node)
        figures = self._figures
        # The root's doubts can rest on any file.
        for node in {self.root, *(node for path in paths for node in self._by_path.get(path, ()))}:
            own = figures[node.id]
            counted, old = own.counts, own.direct
            own.direct, active = self._direct(node)
            if own.counts != counted:
                self._figures = None
                return
            change, above = own.direct.minus(old), node.id
            while above in figures:
                each = figures[above]
                each.inclusive.add(change)
                each.active = max(each.active, active)
                above = each.node.parent or ""

    @property
    def cwd(self) -> str | None:
        return next((part.file.facts.cwd for node in self.nodes for part in node.parts if part.file.facts.cwd), None)


def _damage(file: SessionFile, node: Node) -> Iterator[FloorReason]:
    if file.skipped:
        yield FloorReason("skipped", node, file.skipped, file)
    if file.problem and file.problem != NOT_A_FILE:
        yield FloorReason("unreadable", node, file=file)


def strays(files: SessionSet, nodes: list[Node]) -> list[SessionFile]:
    """Folders that cannot be listed, and session files that are too damaged to say whose they are."""
    damaged = [log for log in files.logs.values() if log.file.skipped or log.file.problem]
    placed = {part.file.path for node in nodes for part in node.parts} if damaged else set()
    found = [log.file for log in damaged if log.path not in placed and not files.agent.reader(log.path).document]
    found += (SessionFile(Facts(), {}, path=path, problem=why) for path, why in files.discovery.unlisted.items())
    return [file for file in found if file.problem != NOT_A_FILE]


def fetch_keys(files: SessionSet, trees: Iterable[Tree]) -> None:
    """Fetch in one query the keys that settling these trees will need."""
    parts = (part for tree in trees for owners, own in tree.pools() for part in (*owners, *own))
    paths = list({part.file.path for part in parts if not files.logs[part.file.path].journal.has_keys})
    stored = files.shelf.keys(paths) if paths else None
    for path in paths if stored is not None else ():
        files.logs[path].journal.keys((stored or {}).get(path, []))

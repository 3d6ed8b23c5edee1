"""The figures of one session tree: each call once, and every known reason why they may be too low."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct, field

from costline.chats.floors import FOR_EVER, FloorReason, is_damaged
from costline.ingest.session_set import SessionSet
from costline.ingest.tracked_session import TrackedSession
from costline.ledger.sums import ChatSpend, as_stored_text
from costline.model.facts import MAIN, SessionFile
from costline.model.repository import Repository
from costline.model.spend import PICO, Spend, total
from costline.model.sums import Bucket, Sums
from costline.model.tree import Node, SessionStream
from costline.runtime.jobs import Job

if TYPE_CHECKING:
    from costline.model.history import History

_CENT = PICO // 100


class Figures(Struct, gc=False):
    node: Node
    direct: Spend = field(default_factory=Spend)
    inclusive: Spend = field(default_factory=Spend)
    subagents: int = 0
    active: int = 0  # The last call or prompt, here or below.

    @property
    def is_subagent(self) -> bool:
        """Whether the session counts as a subagent of those above it."""
        if not self.node.optional or self.subagents:
            return True
        return bool(self.direct.gaps) or self.direct.label != "absent"


class Tree:
    """A chat and its subagents. Its shape is fixed: when links change, a new tree is made.

    Apart from `load_histories`, it reads only memory.
    """

    def __init__(
        self, sessions: SessionSet, nodes: list[Node], strays: list[SessionFile], history_incomplete_before: int
    ) -> None:
        """`nodes` are in depth-first order. `strays` are files and folders that cannot be read and may be its own."""
        self.sessions, self.agent = sessions, sessions.agent
        self.nodes, self.root = nodes, nodes[0]
        self._strays, self._history_incomplete_before = strays, history_incomplete_before
        self._figures: dict[str, Figures] | None = None
        self._nodes_by_path: dict[str, list[Node]] | None = None

    def tracked(self, stream: SessionStream) -> TrackedSession:
        return self.sessions.tracked[stream.file.path]

    def sums(self, stream: SessionStream) -> Sums:
        return self.sessions.tracked[stream.file.path].sums(stream.name)

    def history(self, stream: SessionStream) -> "History | None":
        """None until it is loaded."""
        return (self.tracked(stream).histories or {}).get(stream.name)

    def load_histories(self, nodes: Iterable[Node]) -> Job[None]:
        """Of these sessions, and of the earlier sessions that they continue."""
        for node in nodes:
            for stream in (*node.streams, *(base for base, _ in node.bases)):
                if self.tracked(stream).histories is None:
                    for _ in self.tracked(stream).load_histories():
                        yield None

    def drop_histories(self) -> None:
        for node in self.nodes:
            for stream in (*node.streams, *(base for base, _ in node.bases)):
                self.tracked(stream).drop_histories()

    @property
    def cwd(self) -> str | None:
        file = self._first_file_with_a_folder()
        return file.facts.cwd if file else None

    @property
    def repository(self) -> Repository | None:
        """As git's files showed it, or else as the session recorded its remote."""
        file = self._first_file_with_a_folder()
        if file and not file.repository and file.facts.remote and file.facts.cwd:
            return Repository(file.facts.cwd, file.facts.remote)
        return file.repository if file else None

    def _first_file_with_a_folder(self) -> SessionFile | None:
        for node in self.nodes:
            for stream in node.streams:
                if stream.file.facts.cwd:
                    return stream.file
        return None

    @property
    def is_in_reports(self) -> bool:
        return any(self.tracked(stream).listing != "none" for node in self.nodes for stream in node.streams)

    def below(self, top: Node) -> list[Node]:
        """A session and its descendants, depth first."""
        if top is self.root:
            return self.nodes
        start = end = self.nodes.index(top)
        while end + 1 < len(self.nodes) and self.nodes[end + 1].depth > top.depth:
            end += 1
        return self.nodes[start : end + 1]

    def floor_reasons(self, node: Node) -> list[FloorReason]:
        reasons = [FloorReason("linker", node)] if node.floor_reason else []
        compactions = 0
        for stream in node.streams:
            sums = self.sums(stream)
            compactions += sums.unrecorded_compactions
            for what, count in sums.unrecorded.items():
                reasons.append(FloorReason("unrecorded", node, count, what))
            if stream.name == MAIN and is_damaged(stream.file):
                reasons.append(FloorReason("damaged file", node, file=stream.file))
        if compactions > 0:
            reasons.append(FloorReason("unrecorded", node, compactions, "compaction"))
        if node is self.root:
            reasons += self._reasons_of_the_whole()
        return reasons

    def _reasons_of_the_whole(self) -> list[FloorReason]:
        reasons = [FloorReason("damaged file", self.root, file=file) for file in self._strays]
        check = self.compare_with_agent_total()
        if check and check[1] >= _CENT:
            reasons.append(FloorReason("unattributed", self.root, check[1]))
        if self._history_incomplete_before == FOR_EVER:
            reasons.append(FloorReason("ledger unreadable", self.root))
        elif self.root.started < self._history_incomplete_before:
            reasons.append(FloorReason("ledger repaired", self.root))
        return reasons

    def compare_with_agent_total(self) -> tuple[int, int] | None:
        """The agent's own total, and its excess over the calls in the time that it covers."""
        sums = self.sums(self.root.main) if self.root.main else None
        if sums is None or sums.agent_total is None:
            return None
        # The total's line has no time. It was written before the chat's next call, and a subagent can outlast
        # the chat's last one. A bucket on either edge is taken as covered, so the excess is never overstated.
        later = sums.buckets[sums.buckets_in_agent_total : sums.buckets_in_agent_total + 1]
        start, end = sums.agent_total.start, later[0].first if later else FOR_EVER
        covered = total(each for each in self._spent(self.nodes) if each.last >= start and each.first < end)
        if covered.unpriced:
            return None
        return sums.agent_total.picodollars, max(sums.agent_total.picodollars - covered.picodollars, 0)

    def _spent(self, nodes: Iterable[Node]) -> list[Bucket]:
        return [bucket for node in nodes for stream in node.streams for bucket in self.sums(stream).buckets]

    def buckets(self, nodes: Iterable[Node]) -> list[Bucket]:
        """All spend by time, model and branch.

        Missing spend has none of those, so a floor reason adds a gap to every bucket of its session.
        """
        found: list[Bucket] = []
        for node in nodes:
            own = self._spent([node])
            found += own
            if self.floor_reasons(node):
                # A session that spent nothing known marks the bucket before it, or the chat's first.
                marked = own or found[-1:] or self._spent(self.nodes)[:1] or [Bucket(first=node.started)]
                for each in marked:
                    found.append(Bucket(gaps=1, model=each.model, first=each.first, last=each.last, branch=each.branch))
        return found

    def figures(self) -> dict[str, Figures]:
        """By session id."""
        if self._figures is None:
            self._figures = {node.id: Figures(node) for node in self.nodes}
            for node in reversed(self.nodes):
                own = self._figures[node.id]
                own.direct, active = self._direct(node)
                own.inclusive.add(own.direct)
                own.active = max(own.active, active)
                if node.parent is not None:
                    above = self._figures[node.parent]
                    above.inclusive.add(own.inclusive)
                    above.subagents += own.subagents + own.is_subagent
                    above.active = max(above.active, own.active)
        return self._figures

    def _direct(self, node: Node) -> tuple[Spend, int]:
        """A session's own spend, and when it was last active."""
        spend, active = Spend(), 0
        for stream in node.streams:
            sums = self.sums(stream)
            spend.add(sums.total)
            active = max(active, sums.active)
        spend.gaps += len(self.floor_reasons(node))
        return spend, active

    def nodes_in(self, paths: Iterable[str]) -> set[Node]:
        """The sessions that these sources hold."""
        if self._nodes_by_path is None:
            self._nodes_by_path = {}
            for node in self.nodes:
                files = [stream.file for stream in node.streams] + ([node.titled] if node.titled else [])
                for file in files:
                    self._nodes_by_path.setdefault(file.path, []).append(node)
        return {node for path in paths for node in self._nodes_by_path.get(path, ())}

    def take_changes(self, paths: Iterable[str]) -> None:
        """Take in what changed in these sources, at a cost that does not grow with the tree."""
        figures = self._figures
        if figures is None:
            return
        # The root's floor reasons can rest on any source.
        for node in {self.root, *self.nodes_in(paths)}:
            own = figures[node.id]
            was_subagent, before = own.is_subagent, own.direct
            own.direct, active = self._direct(node)
            if own.is_subagent != was_subagent:
                self._figures = None
                return
            difference = own.direct.minus(before)
            above: Figures | None = own
            while above:
                above.inclusive.add(difference)
                above.active = max(above.active, active)
                above = figures.get(above.node.parent or "")

    def paths(self) -> set[str]:
        """Its own sources, and the strays that may be its own."""
        paths = {stream.file.path for node in self.nodes for stream in node.streams}
        return paths.union(stray.path for stray in self._strays)

    def spend(self) -> ChatSpend:
        streams = [stream for node in self.nodes for stream in node.streams]
        return ChatSpend(
            agent=self.agent.name,
            id=as_stored_text(self.root.id),
            path=as_stored_text(self.root.path),
            cwd=self.cwd,
            repository=self.repository,
            buckets=self.buckets(self.nodes),
            active=max([self.sums(stream).active for stream in streams], default=0),
        )

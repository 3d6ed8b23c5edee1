"""When several sources hold the same call, the one with the best claim is charged for it."""

from collections.abc import Callable, Set

from msgspec import Struct

from costline.ingest.derived import NO_COPIES, Copies
from costline.ingest.session_set import SessionSet
from costline.model.rows import Call
from costline.model.tree import BetterClaims, Lump, Node, Owners, SessionStream
from costline.runtime.jobs import Job

CallsIn = Callable[[SessionStream], list[Call]]


class Rivals(Struct, frozen=True):
    """Streams that may hold the same calls. Each list has the best claim first."""

    of_other_chats: Owners  # Their claims beat all of this chat's.
    own: list[SessionStream]

    @property
    def paths(self) -> set[str]:
        return {stream.file.path for stream in (*self.of_other_chats, *self.own)}


class FirstHolders:
    """For one pass over many trees: which stream of each ranking is the first to hold each call."""

    def __init__(self, sessions: SessionSet) -> None:
        self._sessions = sessions
        self._places: dict[int, dict[str, int]] = {}  # By the identity of the ranking, then by the call's key.

    def narrowed(self, group: Rivals) -> Rivals:
        """The group without those streams of other chats that are not the first to hold any of its calls."""
        claims, tracked = group.of_other_chats, self._sessions.tracked
        if not isinstance(claims, BetterClaims):
            return group
        places = self._places_in(claims.ranking)
        keys = {key for stream in group.own for key in tracked[stream.file.path].keys(stream.name)}
        holders = {places[key] for key in keys & places.keys()}
        return Rivals(tuple(claims.ranking[place] for place in holders if place < claims.count), group.own)

    def _places_in(self, ranking: list[SessionStream]) -> dict[str, int]:
        if id(ranking) not in self._places:
            self._sessions.fetch_keys({stream.file.path for stream in ranking})
            places = self._places[id(ranking)] = {}
            for place, stream in reversed(list(enumerate(ranking))):
                places.update(dict.fromkeys(self._sessions.tracked[stream.file.path].keys(stream.name), place))
        return self._places[id(ranking)]


class Deduplicator:
    """Keeps one tree's calls counted once, and remembers enough to check an appended call in constant time."""

    def __init__(self, sessions: SessionSet, nodes: list[Node], first_holders: FirstHolders | None = None) -> None:
        """`first_holders` is only for a tree that will not be updated."""
        self._sessions, self._nodes = sessions, nodes
        self._groups = _rivals(nodes, sessions.agent.repeats_across_sessions)
        if first_holders:
            self._groups = list(map(first_holders.narrowed, self._groups))
        self._charged: list[tuple[set[str], set[str]]] = []  # For each group, its sources and all their calls.
        self._lumps = [lump for node in reversed(nodes) for lump in node.lumps]  # Those of subagents come first.
        self._paths_of_lumps = {each.file.path for lump in self._lumps for each in (*lump.streams, *lump.overlaps)}

    @property
    def paths(self) -> set[str]:
        """The sources whose keys `deduplicate` will need."""
        return {path for group in self._groups for path in group.paths}

    def deduplicate(self) -> Job[None]:
        same_calls, tracked = self._sessions.agent.same_calls, self._sessions.tracked
        copies: dict[tuple[str, str], Set[str]] = {}
        calls_in = self._loader_of_calls()
        self._charged = []
        for group in self._groups:
            charged: set[str] = set()
            for stream in group.of_other_chats:
                charged |= tracked[stream.file.path].keys(stream.name)
            for rank, stream in enumerate(group.own):
                keys = tracked[stream.file.path].keys(stream.name)
                shared = same_calls(keys, charged) if charged else set()
                if doubtful := set(filter(self._sessions.agent.may_reuse_key, shared)):
                    better = [*group.of_other_chats, *group.own[:rank]]
                    shared -= _keys_of_other_calls(doubtful, stream, better, calls_in)
                copies[stream.file.path, stream.name] = shared
                charged |= keys
            self._charged.append((group.paths, charged))
        in_lumps = {(stream.file.path, stream.name) for lump in self._lumps for stream in lump.streams}
        for node in self._nodes:
            for stream in node.streams:
                found, place = NO_COPIES, (stream.file.path, stream.name)
                if copies.get(place):
                    found = Copies(copies[place])
                if place not in in_lumps and found != tracked[stream.file.path].copies(stream.name):
                    yield from self._exclude(stream, found)
        for lump in self._lumps:
            yield from self._reduce(lump, copies, calls_in)

    def _loader_of_calls(self) -> CallsIn:
        """It loads each source's calls at most once."""
        by_path: dict[str, dict[str, list[Call]]] = {}

        def calls_in(stream: SessionStream) -> list[Call]:
            path = stream.file.path
            if path not in by_path:
                by_path[path] = self._sessions.tracked[path].calls_with_copies()
            return by_path[path].get(stream.name, [])

        return calls_in

    def _exclude(self, stream: SessionStream, found: Copies) -> Job[None]:
        for _ in self._sessions.tracked[stream.file.path].exclude_calls(stream.name, found):
            yield None

    def _reduce(self, lump: Lump, copies: dict[tuple[str, str], Set[str]], calls_in: CallsIn) -> Job[None]:
        """Leave of a lump only what its overlaps are not charged for. They must have been dealt with."""
        tracked = self._sessions.tracked
        itemised = tracked[lump.itemised_in.file.path].keys(lump.itemised_in.name) if lump.itemised_in else set()
        charged = []
        for other in lump.overlaps:
            session = tracked[other.file.path]
            if not session.keys(other.name) <= itemised:
                own = session.copies(other.name).own_among(calls_in(other))
                charged += [call for call in own if call.key not in itemised]
        sums = [call for stream in lump.streams for call in calls_in(stream)]
        left = {call.key: call for call in lump.remainder(sums, charged)}
        for stream in lump.streams:
            keys = {call.key for call in calls_in(stream)}
            used_up = (keys - left.keys()).union(copies.get((stream.file.path, stream.name), ()))
            found = Copies(used_up, reduced=tuple(left[key] for key in sorted(keys - used_up)))
            if found != tracked[stream.file.path].copies(stream.name):
                yield from self._exclude(stream, found)

    def take_new_calls(self, new_keys: dict[str, list[str]]) -> bool:
        """False if another source may hold one of them, so that the tree must be deduplicated again."""
        if not self._paths_of_lumps.isdisjoint(new_keys):
            return False
        for paths, charged in self._charged:
            for path in paths.intersection(new_keys):
                if self._sessions.agent.same_calls(set(new_keys[path]), charged):
                    return False
                charged.update(new_keys[path])
        return True

    def release(self) -> None:
        """Drop the keys, for a tree that will not be updated."""
        for path in self.paths:
            self._sessions.tracked[path].release()
        self._charged = []


def _keys_of_other_calls(
    keys: set[str], stream: SessionStream, better: list[SessionStream], calls_in: CallsIn
) -> set[str]:
    """Those of the keys under which the stream has a call that none of the better streams has."""
    sizes: dict[str, set[int]] = {}  # Of the prompts of the better streams' calls, by key.
    for other in better:
        for call in calls_in(other):
            if call.key in keys:
                sizes.setdefault(call.key, set()).add(call.prompt_size)
    others = set()
    for call in calls_in(stream):
        # A copy that was made while the reply was being written can still have a size of 0, which proves nothing.
        if call.key in sizes and call.prompt_size and sizes[call.key].isdisjoint((0, call.prompt_size)):
            others.add(call.key)
    return others


def _rivals(nodes: list[Node], repeats_across_sessions: bool) -> list[Rivals]:
    if repeats_across_sessions:
        groups = [Rivals(nodes[0].owners, [stream for node in nodes for stream in node.streams])]
    else:
        groups = [Rivals(node.owners, node.streams) for node in nodes if node.owners or len(node.streams) > 1]
    return [group for group in groups if len(group.of_other_chats) + len(group.own) > 1]

"""When several sources hold the same call, the one with the best claim is charged for it."""

from collections.abc import Set

from msgspec import Struct

from costline.ingest.session_set import SessionSet
from costline.model.tree import BetterClaims, Node, Owners, SessionStream
from costline.runtime.jobs import Job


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

    @property
    def paths(self) -> set[str]:
        """The sources whose keys `deduplicate` will need."""
        return {path for group in self._groups for path in group.paths}

    def deduplicate(self) -> Job[None]:
        same_calls, tracked = self._sessions.agent.same_calls, self._sessions.tracked
        copies: dict[tuple[str, str], Set[str]] = {}
        self._charged = []
        for group in self._groups:
            charged: set[str] = set()
            for stream in group.of_other_chats:
                charged |= tracked[stream.file.path].keys(stream.name)
            for stream in group.own:
                keys = tracked[stream.file.path].keys(stream.name)
                copies[stream.file.path, stream.name] = same_calls(keys, charged) if charged else set()
                charged |= keys
            self._charged.append((group.paths, charged))
        for node in self._nodes:
            for stream in node.streams:
                session, found = tracked[stream.file.path], copies.get((stream.file.path, stream.name), set())
                if found != session.copies(stream.name):
                    for _ in session.exclude_calls(stream.name, found):
                        yield None

    def take_new_calls(self, new_keys: dict[str, list[str]]) -> bool:
        """False if another source may hold one of them, so that the tree must be deduplicated again."""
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


def _rivals(nodes: list[Node], repeats_across_sessions: bool) -> list[Rivals]:
    if repeats_across_sessions:
        groups = [Rivals(nodes[0].owners, [stream for node in nodes for stream in node.streams])]
    else:
        groups = [Rivals(node.owners, node.streams) for node in nodes if node.owners or len(node.streams) > 1]
    return [group for group in groups if len(group.of_other_chats) + len(group.own) > 1]

"""Support for what older releases of Codex wrote."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from costline.agents.codex.names import UNKNOWN_PARENT
from costline.agents.reader import State
from costline.model.facts import SessionFile
from costline.model.tree import BetterClaims, Node, SessionStream

if TYPE_CHECKING:
    from costline.agents.codex.shapes import Info

# The first releases that do each of these.
WRITES_TOOL_CALLS_BEFORE_USAGE = (0, 98)
KEEPS_TOTALS_ON_RESUME = (0, 98)
HAS_TURN_IDS = (0, 130)
NAMES_ALL_PARENTS = (0, 145)
HAS_RECORDS = (0, 153)

Birth = tuple[int, str]  # When a thread began, and its id to settle a tie.

_EVENTS_REMEMBERED = 32
_EXIT_CODE = rb'(?:Process exited with code |Exit code: |"metadata\\": ?\{\\"exit_code\\": ?)(-?\d{1,9})'


class TokenEvents(State):
    """Tells calls from repeats in a file that has no usage records, only events with a running total.

    An event has no id, and is often written again. A file can also interleave several running totals.
    """

    total: str = ""  # That of the last event.
    previous_total: str = ""
    restarts: int = 0  # How often a total has begun again from nothing.
    recent: list[str] = []  # The figures of the latest calls.
    firsts: list[str] = []  # The figures of the calls that began a total.

    def advance(self, info: "Info") -> bool:
        """Note the next event's total. False if it is the same as the one before."""
        running = info.total_token_usage
        total = f"{running.input_tokens}.{running.cached_input_tokens}.{running.output_tokens}.{running.total_tokens}"
        self.previous_total, self.total = self.total, total
        return total != self.previous_total

    def key_of_new_call(self, info: "Info", version: tuple[int, ...]) -> str | None:
        """For the event that was just noted. None if it repeats an earlier one.

        A fork's copy of an event has the same figures, so those are the key.
        """
        last = info.last_token_usage
        figures = f"{self.total}/{last.input_tokens}.{last.output_tokens}"
        begins_a_total = info.total_token_usage.input_tokens == last.input_tokens
        seen = self.firsts if begins_a_total else self.recent
        # Where each resume begins a new total, equal figures can be two calls.
        may_have_restarted = bool(version) and version < KEEPS_TOTALS_ON_RESUME
        if figures in seen and not may_have_restarted:
            return None
        seen.append(figures)
        del seen[:-_EVENTS_REMEMBERED]
        if begins_a_total and self.previous_total:
            self.restarts += 1
        return f"{figures}/{self.restarts}"


def is_key_of_token_event(key: str) -> bool:
    return "/" in key


def exit_code_in(start: bytes, end: bytes) -> int | None:
    """Old files show that a command failed only in the start or the end of its output."""
    found = re.search(_EXIT_CODE, start) or re.search(_EXIT_CODE, end)
    return int(found[1]) if found else None


def threads_by_turn(files: list[SessionFile]) -> dict[str, str]:
    """An old review names no parent, but shares a turn with it."""
    return {
        turn: file.facts.id or "" for file in files if file.facts.parent != UNKNOWN_PARENT for turn in file.facts.marks
    }


def assign_unmarked_copies(nodes: dict[str, Node]) -> None:
    """An old fork does not show where its copy of the history ends. It pays for the calls that no older thread has."""
    ancestries, relatives = _Ancestries(nodes), None
    for node in nodes.values():
        facts = node.streams[0].file.facts
        if not facts.source:
            continue
        ancestry = ancestries.of(node)
        node.owners, missing = ancestry.streams, ancestry.missing
        if missing:
            relatives = relatives or _Relatives(nodes.values())
            node.owners = relatives.older_than(node)
        if missing and not facts.base:
            payer = "the oldest fork that has them" if node.owners else "this fork"
            node.remark = f"holds calls copied from chat {missing}, whose file is gone; they count once, under {payer}"


class _Ancestry(Struct, frozen=True):
    streams: BetterClaims  # Of the threads that it descends from by forks, the earliest first.
    missing: str | None  # The id of the thread before those, if that is in no record.


class _Ancestries:
    """The forks in a chain share one list of streams, so that the work does not grow with the square of its length."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        self._nodes = nodes
        self._of_thread: dict[str, _Ancestry] = {}
        self._of_its_forks: dict[str, _Ancestry] = {}

    def of(self, node: Node) -> _Ancestry:
        trail: dict[str, str | None] = {}  # Threads whose ancestry is not known yet, and the source of each.
        thread: str | None = node.id
        while thread in self._nodes and thread not in self._of_thread and thread not in trail:
            trail[thread] = _source_of(self._nodes[thread])
            thread = trail[thread]
        for thread, source in reversed(trail.items()):
            if source in self._of_thread:
                self._of_thread[thread] = self._of_a_fork_of(source)
            else:  # A source that is known would close a circle.
                self._of_thread[thread] = _Ancestry(BetterClaims([], 0), None if source in self._nodes else source)
        return self._of_thread[node.id]

    def _of_a_fork_of(self, source: str) -> _Ancestry:
        if source not in self._of_its_forks:
            before, missing = self._of_thread[source].streams, self._of_thread[source].missing
            # Another branch may have added its own streams to the list.
            ranking = before.ranking if len(before.ranking) == before.count else list(before)
            ranking += self._nodes[source].streams
            self._of_its_forks[source] = _Ancestry(BetterClaims(ranking, len(ranking)), missing)
        return self._of_its_forks[source]


class _Relatives:
    """Threads that are tied by their origins, directly or through others, share one ranking."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._by_origin: dict[str, list[Node]] = {}  # An origin is taken out once its threads are ranked.
        for node in nodes:
            for origin in _origins(node):
                self._by_origin.setdefault(origin, []).append(node)
        self._rankings: dict[Node, tuple[list[SessionStream], list[Birth]]] = {}

    def older_than(self, node: Node) -> BetterClaims:
        if node not in self._rankings:
            threads = sorted(self._family_of(node), key=_birth)
            streams = [stream for thread in threads for stream in thread.streams]
            births = [_birth(thread) for thread in threads for _ in thread.streams]
            self._rankings.update(dict.fromkeys(threads, (streams, births)))
        streams, births = self._rankings[node]
        return BetterClaims(streams, count=bisect_left(births, _birth(node)))

    def _family_of(self, node: Node) -> set[Node]:
        family, waiting = {node}, [node]
        while waiting:
            for origin in _origins(waiting.pop()):
                new = set(self._by_origin.pop(origin, ())) - family
                family |= new
                waiting += new
        return family


def _birth(node: Node) -> Birth:
    return node.started, node.id


def _origins(node: Node) -> tuple[str, ...]:
    return node.id, *node.streams[0].file.facts.origins


def _source_of(node: Node) -> str | None:
    facts = node.streams[0].file.facts
    return facts.forked_from or facts.source

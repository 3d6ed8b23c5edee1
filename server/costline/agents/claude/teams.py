"""Ties a teammate that runs in its own pane to the chat that started it.

Such a teammate writes a file like any chat's, and names only itself and its team. Later chats can use both names
again, so its lead is the chat that last started a teammate of those names before the file was begun.
"""

from collections.abc import Iterable

from msgspec import Struct

from costline.model.facts import MAIN, Facts, Link, SessionFile

LEAD = "team-lead"

_TEAMMATE = "teammate:"
# Milliseconds. A chat that has been quiet for longer than this is not the lead of a teammate that starts now.
LONGEST_QUIET = 600_000
_USUAL_START = 60_000  # A teammate's file is begun within this long of the request that starts it.


class Spawn(Struct, frozen=True):
    """A chat's request for a teammate."""

    identity: str
    time: int
    lead: SessionFile


def identity(name: str, team: str) -> str:
    """It is the `parent` in a teammate's facts, and the `run` of its lead's link."""
    return f"{_TEAMMATE}{name}@{team}"


def is_identity(name: str | None) -> bool:
    return name is not None and name.startswith(_TEAMMATE)


def is_teammate(facts: Facts) -> bool:
    return is_identity(facts.parent)


def spawn_link(name: str, team: str, time: int) -> Link:
    return Link(run=identity(name, team), index=time)


def spawns_of(lead: SessionFile) -> list[Spawn]:
    links = lead.facts.links.values() if lead.facts.links else ()
    return [Spawn(link.run, link.index, lead) for link in links if is_identity(link.run)]


def match(chats: Iterable[SessionFile]) -> dict[str, Spawn]:
    """The request that started each teammate, by the teammate's path."""
    spawns: dict[str, list[Spawn]] = {}
    teammates = []
    for chat in chats:
        if chat.facts.links:
            for spawn in spawns_of(chat):
                spawns.setdefault(spawn.identity, []).append(spawn)
        if is_teammate(chat.facts):
            teammates.append(chat)
    found = {}
    for teammate in teammates:
        earlier = [spawn for spawn in spawns.get(teammate.facts.parent or "", ()) if may_have_started(spawn, teammate)]
        if earlier:
            # An unmarked fork repeats its source's requests, and has the younger file.
            found[teammate.path] = max(earlier, key=lambda spawn: (spawn.time, -spawn.lead.born, spawn.lead.path))
    return found


def may_have_started(spawn: Spawn, teammate: SessionFile) -> bool:
    active = spawn.lead.sums[MAIN].active if MAIN in spawn.lead.sums else 0
    is_in_time = spawn.time <= teammate.facts.started <= max(active, spawn.time) + LONGEST_QUIET
    return is_in_time and spawn.identity == teammate.facts.parent and spawn.lead.facts.id != teammate.facts.id


def is_beyond_doubt(spawn: Spawn, teammate: SessionFile, others: Iterable[SessionFile]) -> bool:
    """Whether no other chat need be read to be sure of a match: it started promptly, and was the first to."""
    started = teammate.facts.started
    is_first = not any(
        other.facts.parent == spawn.identity and spawn.time <= other.facts.started < started for other in others
    )
    return is_first and started - spawn.time <= _USUAL_START

"""What agents report beside their files: plan windows, which belong to the account, and context windows."""

from contextlib import suppress

from msgspec import Struct

from costline.agents import AgentName
from costline.engine.core import Engine
from costline.engine.tree import Tree
from costline.model.facts import Reading

Readings = dict[str, list[Reading]]  # By limit.


class Sighting(Struct):
    """What a status line was told about one chat."""

    windows: dict[str, int] = {}  # Context windows, by model.
    metered: bool = False


def sighting(engine: Engine, session_id: str) -> Sighting:
    return engine.board.read("chat", session_id, Sighting) or Sighting()


def note_sighting(engine: Engine, session_id: str, windows: dict[str, int], metered: bool | None) -> Sighting:
    old = sighting(engine, session_id)
    new = Sighting(old.windows | windows, old.metered if metered is None else metered)
    if new != old:
        with suppress(OSError):
            engine.board.write("chat", session_id, new)
    return new


def _observed(readings: list[Reading]) -> int:
    return max((reading.observed_at for reading in readings), default=0)


def _newest(*sources: Readings) -> Readings:
    newest: Readings = {}
    for source in sources:
        for limit, readings in source.items():
            if _observed(readings) > _observed(newest.get(limit, [])):
                newest[limit] = readings
    return newest


def shared_readings(engine: Engine, agent: AgentName) -> Readings:
    return engine.board.read("windows", agent, Readings) or {}


def report_readings(engine: Engine, agent: AgentName, readings: list[Reading]) -> None:
    """Replace the account's windows with what a client was just told. Raises OSError."""
    engine.board.write("windows", agent, shared_readings(engine, agent) | {agent: readings})


def note_readings(engine: Engine, agent: AgentName, readings: list[Reading]) -> None:
    """As `report_readings`, for a caller that repeats itself: an idle chat's status line tells of old levels."""
    known = {reading.minutes: reading for reading in shared_readings(engine, agent).get(agent, [])}

    def is_news(new: Reading) -> bool:
        old = known.get(new.minutes)
        if old is None or not (new.resets_at and old.resets_at):
            return True
        # A level only rises until its reset.
        return (new.resets_at, new.percent, new.observed_at) > (old.resets_at, old.percent, old.observed_at)

    if len(readings) != len(known) or any(map(is_news, readings)):
        with suppress(OSError):
            report_readings(engine, agent, readings)


def _recorded(tree: Tree) -> Readings:
    return _newest(*(part.file.facts.readings or {} for node in tree.nodes for part in node.parts))


def share_readings(engine: Engine, trees: list[Tree]) -> None:
    """Let other chats of the account borrow the newest readings in these, which are all of one agent."""
    if trees and (agent := trees[0].files.agent).records_windows:
        shared = shared_readings(engine, agent.name)
        if (newest := _newest(shared, *map(_recorded, trees))) != shared:
            with suppress(OSError):
                engine.board.write("windows", agent.name, newest)


def plan_readings(engine: Engine, agent: AgentName, tree: Tree | None, metered: bool) -> list[Reading]:
    own: Readings = {}
    if tree and tree.files.agent.records_windows:
        own = _recorded(tree)
        metered = not own and any(part.file.calls() for part in tree.root.parts)
    newest = {} if metered else _newest(own, shared_readings(engine, agent))
    readings = [reading for readings in newest.values() for reading in readings]
    return sorted(readings, key=lambda reading: (reading.limit or "", reading.minutes))

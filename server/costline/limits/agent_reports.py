"""What agents report beside their files: plan windows, which belong to the account, and context windows."""

from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from costline.chats.tree import Tree
from costline.model.agent_name import AgentName
from costline.model.facts import PlanReading
from costline.runtime.services import Services

if TYPE_CHECKING:
    from costline.chats.chat import Chat

Readings = dict[str, list[PlanReading]]  # By limit.


class AgentReport(Struct):
    """What an agent last told its status line or hook about one chat."""

    windows: dict[str, int] = {}  # Context windows, by model.
    window: int | None = None  # That of the model now chosen.
    metered: bool = False
    levels: list[tuple[int, float, int | None]] = []  # Of its plan windows, to tell a new report from a repeat.


def sighting(services: Services, session_id: str) -> AgentReport:
    return services.shared_state.read("chat", session_id, AgentReport) or AgentReport()


def note_sighting(services: Services, session_id: str, windows: dict[str, int], metered: bool | None) -> None:
    """`windows` has the chosen model's context window, if it is known."""
    old = sighting(services, session_id)
    window = next(iter(windows.values()), old.window)
    _save(
        services,
        session_id,
        old,
        windows=old.windows | windows,
        window=window,
        metered=old.metered if metered is None else metered,
    )


def _save(services: Services, session_id: str, old: AgentReport, **changes: object) -> None:
    if (new := replace(old, **changes)) != old:
        with suppress(OSError):
            services.shared_state.write("chat", session_id, new)


def _observed(readings: list[PlanReading]) -> int:
    return max((reading.observed_at for reading in readings), default=0)


def _newest(*sources: Readings) -> Readings:
    newest: Readings = {}
    for source in sources:
        for limit, readings in source.items():
            if _observed(readings) > _observed(newest.get(limit, [])):
                newest[limit] = readings
    return newest


def _shared(services: Services, account: str) -> Readings:
    return services.shared_state.read("windows", account, Readings) or {}


def report_readings(services: Services, agent: AgentName, path: str | None, readings: list[PlanReading]) -> None:
    """Replace the windows of the account of the chat at `path`, or of the usual one. Raises OSError."""
    account = services.agent(agent).account_of(path)
    services.shared_state.write("windows", account, _shared(services, account) | {agent: readings})


def note_readings(chat: "Chat", agent: AgentName, readings: list[PlanReading], last_reply: int) -> None:
    """As `report_readings`, for a status line: that of an idle chat keeps repeating the levels of its last reply."""
    services, session_id = chat.services, chat.names[0]
    old, levels = sighting(services, session_id), [(each.minutes, each.percent, each.resets_at) for each in readings]
    shared = _shared(services, services.agent(agent).account_of(chat.seed))
    if levels != old.levels or last_reply > _observed(shared.get(agent, [])):
        _save(services, session_id, old, levels=levels)
        with suppress(OSError):
            report_readings(services, agent, chat.seed, readings)


def _recorded(tree: Tree) -> Readings:
    return _newest(*(part.file.facts.readings or {} for node in tree.nodes for part in node.parts))


def share_readings(services: Services, trees: list[Tree]) -> None:
    """Let other chats of an account borrow the newest readings in these."""
    accounts: dict[str, list[Readings]] = {}
    for tree in trees:
        if tree.files.agent.records_windows and (recorded := _recorded(tree)):
            accounts.setdefault(tree.files.agent.account_of(tree.root.path), []).append(recorded)
    for account, recordings in accounts.items():
        shared = _shared(services, account)
        if (newest := _newest(shared, *recordings)) != shared:
            with suppress(OSError):
                services.shared_state.write("windows", account, newest)


def plan_readings(chat: "Chat", metered: bool) -> list[PlanReading]:
    if chat.files is None:
        return []
    agent, tree = chat.files.agent, chat.tree
    own = _recorded(tree) if tree and agent.records_windows else {}
    if tree and agent.records_windows:
        metered = not own and any(part.file.calls() for part in tree.root.parts)
    newest = {} if metered else _newest(own, _shared(chat.services, agent.account_of(chat.seed)))
    readings = [reading for readings in newest.values() for reading in readings]
    return sorted(readings, key=lambda reading: (reading.limit or "", reading.minutes))

"""What agents report beside their files: context windows for a chat, and plan windows for an account."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from costline.agents import AGENT_NAMES
from costline.model.agent_name import AgentName
from costline.model.facts import PlanReading
from costline.model.plan_pace import carry_trails
from costline.runtime.services import Services

if TYPE_CHECKING:
    from costline.chats.chat import Chat
    from costline.chats.tree import Tree

ReadingsByLimit = dict[str, list[PlanReading]]


class AgentReport(Struct):
    """What an agent last told its status line or hook about one chat. It is stored by field name."""

    windows: dict[str, int] = {}  # Context windows, by model.
    window: int | None = None  # The context window of the model now chosen.
    metered: bool = False  # The chat is billed by the token, so no plan window applies.
    levels: list[tuple[int, float, int | None]] = []  # Of its plan windows, to tell a new report from a repeat.
    unseen: list[str] = []  # Spend that is in no record, each as the end of "No cap sees ...".
    is_checked: bool = False  # The agent's client has asked about this chat, so it does run there.


def last_report(services: Services, chat_name: str) -> AgentReport:
    return services.shared_state.read("chat", chat_name, AgentReport) or AgentReport()


def note_context_windows(services: Services, chat_name: str, windows: dict[str, int], metered: bool | None) -> None:
    """`windows` has the chosen model's context window, if it is known."""
    old = last_report(services, chat_name)
    new = replace(
        old,
        windows=old.windows | windows,
        window=next(iter(windows.values()), old.window),
        metered=old.metered if metered is None else metered,
    )
    _save_report(services, chat_name, old, new)


def note_check(services: Services, chat_name: str) -> None:
    old = last_report(services, chat_name)
    if not old.is_checked:
        _save_report(services, chat_name, old, replace(old, is_checked=True))
        checks_noted_since(services)


def checks_noted_since(services: Services) -> int:
    """In Unix milliseconds. An earlier chat may have been checked by a release that kept no note of it."""
    since = services.shared_state.read("checks", "", int)
    if since is None:
        since = int(time.time() * 1000)
        with suppress(OSError):
            services.shared_state.write("checks", "", since)
    return since


def note_unseen(services: Services, chat_name: str, spend: str) -> None:
    old = last_report(services, chat_name)
    if spend not in old.unseen:
        _save_report(services, chat_name, old, replace(old, unseen=[*old.unseen, spend]))


def note_seen(services: Services, chat_name: str, spend: str) -> None:
    old = last_report(services, chat_name)
    _save_report(services, chat_name, old, replace(old, unseen=[each for each in old.unseen if each != spend]))


def _save_report(services: Services, chat_name: str, old: AgentReport, new: AgentReport) -> None:
    if new != old:
        with suppress(OSError):
            services.shared_state.write("chat", chat_name, new)


def replace_plan_readings(services: Services, agent: AgentName, path: str | None, readings: list[PlanReading]) -> None:
    """For the account of the chat at `path`, or the usual one. Raises OSError."""
    account = services.agent(agent).account_of(path)
    shared = _of_account(services, account)
    services.shared_state.write("windows", account, shared | {agent: carry_trails(readings, shared.get(agent, []))})


def note_plan_readings(chat: "Chat", agent: AgentName, readings: list[PlanReading], last_reply_time: int) -> None:
    """For a status line. That of an idle chat keeps repeating the levels of its last reply, which are then no news."""
    services, chat_name = chat.services, chat.names[0]
    old = last_report(services, chat_name)
    levels = [(reading.minutes, reading.percent, reading.resets_at) for reading in readings]
    shared = _of_account(services, services.agent(agent).account_of(chat.seed))
    if levels != old.levels or last_reply_time > _observed_at(shared.get(agent, [])):
        _save_report(services, chat_name, old, replace(old, levels=levels))
        with suppress(OSError):
            replace_plan_readings(services, agent, chat.seed, readings)


def share_plan_readings(services: Services, trees: "Iterable[Tree]") -> None:
    """Let the other chats of an account borrow the newest readings that these chats recorded."""
    by_account: dict[str, list[ReadingsByLimit]] = {}
    for tree in trees:
        if tree.agent.records_plan_windows and (recorded := _recorded_in(tree)):
            by_account.setdefault(tree.agent.account_of(tree.root.path), []).append(recorded)
    for account, recordings in by_account.items():
        shared = _of_account(services, account)
        newest = _newest(shared, *recordings)
        if newest != shared:
            with suppress(OSError):
                services.shared_state.write("windows", account, newest)


def plan_readings(chat: "Chat", metered: bool) -> list[PlanReading]:
    """The newest that apply to a chat: its own, or those of another chat of its account."""
    if chat.sessions is None:
        return []
    agent, own = chat.sessions.agent, {}
    if chat.tree and agent.records_plan_windows:
        own = _recorded_in(chat.tree)
        metered = not own and any(stream.file.calls() for stream in chat.tree.root.streams)
    return [] if metered else _in_order(_newest(_of_account(chat.services, agent.account_of(chat.seed)), own))


def readings_of_all_accounts(services: Services, trees: "Iterable[Tree]") -> list[tuple[AgentName, PlanReading]]:
    """The newest of each agent's usual account, and of any other that these chats ran under."""
    recorded: dict[tuple[AgentName, str], list[ReadingsByLimit]] = {
        (name, services.agent(name).account_of(None)): [] for name in AGENT_NAMES
    }
    for tree in trees:
        of_account = recorded.setdefault((tree.agent.name, tree.agent.account_of(tree.root.path)), [])
        if tree.agent.records_plan_windows:
            of_account.append(_recorded_in(tree))
    return [
        (agent, reading)
        for (agent, account), recordings in recorded.items()
        for reading in _in_order(_newest(_of_account(services, account), *recordings))
    ]


def _in_order(newest: ReadingsByLimit) -> list[PlanReading]:
    readings = [reading for readings in newest.values() for reading in readings]
    return sorted(readings, key=lambda reading: (reading.limit or "", reading.minutes))


def _of_account(services: Services, account: str) -> ReadingsByLimit:
    return services.shared_state.read("windows", account, ReadingsByLimit) or {}


def _recorded_in(tree: "Tree") -> ReadingsByLimit:
    return _newest(*(stream.file.facts.readings or {} for node in tree.nodes for stream in node.streams))


def _newest(*sources: ReadingsByLimit) -> ReadingsByLimit:
    newest: ReadingsByLimit = {}
    for source in sources:
        for limit, readings in source.items():
            if _observed_at(readings) > _observed_at(newest.get(limit, [])):
                copies = [replace(reading) for reading in readings]  # A session's own facts must stay as read.
                newest[limit] = carry_trails(copies, newest.get(limit, []))
    return newest


def _observed_at(readings: list[PlanReading]) -> int:
    return max((reading.observed_at for reading in readings), default=0)

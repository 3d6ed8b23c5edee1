"""Tells the followers what has changed on the disk: it passes on change events, and polls for what those can miss."""

import math
import time
from typing import NamedTuple

import anyio
from anyio.abc import TaskGroup

from costline.rpc.asyncio_edge import LoopHandle
from costline.rpc.connection import log
from costline.rpc.follower import Follower
from costline.rpc.settings_monitor import SettingsMonitor
from costline.rpc.state import ServerState
from costline.rpc.wakeup import Wakeup
from costline.settings import paths
from costline.sources.files import stamp_if_any
from costline.sources.source import ChangeEvent
from costline.sources.watcher import Watcher

_TICK = 0.8  # Seconds, like all times here. A folder that appears must be noticed within one.
_TICK_WITHOUT_EVENTS = 0.5
_LONGEST_INTERVAL = 120.0
_DISTRUST_EVENTS_FOR = 120.0
_LEDGER_INTERVAL = 1.5
_SAVES_SPREAD_OVER = 0.25
_SETTINGS_PAUSE = 0.05  # An editor empties a file before it writes it.
# A database's files are written before its commit can be seen, and no event marks the commit itself. So the last
# event is passed on again after each of these pauses.
_COMMIT_PAUSES = (0.003, 0.012, 0.05, 0.2, 0.5)


class _Pace(NamedTuple):
    """How often to do something whose cost grows with a chat or a home."""

    shortest_interval: float
    share_of_a_core: float

    def interval(self, cost: float) -> float:
        return min(max(self.shortest_interval, cost / self.share_of_a_core), _LONGEST_INTERVAL)


_POLL = _Pace(shortest_interval=2.0, share_of_a_core=0.0002)  # Looking at the files that are known.
_RESCAN = _Pace(shortest_interval=10.0, share_of_a_core=0.0002)  # Looking for new ones.
_WITHOUT_EVENTS = _Pace(shortest_interval=0.4, share_of_a_core=0.02)  # Both, where events are known not to arrive.


def _database_of(changed_file: str, followers: list[Follower]) -> str | None:
    """Only the agents that are being followed are asked, so that no other need be loaded."""
    for follower in followers:
        for agent in follower.agents:
            if database := agent.database_of(changed_file):
                return database
    return None


class ChangeMonitor:
    """Every change reaches the followers that it concerns: at once where events work, and otherwise by `tick`."""

    def __init__(self, state: ServerState, settings: SettingsMonitor, folders_changed: Wakeup) -> None:
        self._state = state
        self._settings = settings
        self._loop = LoopHandle()
        self._settings_folder = paths.real_path(paths.config_dir())
        self._shared_folder = paths.real_path(state.services.shared_state.folder)

        self._watcher = Watcher(self._queue_event)
        self._folders_changed = folders_changed
        self._watched: dict[str, bool] | None = {}  # None once the watches no longer match the disk.
        self._queued_events: set[ChangeEvent] = set()
        self._settings_written = Wakeup()
        self._database_written = Wakeup()
        self._saves_due = Wakeup()
        self._database_events: set[ChangeEvent] = set()

        self._last_poll = self._last_rescan = self._last_look_at_ledger = time.monotonic()
        self._poll_cost = 0.0
        self._ledger_stamp = stamp_if_any(state.services.ledger.path)
        self._changed_without_event: set[str] = set()
        self._distrust_events_until = 0.0

    def start(self, tasks: TaskGroup) -> None:
        tasks.start_soon(self._keep_watching)
        tasks.start_soon(self._check_settings_after_writes)
        tasks.start_soon(self._repeat_database_events)
        tasks.start_soon(self._save_in_turn)

    # Change events.

    def _queue_event(self, event: ChangeEvent) -> None:
        """It runs on the watcher's thread."""
        # A busy writer raises the same event many times; one in the queue is enough.
        if event not in self._queued_events:
            self._queued_events.add(event)
            self._loop.post(self._take_event, event)

    def _take_event(self, event: ChangeEvent) -> None:
        self._queued_events.discard(event)
        if paths.is_within(event.path, self._settings_folder):
            self._settings_written.wake()
        elif paths.is_within(event.path, self._shared_folder):
            self._state.wake_all()
        else:
            followers = self._state.listening_followers()
            database = _database_of(event.path, followers)
            if database:
                self._database_events.add(event)
                self._database_written.wake()
            self._changed_without_event.discard(database or event.path)
            for follower in followers:
                follower.notice(event)

    async def _repeat_database_events(self) -> None:
        pauses: list[float] = []
        while True:
            until = anyio.current_time() + pauses.pop(0) if pauses else math.inf
            if await self._database_written.wait(until):
                pauses = list(_COMMIT_PAUSES)
                continue
            for follower in self._state.listening_followers():
                for event in self._database_events:
                    follower.notice(event)
            if not pauses:
                self._database_events.clear()

    async def _check_settings_after_writes(self) -> None:
        while True:
            await self._settings_written.wait()
            await anyio.sleep(_SETTINGS_PAUSE)
            try:
                self._settings.check()
            except Exception:
                log.exception("The settings could not be read again")

    # Watching.

    def _folders_to_watch(self) -> dict[str, bool]:
        """Each with whether to watch it in depth."""
        followers = self._state.subscribed_followers()
        wanted = {self._settings_folder: False, self._shared_folder: False} if followers else {}
        for follower in followers:
            for folder in follower.folders:
                wanted[folder.path] = folder.deep or wanted.get(folder.path, False)
        deep_folders = {folder for folder, deep in wanted.items() if deep}
        return {
            folder: deep
            for folder, deep in wanted.items()
            if not any(top != folder and paths.is_within(folder, top) for top in deep_folders)
        }

    async def _keep_watching(self) -> None:
        while True:
            await self._folders_changed.wait()
            wanted = self._folders_to_watch()
            if wanted == self._watched:
                continue
            self._watched = wanted
            try:
                begun = await anyio.to_thread.run_sync(self._watcher.watch, wanted, abandon_on_cancel=True)
            except Exception:
                log.exception("Folders could not be watched")
                continue
            # Anything could have happened there before the watch began.
            for folder in begun:
                self._take_event(ChangeEvent(folder, is_folder=True))

    # Polling.

    @property
    def tick_interval(self) -> float:
        """How long to wait before the next `tick`."""
        return _TICK if self._do_events_work() and not self._changed_without_event else _TICK_WITHOUT_EVENTS

    def _do_events_work(self) -> bool:
        return not self._watcher.is_blind and time.monotonic() >= self._distrust_events_until

    def tick(self) -> None:
        """It does whatever is due."""
        followers, now = self._state.followers(), time.monotonic()
        if not followers:
            return
        if any(follower.may_be_unsaved for follower in followers):
            self._saves_due.wake()
        if self._changed_without_event:
            # The last poll found these changes, and still no event has come: events do not work here.
            self._changed_without_event.clear()
            self._distrust_events_until = now + _DISTRUST_EVENTS_FOR
        events_work = self._do_events_work()
        is_poll_due = now - self._last_poll >= (_POLL if events_work else _WITHOUT_EVENTS).interval(self._poll_cost)
        if self._watcher.is_out_of_date(thorough=is_poll_due):
            self._watched = None
            self._folders_changed.wake()
        if is_poll_due or self._state.services.problems:
            self._settings.check()
        if is_poll_due:
            self._poll(now, _RESCAN if events_work else _WITHOUT_EVENTS)
        if now - self._last_look_at_ledger >= _LEDGER_INTERVAL:
            self._look_at_ledger(now)

    async def _save_in_turn(self) -> None:
        """Each save waits for the disk. Many in a row would hold up every chat's status."""
        while True:
            await self._saves_due.wait()
            unsaved = [follower for follower in self._state.followers() if follower.may_be_unsaved]
            for follower in unsaved:
                try:
                    follower.save_soon()
                except Exception:
                    log.exception("A save could not be started")
                await anyio.sleep(_SAVES_SPREAD_OVER / len(unsaved))

    def _poll(self, now: float, rescan: _Pace) -> None:
        followers, began = self._state.subscribed_followers(), time.process_time()
        for follower in followers:
            self._changed_without_event.update(follower.poll())
        self._last_poll, self._poll_cost = now, time.process_time() - began
        if now - self._last_rescan >= rescan.interval(sum(follower.search_cost for follower in followers)):
            self._last_rescan = now
            for follower in followers:
                follower.look_again()
                follower.wake()
        self._state.chats.close_unused()

    def _look_at_ledger(self, now: float) -> None:
        self._last_look_at_ledger = now
        stamp = stamp_if_any(self._state.services.ledger.path)
        if stamp != self._ledger_stamp:
            self._ledger_stamp = stamp
            for follower in self._state.followers():
                if follower.subscribers:
                    follower.notice_ledger_change()

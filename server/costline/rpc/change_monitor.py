"""Keeps the hub true to the disk: passes on hints, and polls for what hints can miss."""

import asyncio
import os
import time

import anyio

from costline.limits.caps import variable_problem
from costline.render.text import clean
from costline.rpc.connection import log
from costline.rpc.followers import ChatFollower
from costline.rpc.open_chats import OpenChats
from costline.settings import paths
from costline.settings.paths import real_path
from costline.sources.files import stamp_if_any
from costline.sources.source import ChangeEvent
from costline.sources.watcher import Watcher

# Each is the shortest interval in seconds, and the share of a core that stretches it for a large tree or home.
_POLL = 2.0, 0.0002  # Look at the files that are known.
_RESCAN = 10.0, 0.0002  # Look for new ones.
_WITHOUT_HINTS = 0.4, 0.02  # Do both, when hints are known not to arrive.
_LONGEST_INTERVAL = 120.0
_DISTRUST_FOR = 120.0
_SETTINGS_SETTLE = 0.05  # An editor empties a file before it writes it.


def _interval(rule: tuple[float, float], cost: float) -> float:
    return min(max(rule[0], cost / rule[1]), _LONGEST_INTERVAL)


def _settings_stamp() -> list[object]:
    # Something that is no regular file has no stamp, and must be refused all the same.
    return [
        stamp_if_any(path) or os.path.lexists(path)
        for path in (paths.config_file(), paths.prices_file(), paths.updated_prices_file())
    ]


class ChangeMonitor:
    def __init__(self, open_chats: OpenChats) -> None:
        self._open_chats, self._loop = open_chats, asyncio.get_running_loop()
        self._watcher = Watcher(self._from_thread)
        self._hints: dict[ChangeEvent, None] = {}
        self._must_watch = asyncio.Event()
        self._watched: dict[str, bool] = {}
        self._is_stale = False
        self._settings = _settings_stamp()
        self._settings_dir, self._board_dir = (
            real_path(paths.config_dir()),
            real_path(open_chats.services.shared_state.folder),
        )
        self._reported: set[str] = set()
        self._polled = self._rescanned = time.monotonic()
        self._poll_cost = 0.0
        self._unannounced: set[str] = set()
        self._distrust_until = 0.0
        open_chats.on_places_changed = self._must_watch.set

    def _from_thread(self, hint: ChangeEvent) -> None:
        # A busy writer raises the same hint many times; one in the queue is enough.
        if hint not in self._hints:
            self._hints[hint] = None
            self._loop.call_soon_threadsafe(self._hear, hint)

    def _hear(self, hint: ChangeEvent) -> None:
        self._hints.pop(hint, None)
        self._unannounced -= {hint.path, hint.path.removesuffix("-wal")}
        if paths.is_within(hint.path, self._settings_dir):
            self._loop.call_later(_SETTINGS_SETTLE, self.check_settings)
        elif paths.is_within(hint.path, self._board_dir):
            self._open_chats.push_all()
        else:
            for follower in self._open_chats.listeners:
                follower.hear(hint)

    def _places(self) -> dict[str, bool]:
        followers = self._open_chats.followers
        wanted = {self._settings_dir: False, self._board_dir: False} if followers else {}
        for folder, deep in (place for follower in followers for place in follower.places):
            wanted[folder] = deep or wanted.get(folder, False)
        tops = {folder for folder, deep in wanted.items() if deep}
        return {
            folder: deep
            for folder, deep in wanted.items()
            if not any(top != folder and paths.is_within(folder, top) for top in tops)
        }

    async def keep_watching(self) -> None:
        while True:
            await self._must_watch.wait()
            self._must_watch.clear()
            wanted = self._places()
            if wanted == self._watched and not self._is_stale:
                continue
            self._watched, self._is_stale = wanted, False
            try:
                begun = await anyio.to_thread.run_sync(self._watcher.watch, wanted, abandon_on_cancel=True)
            except Exception:
                log.exception("Folders could not be watched")
                self._watcher.is_blind = True
                continue
            # Anything could have happened there before the watch began.
            for folder in begun:
                self._hear(ChangeEvent(folder, is_folder=True))

    def check_settings(self) -> None:
        if (stamp := _settings_stamp()) != self._settings:
            self._settings = stamp
            self._open_chats.services.reload()
            self._reported.clear()
            for follower in self._open_chats.followers:
                follower.look_again()
                follower.wake()
            self._open_chats.push_all()
        self.report_problems()

    def report_problems(self) -> None:
        services = self._open_chats.services
        problems = [*services.problems, *services.project_problems, *filter(None, [variable_problem()])]
        if self._open_chats.connection.greeting:
            for problem in problems:
                if problem not in self._reported:
                    log.warning("%s", clean(problem))
                    self._open_chats.connection.show(f"costline: {clean(problem)}")
            self._reported = set(problems)

    def tick(self) -> None:
        open_chats, now = self._open_chats, time.monotonic()
        if not (open_chats.chats or open_chats.targets):
            return
        for chat in open_chats.chats:
            if chat.chat.is_unsaved and open_chats.services.ledger.is_worth_trying():
                chat.must_save = True
                chat.wake()
        if self._unannounced:
            self._unannounced, self._distrust_until = set(), now + _DISTRUST_FOR
        without_hints = self._watcher.is_blind or now < self._distrust_until
        is_polling = now - self._polled >= _interval(_WITHOUT_HINTS if without_hints else _POLL, self._poll_cost)
        if self._watcher.is_out_of_date(thorough=is_polling):
            self._is_stale = True
            self._must_watch.set()
        if is_polling or open_chats.services.problems:
            self.check_settings()
        if is_polling:
            self._poll(now, without_hints)

    def _poll(self, now: float, without_hints: bool) -> None:
        followers, began = self._open_chats.followers, time.process_time()
        for follower in followers:
            if isinstance(follower, ChatFollower):
                # If no event for these has come by the next tick, events do not work here.
                self._unannounced.update(follower.poll())
        self._polled, self._poll_cost = now, time.process_time() - began
        cost = sum(follower.search_cost for follower in followers)
        if now - self._rescanned >= _interval(_WITHOUT_HINTS if without_hints else _RESCAN, cost):
            self._rescanned = now
            for follower in followers:
                follower.look_again()
                follower.wake()
            self._open_chats.push_all()
        self._open_chats.retire()

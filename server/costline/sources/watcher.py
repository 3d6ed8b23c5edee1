"""Change events from the file system. An event only says where to look, and some are lost.

Network mounts give none. macOS gives none for a file until its writer closes it, and Windows
reports a deleted folder as a file.
"""

import os
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from costline.sources.source import ChangeEvent

_MOST_WATCHES = 24  # Each takes a thread.
_MOST_AWAITED = 32
# Without a filter, costline's own reads would raise events.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


def _inode(folder: str) -> int | None:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return None


class Watcher(events.FileSystemEventHandler):
    def __init__(self, tell: Callable[[ChangeEvent], None]) -> None:
        """`tell` is called on another thread."""
        self.is_blind = False  # Some folder exists and is not watched.
        self._tell = tell
        self._observer = Observer()
        self._watches: dict[tuple[str, bool], tuple[ObservedWatch, int | None]] = {}
        self._awaited: list[str] = []
        self._deleted: set[str] = set()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        is_folder = event.is_directory or isinstance(event, events.EventsLostEvent)
        if is_folder and isinstance(event, events.DirDeletedEvent | events.DirMovedEvent):
            # A folder that is made again can get the same inode.
            self._deleted |= {os.fsdecode(event.src_path)} & {folder for folder, _ in list(self._watches)}
        for path in filter(None, (event.src_path, event.dest_path)):
            self._tell(ChangeEvent(os.fsdecode(path), is_folder))

    def is_out_of_date(self, thorough: bool) -> bool:
        """Whether an awaited folder has appeared or a watched one has gone."""
        if self._deleted or any(os.access(folder, os.F_OK) and os.path.isdir(folder) for folder in self._awaited):
            return True
        return thorough and any(_inode(folder) != inode for (folder, _), (_, inode) in list(self._watches.items()))

    def watch(self, folders: dict[str, bool]) -> list[str]:
        """Watch just these, each in depth or not, the most important first. It blocks; returns those now begun."""
        try:
            return self._watch(folders)
        except Exception:
            self.is_blind = True
            raise

    def _watch(self, folders: dict[str, bool]) -> list[str]:
        deleted, self._deleted = self._deleted, set()
        existing = [place for place in folders.items() if os.path.isdir(place[0])]
        wanted = existing[:_MOST_WATCHES]
        for place, (watch, inode) in list(self._watches.items()):
            if place not in wanted or place[0] in deleted or _inode(place[0]) != inode:
                del self._watches[place]
                with suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        if wanted and not self._observer.is_alive():
            self._observer.start()
        begun = []
        for folder, deep in wanted:
            if (folder, deep) not in self._watches:
                with suppress(OSError):
                    inode = _inode(folder)
                    watch = self._observer.schedule(self, folder, recursive=deep, event_filter=_KINDS)
                    self._watches[folder, deep] = watch, inode
                begun.append(folder)
        self.is_blind = len(self._watches) < len(existing)
        self._awaited = [folder for folder in folders if (folder, folders[folder]) not in existing][:_MOST_AWAITED]
        return begun

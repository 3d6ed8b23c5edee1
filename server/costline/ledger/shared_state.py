"""Small files that processes leave for each other: caps, plan and context windows, notices, last good settings.

They are replaced atomically and lie outside the database, so a cap can be raised while it is locked.
Their JSON is stored by field name, so a renamed field would lose its value.
"""

import os
import stat
import time
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar
from zlib import crc32

import msgspec

from costline.settings.atomic_write import replace_file, write_atomically

T = TypeVar("T")

_LARGEST_ENTRY = 1 << 18
_DAY = 86_400
# How many seconds an untouched file is kept, by the start of its name. Caps are kept for good.
_KEPT_FOR = {"said-": 60 * _DAY, "chat-": 60 * _DAY, "windows-": 60 * _DAY, "today-": _DAY, ".": _DAY}


class DamagedEntryError(Exception):
    """An entry is there, and its value cannot be read."""


def _content(path: str, largest: int = -1) -> bytes | None:
    """None if there is no such file. Raises OSError."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise OSError("not a regular file")  # Opening a pipe would wait for ever.
        with open(path, "rb") as file:
            return file.read(largest)
    except (FileNotFoundError, NotADirectoryError):
        return None


@lru_cache(maxsize=1024)  # A server asks for the same few names after every append.
def _name_ending(name: str) -> str:
    # Names come from session files, so only their plain characters reach the file system.
    plain = "".join(character for character in name[-80:] if character.isascii() and character.isalnum())
    return f"-{plain}-{crc32(name.encode(errors='replace')):08x}"


class SharedState:
    """Values by topic and name. Each is one file, which a reader sees whole or not at all."""

    def __init__(self, state_dir: str) -> None:
        self._state_dir = state_dir
        self.folder = os.path.join(state_dir, "board")

    def read(self, topic: str, name: str, kind: type[T]) -> T | None:
        """For values that can be done without. A damaged entry counts as none."""
        try:
            return self.read_or_fail(topic, name, kind)
        except DamagedEntryError:
            return None

    def read_or_fail(self, topic: str, name: str, kind: type[T]) -> T | None:
        """None if there is no such entry. Raises DamagedEntryError."""
        try:
            data = _content(self._path(topic, name), _LARGEST_ENTRY)
            return None if data is None else msgspec.json.decode(data, type=kind)
        except (OSError, ValueError, RecursionError):
            raise DamagedEntryError from None

    def write(self, topic: str, name: str, value: object) -> None:
        """None removes the entry. Raises OSError."""
        self._replace(self._path(topic, name), None if value is None else msgspec.json.encode(value))

    def keep_copy(self, path: str) -> None:
        """Of a small file, for `copy_of`. If the file is gone, so is the copy."""
        copy = self._path("copy", path)
        with suppress(OSError, ValueError):  # A folder's name from a session file can hold a null character.
            data = _content(path)
            if data != _content(copy, largest=len(data or b"") + 1):
                self._replace(copy, data)

    def copy_of(self, path: str) -> str | None:
        copy = self._path("copy", path)
        return copy if os.path.exists(copy) else None

    def claim(self, chat: str, notice: str) -> bool:
        """True for the first process to ask, and whenever that cannot be recorded."""
        path = self._path(f"said-{crc32(notice.encode(errors='replace')):08x}", chat)
        try:
            self._make_folders()
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError:
            return not os.path.exists(path)
        return True

    def forget(self, names: list[str]) -> None:
        """Remove whatever is filed under these names, in any topic. Raises OSError."""
        endings = tuple(map(_name_ending, names))
        for entry in self._entries():
            if entry.name.endswith(endings):
                os.remove(entry.path)

    def prune(self) -> None:
        """Remove files that are too old to matter."""
        for entry in self._entries():
            for start, seconds in _KEPT_FOR.items():
                with suppress(OSError):
                    if entry.name.startswith(start) and time.time() - entry.stat().st_mtime > seconds:
                        os.remove(entry.path)

    def _entries(self) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(self.folder))
        except OSError:
            return []

    def _path(self, topic: str, name: str) -> str:
        return os.path.join(self.folder, topic + _name_ending(name))

    def _make_folders(self) -> None:
        for folder in (self._state_dir, self.folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)

    def _replace(self, path: str, data: bytes | None) -> None:
        if data is None:
            # Windows refuses to remove a file that a reader has open, and `replace_file` waits for the reader.
            removed = os.path.join(self.folder, f".removed.{os.getpid()}")
            with suppress(FileNotFoundError):
                replace_file(path, removed)
                os.remove(removed)
        else:
            self._make_folders()
            write_atomically(path, data)

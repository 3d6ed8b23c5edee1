"""Small files that processes leave for each other: caps, plan and context windows, notices, last good settings.

They are replaced atomically and lie outside the database, so a cap can be raised while it is locked.
"""

import os
from contextlib import suppress
from typing import TypeVar
from zlib import crc32

import msgspec

T = TypeVar("T")


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


class SharedState:
    def __init__(self, state_dir: str) -> None:
        self._state_dir = state_dir
        self.folder = os.path.join(state_dir, "board")

    def _path(self, topic: str, name: str) -> str:
        # Names come from session files, so only their plain characters reach the file system.
        plain = "".join(character for character in name[-80:] if character.isascii() and character.isalnum())
        return os.path.join(self.folder, f"{topic}-{plain}-{crc32(name.encode(errors='replace')):08x}")

    def _prepare(self) -> None:
        for folder in (self._state_dir, self.folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)

    def read(self, topic: str, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode(data, type=kind) if (data := _content(self._path(topic, name))) else None
        except (OSError, ValueError):
            return None

    def write(self, topic: str, name: str, value: object) -> None:
        """None removes the entry. Raises OSError."""
        self._replace(self._path(topic, name), None if value is None else msgspec.json.encode(value))

    def keep_copy(self, path: str) -> None:
        """Of a small file, for `copy_of`. If the file is gone, so is the copy."""
        copy = self._path("copy", path)
        with suppress(OSError):
            if (data := _content(path)) != _content(copy):
                self._replace(copy, data)

    def copy_of(self, path: str) -> str | None:
        return copy if os.path.exists(copy := self._path("copy", path)) else None

    def _replace(self, path: str, data: bytes | None) -> None:
        if data is None:
            with suppress(FileNotFoundError):
                os.remove(path)
            return
        self._prepare()
        draft = f"{path}.{os.getpid()}.tmp"
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(data)
            os.replace(draft, path)
        except OSError:
            with suppress(OSError):
                os.remove(draft)
            raise

    def claim(self, name: str) -> bool:
        """True for the first process to ask, and whenever that cannot be recorded."""
        try:
            self._prepare()
            os.close(os.open(self._path("said", name), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError:
            return not os.path.exists(self._path("said", name))
        return True

"""Small files that processes leave for each other: caps, plan windows, context windows and notices.

They are replaced atomically and lie outside the database, so a cap can be raised while it is locked.
"""

import os
from contextlib import suppress
from typing import TypeVar
from zlib import crc32

import msgspec

T = TypeVar("T")


class Board:
    def __init__(self, state_dir: str) -> None:
        self._state_dir = state_dir
        self.folder = os.path.join(state_dir, "board")

    def _path(self, topic: str, name: str) -> str:
        # Names come from session files, so only their plain characters reach the file system.
        plain = "".join(character for character in name[:80] if character.isascii() and character.isalnum())
        return os.path.join(self.folder, f"{topic}-{plain}-{crc32(name.encode(errors='replace')):08x}.json")

    def _prepare(self) -> None:
        for folder in (self._state_dir, self.folder):
            os.makedirs(folder, mode=0o700, exist_ok=True)

    def read(self, topic: str, name: str, kind: type[T]) -> T | None:
        try:
            with open(self._path(topic, name), "rb") as file:
                return msgspec.json.decode(file.read(), type=kind)
        except (OSError, ValueError):
            return None

    def write(self, topic: str, name: str, value: object) -> None:
        """None removes the entry. Raises OSError."""
        path = self._path(topic, name)
        if value is None:
            with suppress(FileNotFoundError):
                os.remove(path)
            return
        self._prepare()
        draft = f"{path}.{os.getpid()}.tmp"
        try:
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(msgspec.json.encode(value))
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

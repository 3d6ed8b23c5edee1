"""Gemini CLI keeps a project's folder in a file beside its chats."""

import msgspec

from costline.sources.files import read_start, stamp_if_any
from costline.sources.source import Stamp
from costline.sources.supplemented import Extra, SupplementState

_LONGEST_PATH = 4096


class ProjectRoot:
    """The folder that a project's chats ran in. No chat records it."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._stamp: Stamp | None = None
        self._state = SupplementState()

    def state(self) -> SupplementState:
        if (stamp := stamp_if_any(self._file)) != self._stamp:
            folder = read_start(self._file, _LONGEST_PATH).decode("utf-8-sig", errors="replace").strip()
            self._stamp, self._state = stamp, SupplementState(status=msgspec.json.encode({"projectRoot": folder}))
        return self._state

    def read(self, after: int) -> tuple[SupplementState, list[Extra]]:
        return self.state(), []

    def time_alone(self) -> int:
        return 0

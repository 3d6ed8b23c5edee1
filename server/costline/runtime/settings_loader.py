"""Loads settings files so that a broken edit changes nothing: the last good version holds, in a new process too."""

from collections.abc import Callable
from typing import TypeVar

from costline.ledger.shared_state import SharedState
from costline.model.errors import UserError

T = TypeVar("T")


class SettingsLoader:
    def __init__(self, shared_state: SharedState) -> None:
        self._board = shared_state
        self.faults: dict[str, str] = {}

    def load(self, path: str, parse: Callable[[str], T], strict: bool, in_use: T | None = None) -> T | None:
        """With `strict`, raises UserError for a bad file. Otherwise None means that no version of it was ever good."""
        self.faults.pop(path, None)
        try:
            found = parse(path)
        except UserError as error:
            if strict:
                raise
            earlier = self._last_good(path, parse) or in_use
            outcome = "The last good version holds." if earlier else "Nothing in it is in force."
            self.faults[path] = f"{str(error).rstrip('.')}. {outcome}"
            return earlier
        self._board.keep_copy(path)
        return found

    def _last_good(self, path: str, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(copy) if (copy := self._board.copy_of(path)) else None
        except UserError:
            return None

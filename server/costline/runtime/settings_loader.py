"""Loads settings files so that a broken edit changes nothing: the last good version holds, in a new process too."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from costline.ledger.shared_state import SharedState
from costline.model.errors import UserError

T = TypeVar("T")


class Loaded(Generic[T]):
    def __init__(self, value: T | None, problem: str | None) -> None:
        self.value = value  # None if no version of the file was ever good.
        self.problem = problem


class SettingsLoader:
    def __init__(self, shared_state: SharedState) -> None:
        self._shared_state = shared_state

    def load(self, path: str, parse: Callable[[str], T], strict: bool, in_use: T | None) -> Loaded[T]:
        """With `strict`, raises UserError for a bad file. `in_use` holds if no good version could be kept."""
        try:
            found = parse(path)
        except UserError as error:
            if strict:
                raise
            earlier = self._last_good(path, parse) or in_use
            outcome = "The last good version holds." if earlier else "Nothing in it is in force."
            return Loaded(earlier, f"{str(error).rstrip('.')}. {outcome}")
        self._shared_state.keep_copy(path)
        return Loaded(found, None)

    def forget(self, path: str) -> None:
        """Drop the last good version of a file that is gone."""
        self._shared_state.keep_copy(path)

    def _last_good(self, path: str, parse: Callable[[str], T]) -> T | None:
        with suppress(UserError):
            if copy := self._shared_state.copy_of(path):
                return parse(copy)
        return None

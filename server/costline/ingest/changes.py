"""How tracked sessions tell their chat what has changed."""

from msgspec import Struct


class Changes(Struct, frozen=True):
    paths: set[str]  # The sources whose figures or words may differ.
    must_link: bool  # Something changed that can change the shape of a tree.
    new_keys: dict[str, list[str]]  # The calls that each source gained. It is not filled in when `must_link` is set.


class ChangeLog:
    """Shared by the sessions of one set. It collects their changes until somebody takes them."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._must_link = False
        self._new_keys: dict[str, list[str]] = {}

    @property
    def is_empty(self) -> bool:
        return not self._paths

    @property
    def must_link(self) -> bool:
        return self._must_link

    def figures_changed(self, path: str) -> None:
        self._paths.add(path)

    def links_changed(self, path: str) -> None:
        self._paths.add(path)
        self._must_link = True

    def calls_added(self, path: str, keys: list[str]) -> None:
        if not self._must_link:
            self._new_keys.setdefault(path, []).extend(keys)

    def take(self) -> Changes:
        changes = Changes(self._paths, self._must_link, self._new_keys)
        self._paths, self._must_link, self._new_keys = set(), False, {}
        return changes

"""What the engine needs from an agent: where its files lie, how to read them and how they link up."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from costline.model.agent_name import AgentName
from costline.model.facts import SessionFile, SessionHeader
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import is_within

if TYPE_CHECKING:
    from costline.agents.reader import Reader

TableWindow = Callable[[str, int, str | None], int | None]


class FileDiscovery(Protocol):
    """The file system as it has been: deleted files that the ledger knows are still listed."""

    def files(self, folder: str, deep: bool = False, shun: str | None = None) -> list[str]:
        """With `shun`, it need not look in a folder whose name with that ending is a file's."""

    def head(self, path: str) -> SessionHeader | None: ...

    def exists(self, path: str) -> bool: ...


class Agent(ABC):
    name: ClassVar[AgentName]
    version: ClassVar[int]  # Raise it when a reader changes: files that still exist are then read again.
    subfolders: ClassVar[tuple[str, ...]]  # Where sessions lie within the agent's own folder.
    repeats_across_sessions: ClassVar[bool] = False  # Whether one call can appear in several sessions of a tree.
    has_header: ClassVar[bool] = True
    records_windows: ClassVar[bool] = False  # Whether a chat on a plan always has its plan windows in its files.

    def __init__(self, configured: Iterable[str]) -> None:
        self.homes = [os.path.realpath(folder) for folder in self.default_homes()]
        roots = [os.path.join(home, name) for home in self.homes for name in self.subfolders]
        for folder in map(os.path.expanduser, configured):
            inner = [os.path.join(folder, name) for name in self.subfolders]
            roots += inner if any(map(os.path.isdir, inner)) else [folder]
            self.homes.append(os.path.realpath(folder))
        self.roots = list(dict.fromkeys(map(os.path.realpath, [*roots, *self.other_roots()])))
        self._prefixes = tuple(os.path.normcase(os.path.join(root, "")) for root in self.roots)

    def holds(self, path: str) -> bool:
        return os.path.normcase(path).startswith(self._prefixes)

    def account_of(self, path: str | None) -> str:
        """Names the login that a chat ran under: each of an agent's own folders has one."""
        if path and not any(is_within(path, root) for root in self.roots[: len(self.subfolders)]):
            for name in self.subfolders:
                if folder := path.rpartition(f"{os.sep}{name}{os.sep}")[0]:
                    return f"{self.name} {folder}"
        return f"{self.name} {self.homes[0]}"

    def cover(self, folder: str) -> str | None:
        """A folder to watch in depth in place of this one, since each separate watch is costly."""
        return next((root for root in self.roots if is_within(folder, root)), None)

    @abstractmethod
    def default_homes(self) -> list[str]: ...

    def other_roots(self) -> list[str]:
        return []

    @abstractmethod
    def wants(self, name: str) -> bool:
        """Whether a file of this name can hold anything that counts."""

    @abstractmethod
    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        """Whether these are the first entries of one of this agent's sessions."""

    @abstractmethod
    def reader(self, path: str) -> "type[Reader[Any]]": ...

    @abstractmethod
    def id_in_name(self, path: str) -> str | None:
        """The session id, if the path alone gives it."""

    @abstractmethod
    def may_be_chat(self, path: str) -> bool:
        """False if the path alone shows that this is no chat's own file."""

    def is_child(self, head: SessionHeader) -> bool:
        """True if the head alone shows that this is a subagent."""
        return False

    def may_be_in(self, path: str, folder: str) -> bool:
        """Whether the path suggests that the chat has moved to `folder` from where it began."""
        return False

    def read_by_default(self, path: str) -> bool:
        """False for a copy that is read only when `named` asks for it."""
        return True

    @abstractmethod
    def related(self, seed: str, files: dict[str, SessionFile], discovery: FileDiscovery) -> Iterable[str]:
        """Files that may belong to the tree of `seed`, given those read so far. Asked until it names no more."""

    def named(self, files: dict[str, SessionFile], discovery: FileDiscovery) -> Iterable[str]:
        """Files that those read so far point to, wherever they lie."""
        return ()

    @abstractmethod
    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        """The sessions in any set of files. The result must not depend on their order."""

    def title(self, session_id: str) -> str | None:
        """A title that is kept outside the session's files."""
        return None

    def refresh_windows(self) -> object:
        """Look again at the settings behind `window`. The result changes when they have."""
        return None

    def window(self, last_reply: LastReply, table: TableWindow) -> int | None:
        """The context window of a call that records none."""
        return table(last_reply.model, last_reply.time, last_reply.provider)

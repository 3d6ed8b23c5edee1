"""What costline needs from an agent: where its sessions are stored, how to read them and how they link up.

A source is named by its file's path. One of several sessions in a database is named `<database>#<id>`.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from costline.model.agent_name import AgentName
from costline.model.facts import Facts, SessionFile, SessionHeader
from costline.model.rows import Call, Row
from costline.model.sums import LastReply
from costline.model.tree import Node
from costline.settings.paths import is_within
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource, Stamp

if TYPE_CHECKING:
    from costline.agents.hook import HookInput
    from costline.agents.parts import Parts
    from costline.agents.reader import Reader
    from costline.agents.statusline import StatusLineInput

# Looks up a context window in the price table, by model, time and provider.
TableWindow = Callable[[str, int, str | None], int | None]


class Discovery(Protocol):
    """The agent's sources as they have been: deleted ones that the ledger knows are still listed."""

    def sources(self, folder: str, deep: bool = False, skip_beside: str | None = None) -> list[str]:
        """With `skip_beside`, it need not enter a folder whose name plus that ending is a file's name."""

    def selection(
        self, root: str, purpose: str, is_of_use: Callable[[str], bool], skip_beside: str | None = None
    ) -> list[str]:
        """The sources under a root, less any number of those that are of no use. It is quick however many those are.

        An answer of False is remembered under `purpose`, so it must rest on nothing but the name and the header.
        """

    def watch(self, file: str) -> None:
        """Have the search made again when a database changes, if the agent queried it without listing its folder."""

    def remembered(self, prefix: str) -> list[str]:
        """The sources in the ledger whose names begin so, whether or not they still exist."""

    def header(self, path: str) -> SessionHeader | None: ...

    def exists(self, path: str) -> bool: ...


class Agent(ABC):
    """One coding agent. Subclasses live in `agents/<name>/agent.py`, and are listed in `agents/__init__.py`."""

    name: ClassVar[AgentName]
    display_name: ClassVar[str]
    version: ClassVar[int]  # Raise it when a reader changes: sources that still exist are then read again.
    subfolders: ClassVar[tuple[str, ...]]  # Where sessions lie within the agent's own folder.
    repeats_across_sessions: ClassVar[bool] = False  # Whether one call can appear in several sessions of a tree.
    has_header: ClassVar[bool] = True  # Whether a session's first record always says who it is.
    projects_move_sessions: ClassVar[bool] = False  # Whether a project can have a session folder of its own.
    resembles_another: ClassVar[bool] = False  # Whether another agent would take its lines for its own.
    records_plan_windows: ClassVar[bool] = False  # Whether a chat on a plan always has its plan windows in its files.
    # What the agent's client cannot stop at a cap, as a clause such as "a running subagent is not stopped".
    cap_gap: ClassVar[str | None] = None

    def __init__(self, configured_roots: Iterable[str]) -> None:
        self.homes = [os.path.realpath(folder) for folder in self.default_homes()]
        roots = [os.path.join(home, name) for home in self.homes for name in self.subfolders]
        for folder in map(os.path.expanduser, configured_roots):
            inner = [os.path.join(folder, name) for name in self.subfolders]
            roots += inner if any(map(os.path.isdir, inner)) else [folder]
            self.homes.append(os.path.realpath(folder))
        self.roots = list(dict.fromkeys(map(os.path.realpath, [*roots, *self.other_roots()])))
        self._root_prefixes = tuple(os.path.normcase(os.path.join(root, "")) for root in self.roots)

    # Where sessions are stored.

    @abstractmethod
    def default_homes(self) -> list[str]:
        """The agent's own folders, the usual one first."""

    def other_roots(self) -> list[str]:
        return []

    def sources_of_project(self, project: str, discovery: Discovery) -> Iterable[str]:
        """Those that a project's settings keep outside the roots. Asked only with `projects_move_sessions`."""
        return ()

    def holds(self, path: str) -> bool:
        """Whether a source lies under one of the roots."""
        return os.path.normcase(path).startswith(self._root_prefixes)

    def is_searched_in_depth(self, folder: str) -> bool:
        """False for a root whose subfolders hold no sessions."""
        return True

    def watched_root(self, folder: str) -> str | None:
        """A folder to watch in depth in place of this one, since each separate watch is costly."""
        return next((root for root in self.roots if is_within(folder, root)), None)

    def account_of(self, path: str | None) -> str:
        """Names the login that a chat ran under: each of an agent's own folders has one."""
        if path and not any(is_within(path, root) for root in self.roots[: len(self.subfolders)]):
            for name in self.subfolders:
                if folder := path.rpartition(f"{os.sep}{name}{os.sep}")[0]:
                    return f"{self.name} {folder}"
        return f"{self.name} {self.homes[0]}"

    @abstractmethod
    def wants(self, file_name: str) -> bool:
        """Whether a file of this name can hold anything that counts."""

    def sources_in(self, file: str) -> Iterable[str]:
        """The sources in a wanted file. Raises OSError if they cannot be listed."""
        return (file,)

    def source_with_id(self, session_id: str) -> str | None:
        """Where a session is, if that can be found without a search of all the roots."""
        return None

    def recent_sources_in(self, file: str) -> Iterable[str]:
        """Those that were begun or prompted last, for a look after each change to the file. Raises OSError too."""
        return self.sources_in(file)

    def database_of(self, changed_file: str) -> str | None:
        """The database of sessions that a change to this file may have changed: itself, or the one it is the log of."""
        return None

    def supplement_of(self, path: str) -> str | None:
        """A database that holds more of this source, and no other session of its tree."""
        return None

    def source(self, path: str) -> SessionSource:
        return JsonLines(path)

    def stamp_of_listed(self, path: str) -> Stamp | None:
        """Of a source that was just listed, so it may be as old as the listing. A report asks for thousands.

        It can raise OSError for one that has gone since.
        """
        return self.source(path).stamp()

    def modified(self, path: str) -> int:
        """When a source was last written, in Unix milliseconds. 0 if that cannot be told."""
        try:
            stamp = self.source(path).stamp()
        except OSError:
            return 0
        return stamp.modified // 10**6 if stamp else 0

    # What a source's name or opening says.

    @abstractmethod
    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        """Whether these are the first lines of one of this agent's sessions."""

    @abstractmethod
    def id_in_name(self, path: str) -> str | None:
        """The session id, if the name alone gives it."""

    @abstractmethod
    def may_be_chat(self, path: str) -> bool:
        """False if the name alone shows that this is no chat's own source."""

    def is_child(self, header: SessionHeader) -> bool:
        """True if the header alone shows that this is a subagent."""
        return False

    def may_be_subagent(self, facts: Facts) -> bool:
        """Whether a source that looks like a chat's must be linked with others to be sure."""
        return self.has_header and facts.parent is not None

    def is_description(self, path: str) -> bool:
        """Whether a source only describes a session that is stored elsewhere, so that damage to it hides no call."""
        return False

    def may_be_in(self, path: str, folder: str) -> bool:
        """Whether the name suggests that the chat has moved to `folder` from where it began."""
        return False

    def read_by_default(self, path: str) -> bool:
        """False for a copy that is read only when `named` asks for it."""
        return True

    def own_folder(self, chat_path: str) -> str:
        """The folder, if it exists, that holds only what belongs to this chat."""
        return os.path.splitext(chat_path)[0]

    def may_hold_children(self, folder: str, chat_path: str) -> bool:
        """Whether a chat's subagents can lie in a folder that is not its own."""
        return True

    # Reading and linking.

    @abstractmethod
    def reader(self, path: str) -> "type[Reader[Any]]": ...

    def same_calls(self, keys: Set[str], other_keys: Set[str]) -> Set[str]:
        """Those of `keys` whose calls are also among `other_keys`, in two copies of one session."""
        return keys & other_keys

    def may_reuse_key(self, key: str) -> bool:
        """Whether other calls can have this key too. One is then a copy of another only if their inputs agree."""
        return False

    def without_overlap(self, streams: dict[str, list[Row]], kept: list[Call]) -> dict[str, list[Row]]:
        """A source's rows, less any spend that it now gives in a lump and that the kept calls already account for."""
        return streams

    @abstractmethod
    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterable[str]:
        """Sources that may belong to the tree of `seed`, given those read so far. Asked until it names no more."""

    def named(self, files: dict[str, SessionFile], discovery: Discovery) -> Iterable[str]:
        """Sources that those read so far point to, wherever they lie."""
        return ()

    @abstractmethod
    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        """The sessions in any set of sources. It does no I/O, and the result must not depend on their order."""

    def link_keys(self, file: SessionFile) -> Iterable[str | None]:
        """Names that tie a source to others, so that a report need link again only what a change can affect.

        If one source can change what `link` or `named` makes of another, a chain of shared keys must join the two.
        A key too many only costs time. A file that has not been read is given with blank facts.
        """
        facts = file.facts
        yield from (facts.id, facts.parent, facts.source, facts.forked_from, facts.base[0] if facts.base else None)
        yield from (*facts.marks, *facts.origins)
        yield from (link.run for link in (facts.links or {}).values())

    def parts_of(self, nodes: list[Node]) -> "Parts":
        """For a team's totals: which of a chat's calls its summaries can stand for. The chat's own node is first."""
        from costline.agents.parts import Parts

        return Parts()

    # What the agent keeps beside its sessions.

    def title(self, session_id: str) -> str | None:
        """A title that is kept outside the session's sources."""
        return None

    def load_context_windows(self) -> object:
        """Read the settings behind `context_window`, if they have changed. The result then changes too."""
        return None

    def context_window(self, reply: LastReply, table: TableWindow) -> int | None:
        """Of a call that records none. It reads only memory."""
        return table(reply.model, reply.time, reply.provider)

    # costline's client inside the agent.

    def why_caps_fail(self, cwd: str | None) -> str | None:
        """Why nothing would stop a chat in this folder at a cap, as a clause that says what to do. None if all is well.

        A status line asks whenever it shows a cap, so this reads a few small files at most, and never raises.
        """
        return f"costline is not installed in it; run `costline install {self.name}`"

    def why_caps_fail_on_a_closer_look(self, cwd: str | None) -> str | None:
        """The same for causes that are slow to find, or that hold although part of the client is known to run.

        Only the budget command and `doctor` ask.
        """
        return None

    @classmethod
    def status_line_input(cls) -> "type[StatusLineInput] | None":
        """The dialect of the agent's status line, if it has one."""
        return None

    @classmethod
    def hook_input(cls) -> "type[HookInput] | None":
        """The dialect of the agent's hooks, if it has any."""
        return None

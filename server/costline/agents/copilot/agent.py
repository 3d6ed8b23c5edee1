"""Where GitHub Copilot CLI's files lie."""

import os
from collections.abc import Iterable, Set
from typing import TYPE_CHECKING, Any

from costline.agents.agent import Agent, Discovery
from costline.agents.copilot import names
from costline.model.facts import SessionFile
from costline.model.tree import Node, best_first, sessions_in_streams
from costline.settings.paths import from_environment, home
from costline.sources.files import read_start
from costline.sources.lenient_json import decode_any
from costline.sources.lines import JsonLines
from costline.sources.source import SessionSource

if TYPE_CHECKING:
    from costline.agents.copilot.store import UsageStore
    from costline.agents.hook import HookInput
    from costline.agents.parts import Parts
    from costline.agents.reader import Reader
    from costline.agents.statusline import StatusLineInput

_LARGEST_DESCRIPTION = 1 << 16


class CopilotAgent(Agent):
    """A chat is named by its file of events, even when only its rows in the database are left."""

    name = "copilot"
    display_name = "Copilot CLI"
    version = 1
    subfolders = (names.SESSIONS,)
    has_header = False
    cap_gap = (
        "a running turn is paused rather than ended, compaction is not stopped, and /ask is neither stopped nor counted"
    )

    def __init__(self, configured_roots: Iterable[str]) -> None:
        super().__init__(configured_roots)
        self._stores: dict[str, UsageStore] = {}

    def default_homes(self) -> list[str]:
        return [from_environment("COPILOT_HOME") or home(".copilot")]

    def other_roots(self) -> list[str]:
        return self.homes  # For the database.

    def is_searched_in_depth(self, folder: str) -> bool:
        # Copilot's own folder also holds the unpacked program.
        return not any(folder == os.path.dirname(root) for root in self.roots if root.endswith(names.SESSIONS))

    def watched_root(self, folder: str) -> str | None:
        return None  # Each chat has several subfolders, so its own folder is far cheaper to watch than a root.

    def wants(self, file_name: str) -> bool:
        return file_name in (names.EVENTS, names.STORE)

    def sources_in(self, file: str) -> Iterable[str]:
        return _events_paths(file, self._store(file).session_ids()) if file.endswith(names.STORE) else (file,)

    def recent_sources_in(self, file: str) -> Iterable[str]:
        return _events_paths(file, self._store(file).recent_session_ids()) if file.endswith(names.STORE) else (file,)

    def database_of(self, changed_file: str) -> str | None:
        database = changed_file.removesuffix("-wal")
        return database if os.path.basename(database) == names.STORE else None

    def supplement_of(self, path: str) -> str | None:
        return names.store_path(path) if names.session_id(path) else None

    def source(self, path: str) -> SessionSource:
        session = names.session_id(path)
        if session is None:
            return JsonLines(path)
        from costline.agents.copilot.shapes import time_of_event
        from costline.agents.copilot.store import SessionRows
        from costline.sources.supplemented import SupplementedSource

        rows = SessionRows(self._store(names.store_path(path)), session)
        return SupplementedSource(JsonLines(path), rows, time_of_event)

    def _store(self, path: str) -> "UsageStore":
        from costline.agents.copilot.store import UsageStore

        if path not in self._stores:
            self._stores[path] = UsageStore(path)
        return self._stores[path]

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        return opening[0].get("type") == "session.start"

    def reader(self, path: str) -> "type[Reader[Any]]":
        from costline.agents.copilot.events import EventReader

        return EventReader

    def same_calls(self, keys: Set[str], other_keys: Set[str]) -> Set[str]:
        from costline.agents.copilot.keys import same_calls

        return same_calls(keys, other_keys)

    def id_in_name(self, path: str) -> str | None:
        return names.session_id(path)

    def may_be_chat(self, path: str) -> bool:
        return True

    def own_folder(self, chat_path: str) -> str:
        return os.path.dirname(chat_path)

    def may_hold_children(self, folder: str, chat_path: str) -> bool:
        return False

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterable[str]:
        if store := self.supplement_of(seed):
            discovery.watch(store)
        return ()

    def link_keys(self, file: SessionFile) -> Iterable[str | None]:
        return file.facts.id, names.session_id(file.path)

    def why_caps_fail(self, cwd: str | None) -> str | None:
        from costline.agents.copilot.enforcement import is_installed, why_hooks_are_off

        return why_hooks_are_off(self.homes[0], cwd) if is_installed(self.homes[0]) else super().why_caps_fail(cwd)

    @classmethod
    def hook_input(cls) -> "type[HookInput]":
        from costline.agents.copilot.hook import Input

        return Input

    @classmethod
    def status_line_input(cls) -> "type[StatusLineInput]":
        from costline.agents.copilot.statusline import Input

        return Input

    def parts_of(self, nodes: list[Node]) -> "Parts":
        from costline.agents.copilot.parts import Processes

        return Processes()

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        chats: dict[str, list[SessionFile]] = {}
        for path, file in files.items():
            if chat_id := file.facts.id or names.session_id(path):
                chats.setdefault(chat_id, []).append(file)
        trees = (sessions_in_streams(chat_id, best_first(copies)) for chat_id, copies in chats.items())
        return [node for tree in trees for node in tree.values()]

    def title(self, session_id: str) -> str | None:
        for root in self.roots if names.is_plain(session_id) else ():
            description = read_start(os.path.join(root, session_id, "workspace.yaml"), _LARGEST_DESCRIPTION)
            for line in description.splitlines():
                # The name is at first the first prompt, even one that costline's hook answered.
                if line.startswith(b"name: ") and not line.startswith(b"name: costline "):
                    return _yaml_string(line.removeprefix(b"name: ").strip())
        return None


def _events_paths(store: str, session_ids: list[str]) -> list[str]:
    folder = os.path.dirname(store)
    return [names.events_path(folder, session) for session in session_ids if names.is_plain(session)]


def _yaml_string(value: bytes) -> str | None:
    """None for one that takes several lines, as only a name that repeats the first prompt does."""
    if value.startswith(b'"'):
        decoded = decode_any(value)
        return decoded if isinstance(decoded, str) else None
    text = value.decode(errors="replace")
    if text.startswith("'"):
        return text[1:].removesuffix("'").replace("''", "'")
    return None if text.startswith(("|", ">")) or text == "null" else text

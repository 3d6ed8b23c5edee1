"""Where OpenCode's sessions lie."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from costline.agents.agent import Agent, Discovery, TableWindow
from costline.agents.opencode import names
from costline.model.facts import SessionFile, SessionHeader
from costline.model.rows import Call, Row
from costline.model.sums import LastReply, own_calls
from costline.model.tree import Node
from costline.settings.paths import from_environment, real_path, xdg_folder
from costline.sources.source import SessionSource, Stamp

if TYPE_CHECKING:
    from costline.agents.opencode.catalogue import ModelWindows
    from costline.agents.opencode.database import OpenCodeDatabase
    from costline.agents.parts import Parts
    from costline.agents.reader import Reader

_MOST_RECENT = 16
_JSON_MESSAGES = tuple(os.path.join("", "storage", kind, "") for kind in ("message", "part"))


class OpenCodeAgent(Agent):
    name = "opencode"
    display_name = "OpenCode"
    version = 2
    subfolders = ("", names.JSON_SESSIONS)
    database_variable: ClassVar[str] = "OPENCODE_DB"

    def __init__(self, configured_roots: Iterable[str]) -> None:
        named = from_environment(self.database_variable)
        is_file = named and named != ":memory:"
        self._named_database = real_path(os.path.join(self.default_homes()[0], named or "")) if is_file else None
        self._databases: dict[str, OpenCodeDatabase] = {}
        self._windows: ModelWindows | None = None
        super().__init__(configured_roots)

    def default_homes(self) -> list[str]:
        return [os.path.join(xdg_folder("XDG_DATA_HOME", ".local", "share"), self.name)]

    def other_roots(self) -> list[str]:
        return [os.path.dirname(self._named_database)] if self._named_database else []

    def holds(self, path: str) -> bool:
        if names.is_in_database(path):
            return os.path.dirname(path) in self.roots
        return names.session_id(path) is not None and super().holds(path)

    def is_searched_in_depth(self, folder: str) -> bool:
        """The folder of the databases also holds snapshots and worktrees of whole projects."""
        return folder.endswith(names.JSON_SESSIONS)

    def watched_root(self, folder: str) -> str | None:
        return folder if os.path.basename(folder) == "storage" else None

    def wants(self, file_name: str) -> bool:
        return self._is_database(file_name) or names.is_json_session(file_name)

    def _is_database(self, file_name: str) -> bool:
        if self._named_database and file_name == os.path.basename(self._named_database):
            return True
        return file_name == f"{self.name}.db" or (file_name.startswith(f"{self.name}-") and file_name.endswith(".db"))

    def sources_in(self, file: str) -> Iterable[str]:
        if not self._is_database(os.path.basename(file)):
            return (file,)
        return [f"{file}#{session_id}" for session_id in self._database(file).session_ids()]

    def source_with_id(self, session_id: str) -> str | None:
        if not session_id.startswith("ses"):
            return None
        paths = (f"{database}#{session_id}" for root in self.roots for database in self._databases_in(root))
        return next((path for path in paths if names.session_id(path) == session_id and self.modified(path)), None)

    def recent_sources_in(self, file: str) -> Iterable[str]:
        if not self._is_database(os.path.basename(file)):
            return (file,)
        return [f"{file}#{session_id}" for session_id in self._database(file).latest_session_ids(_MOST_RECENT)]

    def database_of(self, changed_file: str) -> str | None:
        file = changed_file.removesuffix("-wal")
        if self._is_database(os.path.basename(file)):
            return file
        # The JSON files of all sessions' messages and parts are one store, which goes by the name of one folder.
        above = os.path.dirname(os.path.dirname(file))
        if file.endswith(".json") and os.path.join(above, "").endswith(_JSON_MESSAGES):
            return os.path.join(os.path.dirname(above), "message")
        return None

    def _database(self, path: str) -> "OpenCodeDatabase":
        if path not in self._databases:
            from costline.agents.opencode.database import OpenCodeDatabase

            self._databases[path] = OpenCodeDatabase(path)
        return self._databases[path]

    def source(self, path: str) -> SessionSource:
        if names.is_in_database(path):
            database, _, session_id = path.rpartition("#")
            return self._database(database).session(session_id)
        from costline.agents.opencode.legacy import JsonSession

        return JsonSession(path)

    def stamp_of_listed(self, path: str) -> Stamp | None:
        database, _, session_id = path.rpartition("#")
        known = self._databases[database].last_known_stamp(session_id) if database in self._databases else None
        return known or super().stamp_of_listed(path)

    def recognises(self, opening: list[dict[str, Any]]) -> bool:
        return False  # Its sessions are known by their names.

    def id_in_name(self, path: str) -> str | None:
        return names.session_id(path)

    def may_be_chat(self, path: str) -> bool:
        return True

    def is_child(self, header: SessionHeader) -> bool:
        return header.parent is not None

    def may_hold_children(self, folder: str, chat_path: str) -> bool:
        return chat_path.startswith(folder)

    def reader(self, path: str) -> "type[Reader[Any]]":
        from costline.agents.opencode.reader import SessionReader

        return SessionReader

    def without_overlap(self, streams: dict[str, list[Row]], kept: list[Call]) -> dict[str, list[Row]]:
        if not (kept and names.COUNTERS in streams):
            return streams
        from costline.agents.opencode.counters import remainders_without

        return streams | {names.COUNTERS: [*remainders_without(own_calls(streams[names.COUNTERS]), kept)]}

    def related(self, seed: str, files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
        """This runs after every commit, so it follows the sessions' own links and does not list the database."""
        folder = names.data_folder(seed)
        family = {names.session_id(seed)}
        for file in files.values():
            family.update((file.facts.id, file.facts.parent), (link.run for link in (file.facts.links or {}).values()))
        ids = sorted(session_id for session_id in family if session_id)
        databases = {path.rpartition("#")[0] for path in files if names.is_in_database(path)}
        for database in sorted({*databases, *self._databases_in(folder), os.path.join(folder, f"{self.name}.db")}):
            discovery.watch(database)
            yield from (f"{database}#{session_id}" for session_id in ids)
        sessions_folder = os.path.join(folder, names.JSON_SESSIONS)
        if not all(map(names.is_in_database, files)) or _has_json_file(sessions_folder, names.session_id(seed)):
            yield from _json_sessions(sessions_folder, set(ids), files, discovery)

    def _databases_in(self, folder: str) -> list[str]:
        try:
            return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if self._is_database(name)]
        except OSError:
            return []

    def link_keys(self, file: SessionFile) -> Iterator[str | None]:
        yield names.session_id(file.path)
        yield from super().link_keys(file)

    def parts_of(self, nodes: list[Node]) -> "Parts":
        from costline.agents.opencode.parts import WholeChat

        return WholeChat()

    def link(self, files: dict[str, SessionFile]) -> list[Node]:
        from costline.agents.opencode import linking

        return linking.link(files)

    def load_context_windows(self) -> object:
        if self._windows is None:
            from costline.agents.opencode.catalogue import ModelWindows

            self._windows = ModelWindows(
                catalogue_file=os.path.join(xdg_folder("XDG_CACHE_HOME", ".cache"), self.name, "models.json"),
                settings_file=os.path.join(self.settings_folder(), f"{self.name}.json"),
                stored=self._stored_catalogues,
            )
        return self._windows.refresh()

    def _stored_catalogues(self) -> Iterator[bytes]:
        for path in self._databases_in(self.homes[0]):
            with suppress(OSError):
                yield from self._database(path).catalogues()

    def context_window(self, reply: LastReply, table: TableWindow) -> int | None:
        own = self._windows.get(reply.provider or "", reply.model) if self._windows else None
        return own or super().context_window(reply, table)

    @classmethod
    def settings_folder(cls) -> str:
        return os.path.join(xdg_folder("XDG_CONFIG_HOME", ".config"), cls.name)

    def why_caps_fail(self, cwd: str | None) -> str | None:
        plugins = os.path.join(self.settings_folder(), "plugins")
        entries = os.path.join(plugins, "costline.js"), os.path.join(plugins, "costline", "server.ts")
        return None if all(map(os.path.isfile, entries)) else super().why_caps_fail(cwd)


def _has_json_file(sessions_folder: str, session_id: str | None) -> bool:
    try:
        projects = os.listdir(sessions_folder)
    except OSError:
        return False
    return any(os.path.exists(os.path.join(sessions_folder, project, f"{session_id}.json")) for project in projects)


def _json_sessions(folder: str, family: set[str], files: dict[str, SessionFile], discovery: Discovery) -> Iterator[str]:
    """The JSON files of these sessions and of their children."""
    from costline.agents.opencode.legacy import JsonSession

    for path in discovery.sources(folder, deep=True):
        if names.session_id(path) in family or ((header := discovery.header(path)) and header.parent in family):
            yield path
    if any(JsonSession(path).may_be_in_use for path in files if not names.is_in_database(path)):
        discovery.watch(os.path.join(os.path.dirname(folder), "message"))

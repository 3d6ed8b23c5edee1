"""Looks for an agent's files, and remembers where it looked so that those places can be watched."""

import os

from costline.agents.agent import Agent
from costline.model.facts import Facts, SessionHeader
from costline.runtime.services import Services
from costline.settings.paths import is_within
from costline.sources.folders import Listing
from costline.sources.lines import Source

_OPENING = 4096
_LONGEST_OPENING = 4 << 20


class FileDiscovery:
    def __init__(self, services: Services, agent: Agent) -> None:
        self._agent, self._shelf, self._heads = agent, services.shelves[agent.name], services.heads[agent.name]
        self._listings: dict[tuple[str, bool], list[str]] = {}
        self._new_heads: dict[str, SessionHeader] = {}
        self.folders: dict[str, bool] = {}  # Each with whether it was searched in depth.
        self._shunned: set[str] = set()
        self.unlisted: dict[str, str] = {}
        self.seen: set[str] = set()
        self.awaited: set[str] = set()  # Files that were missing, or had not yet said who they are.

    def on_disk(self, folder: str, deep: bool, shun: str | None = None) -> list[str]:
        folder = real(folder)
        listing = Listing(folder, deep, self._agent.wants, shun)
        for searched in (folder, *listing.linked):
            self.folders[searched] = deep or self.folders.get(searched, False)
        self._shunned |= listing.shunned
        self.unlisted |= listing.unlisted
        self.seen.update(listing.files)
        return listing.files

    def files(self, folder: str, deep: bool = False, shun: str | None = None) -> list[str]:
        if (folder, deep) not in self._listings:
            found = dict.fromkeys(self.on_disk(folder, deep, shun))
            found.update(dict.fromkeys(self.recall(folder, deep)))
            self._listings[folder, deep] = list(found)
        return self._listings[folder, deep]

    def recall(self, folder: str, deep: bool) -> list[str]:
        """Learn the heads that the ledger has. Returns the files whose history it holds."""
        known = self._shelf.heads_under(real(folder), deep)
        self._heads.update({path: head for path, (head, _) in known.items() if head})
        return [path for path, (_, has_history) in known.items() if has_history]

    def exists(self, path: str) -> bool:
        return os.path.isfile(path) or self._shelf.has_session(path)

    def head(self, path: str) -> SessionHeader | None:
        head = self._heads.get(path)
        if head is None:
            try:
                head = self._peek(path)
            except OSError:
                head = None
            if head:
                self._heads[path] = self._new_heads[path] = head
            else:
                self.awaited.add(path)
        return head

    def _peek(self, path: str) -> SessionHeader | None:
        kind, facts = self._agent.reader(path), Facts()
        reader = kind.start(path, facts)
        with Source(path) as source:
            opening = source.whole() if kind.document else kind.short_header(source.file.read(_OPENING))
            if opening:
                reader.feed([opening], 0, facts)
            else:
                offset = 0
                for size, lines in source.blocks(0, _OPENING):
                    reader.feed(lines or [], offset, facts)
                    offset += size
                    if facts.id or reader.is_foreign() or offset > _LONGEST_OPENING:
                        break
        return SessionHeader(facts.id, facts.parent, facts.cwd) if facts.id else None

    def save(self) -> None:
        if self._new_heads:
            self._shelf.save_heads(self._new_heads)
            self._new_heads = {}

    def is_news(self, path: str, is_folder: bool) -> bool:
        """Whether a change here could make the same search come out differently."""
        if is_folder:
            return any(is_within(place, path) for place in (*self.folders, *self.awaited)) or self.covers(path)
        if path in self.awaited:
            return True
        return path not in self.seen and self._agent.wants(os.path.basename(path)) and self.covers(path)

    def covers(self, path: str) -> bool:
        folder = os.path.dirname(path)
        if folder in self.folders:
            return True
        while not self.folders.get(folder) and folder not in self._shunned and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        return self.folders.get(folder, False)


def spellings(cwd: str) -> set[str]:
    """An agent records a folder as its shell spelt it, which may be through a link, or for another system."""
    return {cwd, real(cwd)} if os.path.isabs(cwd) else {cwd}


def real(path: str) -> str:
    try:
        return os.path.realpath(path)
    except ValueError:  # A path from a session file can hold a null character.
        return os.devnull

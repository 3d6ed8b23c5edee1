"""Loads and links some of an agent's sources, together with all that are tied to them."""

import os
from collections.abc import Collection, Container
from functools import partial

from costline.chats.all_chats import LinkedChats, add_named, may_be_read, open_for_reports, save_and_link
from costline.chats.groups import link_keys
from costline.ingest.session_set import SessionSet, update
from costline.ledger.sums import StoredSums, Troubles, read_sums
from costline.model.facts import Facts, SessionFile
from costline.runtime.jobs import Job


class Relinking:
    """For the chats that it finds, it gives what linking all of the agent's sources would."""

    def __init__(self, sessions: SessionSet, troubles: Troubles, under_roots: Container[str], *, reads: bool) -> None:
        """`under_roots` is a listing of the roots. It can be empty if no source is wanted that the ledger lacks."""
        self.looked_at: set[str] = set()
        self._sessions, self._under_roots, self._reads = sessions, under_roots, reads
        self._troubles = troubles
        self._keys_followed: set[int] = set()
        self._files_followed: set[str] = set()
        self._in_ledger: set[str] = set()

    def run(self, paths: Collection[str], groups: Collection[int] = ()) -> Job[LinkedChats | None]:
        """None if the ledger's groups cannot be trusted, so that everything must be linked."""
        sessions, troubles = self._sessions, self._troubles
        failed_reads = sessions.services.ledger.failed_reads
        for folder in map(os.fsdecode, troubles.unlisted):
            sessions.discovery.unlisted.setdefault(folder, "it could not be listed")
        # Any chat can turn out to own a stray.
        wanted = {*paths, *map(os.fsdecode, (troubles.strays | troubles.unreadable) - troubles.unlisted)}
        keys = set(groups) | (yield from self._open(wanted))
        # What a source names can depend on the rest of its group, so that is asked only once the group is whole.
        while True:
            if not (yield from self._open_groups(keys)):
                return None
            yield from add_named(sessions, reads=self._reads)
            keys = self._keys_of_new_files()
            if keys <= self._keys_followed:
                break
        [linked] = yield from save_and_link(sessions.services, [sessions], failed_reads)
        return linked

    def _open_groups(self, keys: set[int]) -> Job[bool]:
        """Open every group that these keys lead to, and those that their sources lead to in turn."""
        ledger = self._sessions.ledger
        while keys := keys - self._keys_followed:
            groups = read_sums(ledger.database, ledger.agent, partial(StoredSums.groups_with, keys=keys))
            if groups is None:
                return False
            self._keys_followed |= keys
            paths = {os.fsdecode(path) for group in groups.values() for path in group.revisions}
            keys = yield from self._open(paths)
            if not paths <= self._in_ledger:
                return False  # The ledger has lost a source. Loading them all notices that, and repairs it.
        return True

    def _open(self, paths: set[str]) -> Job[set[int]]:
        """Returns their link keys."""
        sessions = self._sessions
        new = sorted(paths - self.looked_at)
        self.looked_at.update(new)
        stored = sessions.ledger.records(new)
        self._in_ledger.update(stored)
        to_read = yield from open_for_reports(sessions, new, stored, self._under_roots, reads=self._reads)
        if not self._reads:
            # Only an attempt to read a source tells whether it is still unreadable, and its chat still a floor.
            retried = [sessions.tracked.get(path) for path in new if os.fsencode(path) in self._troubles.unreadable]
            to_read = [session for session in retried if session and may_be_read(session)]
        yield from update(to_read)
        sessions.track_displaced(to_read)
        keys = self._keys_of_new_files()
        for path in new:
            if path not in sessions.tracked:
                # It is in no report unless another source names it.
                facts = stored[path].record.file.facts if path in stored else Facts()
                keys |= link_keys(sessions.agent, SessionFile(facts, {}, path=path))
        return keys

    def _keys_of_new_files(self) -> set[int]:
        tracked = self._sessions.tracked
        new = tracked.keys() - self._files_followed
        self._files_followed |= new
        return {key for path in new for key in link_keys(self._sessions.agent, tracked[path].file)}

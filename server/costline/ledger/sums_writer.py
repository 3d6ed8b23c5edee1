"""Writes one agent's sums within a transaction. `ledger.sums` describes what is stored."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any
from zlib import crc32

from msgspec import Struct, json, msgpack
from msgspec.structs import replace

from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.checksums import with_checksum
from costline.ledger.records import place_of
from costline.ledger.schema import Books
from costline.ledger.sums import (
    DAY,
    DAYS_PER_PAGE,
    PAGES_PER_INDEX,
    ChatGroup,
    ChatSpend,
    GroupRecord,
    PageKind,
    StoredSums,
    SumsState,
    SumsUnusable,
    buckets_of,
    decode_day,
    decode_totals,
    key_number,
    models_of,
    repositories_of,
)
from costline.model.sums import Bucket

# For each page, the entries to set. None removes an entry.
Edits = defaultdict[tuple[PageKind, int], dict[Any, Any]]
OldPage = Callable[[PageKind, int], bytes | None]

_CODECS: dict[PageKind, tuple[Callable[[bytes], Any], Callable[[Any], bytes]]] = {
    "day": (decode_day, json.encode),
    "totals": (decode_totals, json.encode),
}


class NewSums(Struct, frozen=True):
    """The outcome of linking some or all of an agent's sources."""

    groups: list[ChatGroup]
    stamps: Mapping[str, int | None]  # For every path that was looked at, in a group or not. None removes its stamp.
    began_at: int  # The books' `change` before the first source was loaded.
    model_prices: Callable[[str], str]


class SumsWriter:
    """A method that returns False has written nothing that will be used."""

    def __init__(self, connection: sqlite3.Connection, books: Books, ledger: AgentLedger) -> None:
        self._connection, self._books, self._ledger = connection, books, ledger
        self._agent = ledger.agent

    @property
    def is_kept_up(self) -> bool:
        """Sums are made when a total is first needed, and only from then on kept up."""
        return self._agent in self._books.sums

    def replace_all(self, new: NewSums, state: SumsState) -> bool:
        connection, agent = self._connection, self._agent
        query = "SELECT name, revision, change, summed FROM sources WHERE name BETWEEN ? AND ? AND calls NOT NULL"
        if not self._mark_summed(new, connection.execute(query, self._ledger.name_range()).fetchall()):
            return False
        connection.execute("DELETE FROM sum_pages WHERE agent = ?", (agent,))
        old_records = dict(connection.execute("SELECT number, record FROM chat_groups WHERE agent = ?", (agent,)))
        edits: Edits = defaultdict(dict)
        self._write_groups(new, state, edits, old_records)
        self._write_pages(edits, state, old_page=lambda kind, number: None)
        return True

    def replace_some(self, new: NewSums, update_state: Callable[[SumsState], bool]) -> bool:
        """Replace the groups that these touch. `update_state` can change the stored state, or refuse to build on it."""
        try:
            stored = StoredSums(self._connection, self._books, self._agent)
            return update_state(stored.state) and self._replace_some(stored, new)
        except SumsUnusable:
            self._books.sums.pop(self._agent, None)
            return False

    def _replace_some(self, stored: StoredSums, new: NewSums) -> bool:
        keys = {key for group in new.groups for key in group.keys}
        old_groups = stored.groups_with(keys.union(map(key_number, new.stamps)))
        if any(os.fsdecode(path) not in new.stamps for group in old_groups.values() for path in group.revisions):
            return False  # These sources are tied to others, which were not linked with them.
        query = "SELECT name, revision, change, summed FROM sources WHERE calls NOT NULL AND"
        if not self._mark_summed(new, list(self._ledger.for_each(self._connection, query, list(new.stamps)))):
            return False
        edits: Edits = defaultdict(dict)
        for number, group in old_groups.items():
            stored.state.losses.pop(number, None)
            for day in group.days:
                edits["day", day][number] = None
            for key in group.keys:
                edits["keys", key % PAGES_PER_INDEX][key] = None
        old_records = {number: self._encoded(number, group) for number, group in old_groups.items()}
        self._write_groups(new, stored.state, edits, old_records)
        self._write_pages(edits, stored.state, stored.page)
        return True

    def _mark_summed(self, new: NewSums, sources: list[tuple[bytes, int, object, int]]) -> bool:
        """One that has moved on meanwhile is marked as not summed, even if another process had summed it."""
        linked = {self._ledger.name(path): seen for group in new.groups for path, seen in group.revisions.items()}
        if not linked.keys() <= {name for name, *_ in sources}:
            return False  # It was forgotten meanwhile.
        marks = []
        for name, revision, change, was_summed in sources:
            if name in linked:
                is_summed = revision == linked[name]
            else:
                # It is in no report, unless it came too late to be seen.
                is_summed = type(change) is not int or change <= new.began_at
            if is_summed != was_summed:
                marks.append((is_summed, name))
        self._connection.executemany("UPDATE sources SET summed = ? WHERE name = ?", marks)
        return True

    def _write_groups(self, new: NewSums, state: SumsState, edits: Edits, old_records: dict[int, bytes]) -> None:
        """They take the place of `old_records`. What the pages need is added to `edits`."""
        changed = []
        for group in new.groups:
            keys, days = sorted(group.keys), _by_day(group.chats)
            number = keys[0]
            for key in keys:
                edits["keys", key % PAGES_PER_INDEX][key] = number
            for day, chats in days.items():
                edits["day", day][number] = chats
            if group.lost_at:
                state.losses[number] = group.lost_at
            revisions = {os.fsencode(path): group.revisions[path] for path in sorted(group.revisions)}
            record = self._encoded(number, GroupRecord(revisions, keys, sorted(days)))
            if record != old_records.pop(number, None):
                changed.append((self._agent, number, record))
        gone = [(self._agent, number) for number in old_records]
        self._connection.executemany("DELETE FROM chat_groups WHERE agent = ? AND number = ?", gone)
        self._connection.executemany("REPLACE INTO chat_groups VALUES (?, ?, ?)", sorted(changed))
        every_chat = [chat for group in new.groups for chat in group.chats]
        state.repositories |= repositories_of(every_chat)
        for model in models_of(every_chat) - state.model_prices.keys():
            state.model_prices[model] = new.model_prices(model)
        for path, stamp in new.stamps.items():
            encoded = os.fsencode(path)
            edits["stamps", crc32(encoded) % PAGES_PER_INDEX][encoded] = stamp

    def _encoded(self, number: int, record: GroupRecord) -> bytes:
        return with_checksum(msgpack.encode(record), place_of(self._agent.encode(), number))

    def _write_pages(self, edits: Edits, state: SumsState, old_page: OldPage) -> None:
        totals: Edits = defaultdict(dict)
        for (kind, number), edit in edits.items():
            entries = self._edit_page(kind, number, edit, state, old_page)
            if kind == "day":
                totals["totals", number // DAYS_PER_PAGE][number] = _totals(number, entries.values()) or None
        for (kind, number), edit in totals.items():
            self._edit_page(kind, number, edit, state, old_page)
        self._books.sums[self._agent] = self._write_page("state", 0, msgpack.encode(state))

    def _edit_page(
        self, kind: PageKind, number: int, edit: dict[Any, Any], state: SumsState, old_page: OldPage
    ) -> dict[Any, Any]:
        """Returns the entries that it now has."""
        decode, encode = _CODECS.get(kind, (msgpack.decode, msgpack.encode))
        old = old_page(kind, number)
        entries = {name: value for name, value in (decode(old) | edit if old else edit).items() if value is not None}
        if not entries:
            query = "DELETE FROM sum_pages WHERE agent = ? AND kind = ? AND number = ?"
            self._connection.execute(query, (self._agent, kind, number))
            state.checksums_of(kind).pop(number, None)
        elif (page := encode(entries)) != old:
            state.checksums_of(kind)[number] = self._write_page(kind, number, page)
        return entries

    def _write_page(self, kind: PageKind, number: int, page: bytes) -> int:
        """Returns its checksum."""
        self._connection.execute("REPLACE INTO sum_pages VALUES (?, ?, ?, ?)", (self._agent, kind, number, page))
        return crc32(page)


def write_sums(ledger: AgentLedger, work: Callable[[SumsWriter], bool]) -> bool:
    """In a transaction of their own. False if the ledger cannot be written, or `work` returned False."""
    return bool(ledger.database.write(lambda connection, books: work(SumsWriter(connection, books, ledger))))


def _totals(day: int, groups: Iterable[list[ChatSpend]]) -> list[Bucket]:
    """One bucket for each model and branch in each local day that this UTC day touches."""
    offset = time.localtime((day * DAY + DAY // 2) // 1000).tm_gmtoff * 1000
    found: dict[tuple[int | None, str, str | None], Bucket] = {}
    for bucket in buckets_of(groups):
        first = bucket.first
        key = (first + offset) // DAY if first else None, bucket.model, bucket.branch
        total = found.get(key)
        if total is None:
            total = found[key] = Bucket(model=bucket.model, first=first, last=first, branch=bucket.branch)
        total.add(bucket)
        if not total.first <= first <= total.last:
            total.first, total.last = min(total.first, first), max(total.last, first)
    return list(found.values())


def _by_day(chats: Collection[ChatSpend]) -> dict[int, list[ChatSpend]]:
    found: dict[int, list[ChatSpend]] = {}
    for chat in chats:
        last_day = chat.active // DAY
        if chat.buckets and all(bucket.first // DAY == last_day for bucket in chat.buckets):
            found.setdefault(last_day, []).append(chat)  # Most chats lie within one day.
            continue
        days: dict[int, list[Bucket]] = {last_day: []} if chat.active else {}
        for bucket in chat.buckets:
            days.setdefault(bucket.first // DAY, []).append(bucket)
        for day, buckets in days.items():
            active = chat.active if day == last_day else 0
            found.setdefault(day, []).append(replace(chat, buckets=buckets, active=active))
    return found

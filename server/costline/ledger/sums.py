"""Each chat's spend by day, with copied calls already left out, so that a period's total needs no linking.

All of this is made from the sources, and is made again if it is found damaged. A source whose change is not in it yet
is marked as not `summed`. Each agent has:

- `chat_groups`: one row for each group of sources that must be linked together. Most groups are one chat.
- In `sum_pages`: a page of each chat's spend for each UTC day, pages of the days' totals, pages that lead from a link
  key to its group, pages that hold the stamp at which each source was summed, and a page with the agent's `SumsState`.

The books hold the checksum of the state, and the state holds that of every other page. So a page that is missing is
noticed like one that has changed, without a look at any page but those that are wanted.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable
from typing import Literal, TypeVar
from zlib import crc32

from msgspec import Struct, field, json, msgpack

from costline.ledger.checksums import Damaged, checked
from costline.ledger.database import Database
from costline.ledger.records import place_of
from costline.ledger.schema import Books, read_books
from costline.model.agent_name import AgentName
from costline.model.repository import Repository
from costline.model.sums import Bucket

T = TypeVar("T")

DAY = 86_400_000
PAGES_PER_INDEX = 64  # Keys and stamps are spread over this many pages, so that a small change writes little.
DAYS_PER_PAGE = 16  # Of totals.

PageKind = Literal["state", "day", "totals", "keys", "stamps"]


class ChatSpend(Struct, array_like=True, gc=False):
    """Some or all of a chat's spend, subagents included, with what a report can group it by."""

    agent: AgentName
    id: str
    path: str
    cwd: str | None
    repository: Repository | None
    buckets: list[Bucket]
    active: int = 0  # Its last call or prompt. Of its entries by day, only the one for that day has it.


class GroupRecord(Struct, array_like=True, gc=False):
    """Sources that share link keys. No source outside a group can change the figures of the chats in it."""

    revisions: dict[bytes, int | None]  # By path.
    keys: list[int]  # In order. The first is the group's number.
    days: list[int]


class ChatGroup(Struct):
    """A group as a linking found it."""

    revisions: dict[str, int | None] = {}  # Of its sources, by path.
    keys: list[int] = []
    chats: list[ChatSpend] = []
    lost_at: int = 0


class Troubles(Struct):
    """What could not be read. These few are looked at again whenever anything is linked."""

    unreadable: set[bytes] = set()
    strays: set[bytes] = set()  # Files that are in no chat's tree, and folders that cannot be listed.
    unlisted: set[bytes] = set()  # The folders among those.
    ownerless: set[bytes] = set()  # The strays that lie in no chat's own folder.


class SumsState(Struct):
    """What one agent's sums were made with, and what was learnt on the way."""

    basis: str  # If this differs, everything must be linked again.
    reader_version: int
    prices: str = ""  # The fingerprint of the price table,
    model_prices: dict[str, str] = {}  # and that of each model's prices.
    repositories: set[Repository] = set()
    troubles: Troubles = field(default_factory=Troubles)
    losses: dict[int, int] = {}  # By group, when damage to the ledger took calls that are still missing.
    folders: dict[bytes, bool] = {}  # Those outside the roots that sessions point to, each with whether in depth.
    checksums: dict[PageKind, dict[int, int]] = {}  # By page number.
    # These are apart because a server of 0.2.0, which may still be running, fails on a kind that it does not know.
    checksums_of_totals: dict[int, int] = {}

    def checksums_of(self, kind: PageKind) -> dict[int, int]:
        return self.checksums_of_totals if kind == "totals" else self.checksums.setdefault(kind, {})


class SumsUnusable(Exception):
    """The sums are missing or damaged. The rest of the ledger may be sound, so this is no reason to repair it."""


_states = msgpack.Decoder(SumsState)
_groups = msgpack.Decoder(GroupRecord)
_keys = msgpack.Decoder(dict[int, int])
_stamps = msgpack.Decoder(dict[bytes, int])
# These are JSON, because an amount can need more than 64 bits.
decode_day = json.Decoder(dict[int, list[ChatSpend]]).decode  # By group.
decode_totals = json.Decoder(dict[int, list[Bucket]]).decode  # By UTC day. `last` is when its last part begins.


def buckets_of(groups: Iterable[list[ChatSpend]]) -> list[Bucket]:
    return [bucket for chats in groups for chat in chats for bucket in chat.buckets]


def models_of(chats: Iterable[ChatSpend]) -> set[str]:
    return {bucket.model for chat in chats for bucket in chat.buckets}


def repositories_of(chats: Iterable[ChatSpend]) -> set[Repository]:
    return {chat.repository for chat in chats if chat.repository}


def key_number(key: str) -> int:
    """Two keys with one number only make two groups into one."""
    return crc32(key.encode(errors="backslashreplace"))


class StoredSums:
    """Reads one agent's sums within a transaction. Every method can raise SumsUnusable."""

    def __init__(self, connection: sqlite3.Connection, books: Books, agent: str) -> None:
        self._connection, self._agent = connection, agent
        if agent not in books.sums:
            raise SumsUnusable
        self.state = _states.decode(self._checked_page("state", 0, books.sums[agent]))

    def page(self, kind: PageKind, number: int) -> bytes | None:
        checksum = self.state.checksums_of(kind).get(number)
        return None if checksum is None else self._checked_page(kind, number, checksum)

    def _checked_page(self, kind: PageKind, number: int, checksum: int) -> bytes:
        query = "SELECT page FROM sum_pages WHERE agent = ? AND kind = ? AND number = ?"
        row = self._connection.execute(query, (self._agent, kind, number)).fetchone()
        if row is None or type(row[0]) is not bytes or crc32(row[0]) != checksum:
            raise SumsUnusable
        return row[0]

    def spend_by_group(self, start: int, end: int) -> list[tuple[int, list[ChatSpend]]]:
        """Of the UTC days that a span of time touches. A group is listed once for each day."""
        found: list[tuple[int, list[ChatSpend]]] = []
        for day, checksum in self.state.checksums.get("day", {}).items():
            if start // DAY <= day <= (end - 1) // DAY:
                found += decode_day(self._checked_page("day", day, checksum)).items()
        return found

    def totals(self, start: int, end: int, day_of: Callable[[int], object]) -> list[Bucket]:
        """Like `spend_by_group` with the chats added up, at a cost that does not grow with their number.

        Each bucket lies within one day by `day_of`. Totals follow the days of the time zone in which they were written,
        so for another zone the chats' own buckets are given.
        """
        first_day, last_day = start // DAY, (end - 1) // DAY
        found: list[Bucket] = []
        for number, checksum in self.state.checksums_of_totals.items():
            if first_day // DAYS_PER_PAGE <= number <= last_day // DAYS_PER_PAGE:
                for day, buckets in decode_totals(self._checked_page("totals", number, checksum)).items():
                    if not first_day <= day <= last_day:
                        continue
                    if any(day_of(bucket.first) != day_of(bucket.last) for bucket in buckets):
                        buckets = buckets_of(decode_day(self.page("day", day) or b"{}").values())
                    found += buckets
        return found

    def stamps(self) -> dict[str, int]:
        """By path."""
        found: dict[str, int] = {}
        for number, checksum in self.state.checksums.get("stamps", {}).items():
            page = _stamps.decode(self._checked_page("stamps", number, checksum))
            # Decoding all the paths at once is several times as fast as one by one.
            found.update(zip(os.fsdecode(b"\0".join(page)).split("\0"), page.values(), strict=True))
        return found

    def groups_with(self, keys: Iterable[int]) -> dict[int, GroupRecord]:
        """By number."""
        pages: dict[int, dict[int, int]] = {}
        numbers = set()
        for key in keys:
            page_number = key % PAGES_PER_INDEX
            if page_number not in pages:
                page = self.page("keys", page_number)
                pages[page_number] = _keys.decode(page) if page else {}
            if key in pages[page_number]:
                numbers.add(pages[page_number][key])
        return {number: self._group(number) for number in numbers}

    def _group(self, number: int) -> GroupRecord:
        query = "SELECT record FROM chat_groups WHERE agent = ? AND number = ?"
        row = self._connection.execute(query, (self._agent, number)).fetchone()
        return self._decoded_group(number, row and row[0])

    def _decoded_group(self, number: int, record: object) -> GroupRecord:
        try:
            return _groups.decode(checked(record, place_of(self._agent.encode(), number)))
        except Damaged:
            raise SumsUnusable from None

    def all_groups(self) -> dict[int, GroupRecord]:
        """By number. For whoever copies the ledger elsewhere: a group's record changes with any of its sources."""
        numbers: set[int] = set()
        for page_number, checksum in self.state.checksums.get("keys", {}).items():
            numbers.update(_keys.decode(self._checked_page("keys", page_number, checksum)).values())
        query = "SELECT number, record FROM chat_groups WHERE agent = ?"
        records = dict(self._connection.execute(query, (self._agent,)))
        return {number: self._decoded_group(number, records.get(number)) for number in numbers}


def read_sums(database: Database, agent: str, work: Callable[[StoredSums], T]) -> T | None:
    """None if the ledger cannot be read, or the agent's sums must be made again."""

    def read(connection: sqlite3.Connection) -> T:
        return work(StoredSums(connection, read_books(connection), agent))

    try:
        return database.read(read)
    except SumsUnusable:
        _discard(database, agent)
        return None


def _discard(database: Database, agent: str) -> None:
    """So that the next process to need the sums makes them again, whichever pages it wants."""
    books = database.books()
    if books and agent in books.sums:
        database.write(lambda _, books: books.sums.pop(agent, None))


def chats_of_agent_between(database: Database, agent: str, start: int, end: int) -> list[ChatSpend] | None:
    """One entry for each chat and each UTC day that the span touches, so some buckets can lie outside it."""
    groups = read_sums(database, agent, lambda sums: sums.spend_by_group(start, end))
    return None if groups is None else [chat for _, chats in groups for chat in chats]


def chats_between(database: Database, start: int, end: int) -> list[ChatSpend] | None:
    """The same for all agents. None if any agent's sums cannot be had."""
    books = database.books()
    if books is None:
        return None
    found = []
    for agent in books.inventory:
        chats = chats_of_agent_between(database, agent, start, end)
        if chats is None:
            return None
        found += chats
    return found


def count_of_strays(database: Database) -> int | None:
    """The files and folders that cannot be read and belong to no known chat. None if the sums cannot be had."""
    books = database.books()
    if books is None:
        return None
    count = 0
    # An agent whose only store cannot be listed has sums, and no sources.
    for agent in books.sums:
        strays = read_sums(database, agent, lambda sums: sums.state.troubles.ownerless)
        if strays is None:
            return None
        count += len(strays)
    return count


def as_stored_text(text: str) -> str:
    """A file's name can hold bytes that JSON cannot."""
    return text.encode(errors="replace").decode()


def paths_not_summed(database: Database) -> dict[str, list[str]]:
    """By agent."""

    def read(connection: sqlite3.Connection) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for (name,) in connection.execute("SELECT name FROM sources WHERE NOT summed"):
            if type(name) is not bytes:
                raise Damaged("a name has another type than it was given")
            agent, _, path = os.fsdecode(name).partition(":")
            found.setdefault(agent, []).append(path)
        return found

    return database.read(read) or {}

"""Each chat's spend by day, with copied calls already left out, so that a period's total needs no linking.

These rows are made from the sources. A source whose change is not in them yet is marked as not `summed`.
"""

import os
import sqlite3
from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec import Raw, Struct, json

from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.checksums import Damaged, checked, with_checksum
from costline.ledger.database import Database
from costline.ledger.records import place_of
from costline.ledger.schema import Books, SumsState
from costline.model.repository import Repository
from costline.model.spend import Spend, total
from costline.model.sums import Bucket

_DAY = 86_400_000


class ChatRecord(Struct, omit_defaults=True, gc=False):
    path: str
    cwd: str | None = None
    repository: Repository | None = None
    started: int = 0
    active: int = 0


class ChatSums(NamedTuple):
    id: str
    record: ChatRecord
    buckets: list[Bucket]
    subagents: list[str]  # Their ids. Any of them may have been taken for a chat until its parent was found.


_day_sums = json.Decoder(tuple[Spend, Raw])
_buckets = json.Decoder(list[Bucket])


def spend_between(database: Database, start: int, end: int, except_chat: bytes | None) -> Spend | None:
    """Of all agents, from `start` and before `end`. None if the ledger cannot be read."""

    def read(connection: sqlite3.Connection) -> Spend:
        spend = Spend()
        query = "SELECT day, chat, sums FROM day_sums WHERE day BETWEEN ? AND ? AND chat IS NOT ?"
        for day, chat, stored in connection.execute(query, (start // _DAY, end // _DAY, except_chat)):
            whole_day, buckets = _day_sums.decode(checked(stored, place_of(chat, day)))
            if start <= day * _DAY and (day + 1) * _DAY <= end:
                spend.add(whole_day)
            else:
                spend.add(total(bucket for bucket in _buckets.decode(buckets) if start <= bucket.first < end))
        return spend

    return database.read(read)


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


class SumsWriter:
    """Writes one agent's sums within a transaction."""

    def __init__(self, connection: sqlite3.Connection, books: Books, ledger: AgentLedger) -> None:
        self._connection, self._books, self._ledger = connection, books, ledger

    def is_kept_up(self, prices: str) -> bool:
        """Sums are made when a period's total is first needed, and only from then on kept up."""
        state = self._books.sums.get(self._ledger.agent)
        return state is not None and state.prices == prices

    def replace_one(self, chat: ChatSums | None, revisions: dict[str, int | None]) -> None:
        """`revisions` are those of the sources that the sums were made from. If any has moved on, nothing is written.

        A chat that is in no report has no sums, and is given as None.
        """
        state = self._books.sums.get(self._ledger.agent)
        if state is None or self._unchanged(revisions) != revisions.keys():
            return
        self._mark_summed(revisions)
        if chat is None:
            return
        is_new = self._write(chat)
        self._remove([self._ledger.name(session) for session in chat.subagents])
        if is_new and chat.record.started < state.latest_start:
            # It has turned up late, so it may be the source of a fork that was summed without it.
            del self._books.sums[self._ledger.agent]
        state.latest_start = max(state.latest_start, chat.record.started)

    def replace_all(self, chats: list[ChatSums], revisions: dict[str, int | None], prices: str) -> None:
        rows = self._connection.execute("SELECT name FROM chats WHERE name BETWEEN ? AND ?", self._ledger.name_range())
        self._remove({name for (name,) in rows} - {self._ledger.name(chat.id) for chat in chats})
        for chat in chats:
            self._write(chat)
        unchanged = self._unchanged(revisions)
        self._mark_summed(unchanged)
        # Another process may have summed a newer state of these, which was just overwritten.
        moved_on = [(self._ledger.name(path),) for path in revisions.keys() - unchanged]
        self._connection.executemany("UPDATE sources SET summed = FALSE WHERE name = ?", moved_on)
        latest_start = max((chat.record.started for chat in chats), default=0)
        self._books.sums[self._ledger.agent] = SumsState(prices, latest_start)

    def _unchanged(self, revisions: dict[str, int | None]) -> set[str]:
        rows = self._ledger.for_each(self._connection, "SELECT name, revision FROM sources WHERE", list(revisions))
        stored = {self._ledger.path(name): revision for name, revision in rows}
        return {path for path, revision in revisions.items() if stored.get(path) == revision}

    def _mark_summed(self, paths: Collection[str]) -> None:
        query = "SELECT name FROM sources WHERE NOT summed"
        waiting = [row for row in self._connection.execute(query) if row[0].startswith(self._ledger.name(""))]
        done = [row for row in waiting if self._ledger.path(row[0]) in paths]
        self._connection.executemany("UPDATE sources SET summed = TRUE WHERE name = ?", done)

    def _write(self, chat: ChatSums) -> bool:
        """Only what differs is written. Returns whether the chat is new."""
        connection, name = self._connection, self._ledger.name(chat.id)
        record, days = with_checksum(json.encode(chat.record), name), _encoded_days(name, chat.buckets)
        old_record = connection.execute("SELECT chat FROM chats WHERE name = ?", (name,)).fetchone()
        old_days = dict(connection.execute("SELECT day, sums FROM day_sums WHERE chat = ?", (name,)))
        if old_record != (record,) or old_days != days:
            connection.execute("REPLACE INTO chats VALUES (?, ?, ?)", (name, self._books.change, record))
            emptied = [(day, name) for day in old_days.keys() - days.keys()]
            connection.executemany("DELETE FROM day_sums WHERE day = ? AND chat = ?", emptied)
            changed = [(day, name, sums) for day, sums in days.items() if sums != old_days.get(day)]
            connection.executemany("REPLACE INTO day_sums VALUES (?, ?, ?)", changed)
        return old_record is None

    def _remove(self, names: Collection[bytes]) -> None:
        rows = [(name,) for name in names]
        if self._connection.executemany("DELETE FROM chats WHERE name = ?", rows).rowcount > 0:
            self._connection.executemany("DELETE FROM day_sums WHERE chat = ?", rows)
            self._books.removals += 1


def write_sums(ledger: AgentLedger, work: Callable[[SumsWriter], None]) -> bool:
    """In a transaction of their own. False if the ledger cannot be written."""

    def write(connection: sqlite3.Connection, books: Books) -> bool:
        work(SumsWriter(connection, books, ledger))
        return True

    return bool(ledger.database.write(write))


def _encoded_days(name: bytes, buckets: list[Bucket]) -> dict[int, bytes]:
    """By UTC day. Its total comes first, so that only the days at the ends of a period need their buckets decoded."""
    days: dict[int, list[Bucket]] = {}
    for bucket in buckets:
        days.setdefault(bucket.first // _DAY, []).append(bucket)
    return {day: with_checksum(json.encode((total(some), some)), place_of(name, day)) for day, some in days.items()}

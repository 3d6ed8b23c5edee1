"""Reads what is new among one session's messages, in the tables of version 1 or those of version 2.

A reply's row is rewritten until it is completed. So a read goes on from the last message that it gave, and also
looks again at those that were still open.
"""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Raw, Struct

from costline.agents.decoding import NO_TEXT, Shape, parse, string_in
from costline.agents.opencode.records import Message, Record, Undo
from costline.agents.opencode.schema import Schema, as_time
from costline.agents.opencode.shapes import MessageV2, StoredPart, message_v1, message_v2, typed_text

_MESSAGES_PER_PAGE = 200  # A transaction stays short, and a server answers between pages.
_MOST_OPEN = 16


class Place(NamedTuple):
    """Where a message comes in its session."""

    order: int
    id: str


_START = Place(-1, "")


class Progress(Struct, array_like=True):
    """How far one version's tables have been read. It is stored in the source's checkpoint."""

    last: Place = _START
    open: list[str] = []
    last_event: int = -1
    last_part: int = -1


class Found(NamedTuple):
    place: Place
    message: Message
    was_undone: bool = False


class Page(NamedTuple):
    records: list[Record]
    has_more: bool


class MessageTable(ABC):
    """For use within one transaction."""

    def __init__(self, connection: sqlite3.Connection, schema: Schema, session_id: str) -> None:
        self.connection, self.schema, self.session_id = connection, schema, session_id

    @abstractmethod
    def after(self, place: Place, limit: int) -> list[Found]:
        """In order. A limit of -1 is none."""

    @abstractmethod
    def by_id(self, message_id: str) -> Found | None: ...

    @abstractmethod
    def last_up_to(self, place: Place) -> Place:
        """The place itself, unless its message has been deleted."""

    @abstractmethod
    def prompt_text(self, created: int) -> str | None: ...

    def undone(self, progress: Progress) -> list[Found]:
        """Messages that were deleted since the last read, where a trace of them is left."""
        return []

    def late(self, progress: Progress) -> list[Message]:
        """Calls that were added to messages which the last read had left behind."""
        return []

    def next_page(self, progress: Progress) -> Page:
        """Also moves `progress` on."""
        records: list[Record] = [*self.late(progress)]
        undone = [
            each for each in self.undone(progress) if each.place > progress.last or each.place.id in progress.open
        ]
        new = self.after(progress.last, limit=-1 if undone else _MESSAGES_PER_PAGE)
        has_more = not undone and len(new) == _MESSAGES_PER_PAGE
        found = sorted([*filter(None, map(self.by_id, progress.open)), *new, *undone], key=lambda each: each.place)
        last_reply = max((index for index, each in enumerate(found) if each.message.is_from_model), default=-1)
        for index, (_, message, was_undone) in enumerate(found):
            # An unfinished reply that the session has left behind may still get its usage, from another process.
            message.is_open = not (was_undone or message.has_ended) and (message.is_from_model or index > last_reply)
            is_behind = index < last_reply or (message.is_from_model and found[index].place < progress.last)
            message.has_ended |= was_undone or is_behind
        if last_reply >= 0 and not found[last_reply].message.has_ended and not has_more:
            # A prompt that is typed during a reply waits here, so that the reply counts for the prompt before.
            del found[last_reply + 1 :]

        last_kept = self.last_up_to(progress.last)
        is_after_undo = last_kept != progress.last
        for place, message, was_undone in found:
            if was_undone:
                is_after_undo = True
            elif place > last_kept:
                if is_after_undo:
                    records.append(Undo(last_kept.id or None))
                last_kept, is_after_undo = place, False
            records.append(message)
        if is_after_undo:
            records.append(Undo(last_kept.id or None))
        progress.last = last_kept
        progress.open = [each.place.id for each in found if each.message.is_open][-_MOST_OPEN:]
        return Page(records, has_more)


class _Identified(Shape, rename={"message_id": "messageID"}):
    id: str = ""
    message_id: str = ""


class _Event(Shape, rename={"message_id": "messageID"}):
    message_id: str = ""
    info: Raw = NO_TEXT
    part: Raw = NO_TEXT
    time: int = 0


class MessagesV1(MessageTable):
    _SELECT = "SELECT CAST(id AS TEXT), CAST(time_created AS INTEGER), CAST(data AS BLOB) FROM message"

    def __init__(self, connection: sqlite3.Connection, schema: Schema, session_id: str, release: str) -> None:
        super().__init__(connection, schema, session_id)
        self._release = release

    def after(self, place: Place, limit: int) -> list[Found]:
        query = f"{self._SELECT} WHERE session_id = ? AND (time_created, id) > (?, ?) ORDER BY time_created, id LIMIT ?"
        return [self._found(*row) for row in self.connection.execute(query, (self.session_id, *place, limit))]

    def by_id(self, message_id: str) -> Found | None:
        row = self.connection.execute(f"{self._SELECT} WHERE id = ?", (message_id,)).fetchone()
        return self._found(*row) if row else None

    def last_up_to(self, place: Place) -> Place:
        query = """SELECT time_created, id FROM message WHERE session_id = ? AND (time_created, id) <= (?, ?)
            ORDER BY time_created DESC, id DESC LIMIT 1"""
        return Place(*(self.connection.execute(query, (self.session_id, *place)).fetchone() or _START))

    def prompt_text(self, created: int) -> str | None:
        query = "SELECT id FROM message WHERE session_id = ? AND time_created = ? ORDER BY id LIMIT 1"
        row = self.connection.execute(query, (self.session_id, created)).fetchone()
        return typed_text(self._parts(row[0])) if row else None

    def late(self, progress: Progress) -> list[Message]:
        """As when the clock was set back, so that new messages sort before old ones."""
        last_part = progress.last_part
        query = "SELECT coalesce(max(rowid), 0) FROM part WHERE session_id = ?"
        (progress.last_part,) = self.connection.execute(query, (self.session_id,)).fetchone()
        if progress.last == _START or progress.last_part <= last_part:
            return []
        query = """SELECT DISTINCT message.id FROM part JOIN message ON message.id = part.message_id
            WHERE part.session_id = ? AND part.rowid > ? AND (message.time_created, message.id) <= (?, ?)
            AND instr(part.data, '"step-finish"')"""
        rows = self.connection.execute(query, (self.session_id, last_part, *progress.last)).fetchall()
        found = [self.by_id(message_id) for (message_id,) in rows if message_id not in progress.open]
        messages = [each.message for each in found if each]
        for message in messages:
            message.has_ended = False  # Only its steps are news.
        return messages

    def undone(self, progress: Progress) -> list[Found]:
        if "event" not in self.schema.tables:
            return []
        removals = list(self._events("message.removed.1", after=progress.last_event))
        if not removals:
            return []  # The other events can take gigabytes.
        progress.last_event = removals[-1][0]
        removed = {event.message_id for _, event in removals}
        infos: dict[str, bytes] = {}
        for _, event in self._events("message.updated.1"):
            info = parse(event.info, _Identified)
            if info and info.id in removed:
                infos[info.id] = bytes(event.info)
        parts: dict[str, dict[str, StoredPart]] = {message_id: {} for message_id in removed}
        for _, event in self._events("message.part.updated.1"):
            part = parse(event.part, _Identified)
            if part and part.message_id in removed:
                parts[part.message_id][part.id] = StoredPart(bytes(event.part), written=event.time)
        found = []
        for message_id, data in infos.items():
            message = message_v1(message_id, 0, data, parts[message_id].values(), self._release)
            if message.kind == "other user message" and not parts[message_id]:
                message.kind = "prompt"  # Nothing is left to say otherwise, and nearly all are.
            found.append(Found(Place(message.created, message_id), message, was_undone=True))
        return found

    def _events(self, kind: str, after: int = -1) -> Iterator[tuple[int, _Event]]:
        query = "SELECT seq, CAST(data AS BLOB) FROM event WHERE aggregate_id = ? AND type = ? AND seq > ? ORDER BY seq"
        for sequence, data in self.connection.execute(query, (self.session_id, kind, after)):
            if event := parse(data or b"", _Event):
                yield sequence, event

    def _found(self, message_id: str, created: int, data: bytes | None) -> Found:
        message = message_v1(message_id, as_time(created), data or b"", self._parts(message_id), self._release)
        return Found(Place(created, message_id), message)

    def _parts(self, message_id: str) -> Iterator[StoredPart]:
        query = "SELECT CAST(data AS BLOB), time_created FROM part WHERE message_id = ? ORDER BY id"
        for data, written in self.connection.execute(query, (message_id,)):
            yield StoredPart(data or b"", as_time(written))


class MessagesV2(MessageTable):
    """Without the messages that were imported from version 1, whose own tables say more about them."""

    _SELECT = (
        "SELECT CAST(id AS TEXT), CAST(seq AS INTEGER), time_created, type, CAST(data AS BLOB) FROM session_message"
    )
    # The plus keeps SQLite on the index that is in order.
    _KINDS = "+type IN ('user', 'assistant', 'compaction')"

    def after(self, place: Place, limit: int) -> list[Found]:
        is_new = "id NOT IN (SELECT id FROM message)" if "message" in self.schema.tables else "1"
        query = f"{self._SELECT} WHERE session_id = ? AND seq > ? AND {self._KINDS} AND {is_new} ORDER BY seq LIMIT ?"
        return [self._found(*row) for row in self.connection.execute(query, (self.session_id, place.order, limit))]

    def by_id(self, message_id: str) -> Found | None:
        row = self.connection.execute(f"{self._SELECT} WHERE id = ?", (message_id,)).fetchone()
        return self._found(*row) if row else None

    def last_up_to(self, place: Place) -> Place:
        query = f"""SELECT seq, id FROM session_message WHERE session_id = ? AND seq <= ? AND {self._KINDS}
            ORDER BY seq DESC LIMIT 1"""
        return Place(*(self.connection.execute(query, (self.session_id, place.order)).fetchone() or _START))

    def prompt_text(self, created: int) -> str | None:
        query = """SELECT CAST(data AS BLOB) FROM session_message
            WHERE session_id = ? AND time_created = ? AND +type = 'user'"""
        row = self.connection.execute(query, (self.session_id, created)).fetchone()
        message = parse(row[0] or b"", MessageV2) if row else None
        if message is None:
            return None
        return string_in(message.text).removeprefix("You are a subagent spawned by another session.\n")

    def _found(self, message_id: str, sequence: int, created: object, kind: str, data: bytes | None) -> Found:
        message = message_v2(message_id, as_time(created), kind, data or b"", self._moved_content(message_id))
        return Found(Place(sequence, message_id), message)

    def _moved_content(self, message_id: str) -> Iterator[bytes]:
        if "session_part" in self.schema.tables:
            query = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
            for (data,) in self.connection.execute(query, (message_id,)):
                yield data or b""

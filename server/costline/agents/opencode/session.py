"""Reads one session from the database: who it is, its messages and its counters."""

import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from costline.agents.decoding import parse
from costline.agents.opencode.message_tables import MessagesV1, MessagesV2, MessageTable, Progress
from costline.agents.opencode.records import (
    Counters,
    Message,
    Record,
    Session,
    split_title,
    text_record,
    title_position,
    with_position,
)
from costline.agents.opencode.schema import Schema, as_text, as_time
from costline.agents.opencode.shapes import MessageV1, usage_of
from costline.agents.usage import Usage
from costline.model.spend import PICO
from costline.sources.database import Changes, Cursor

_COLUMNS = ("parent_id", "directory", "title", "version", "agent", "time_created", "time_updated")
_COUNTERS = ("tokens_input", "tokens_output", "tokens_reasoning", "tokens_cache_read", "tokens_cache_write", "cost")
_LARGEST_COUNTER = 10**13
_LARGEST_COST = 10**6

SessionRow = dict[str, Any]


class _Reached(Struct):
    """The content of the cursor."""

    session: Progress = field(default_factory=Progress)
    session_v2: Progress = field(default_factory=Progress)
    has_given_counters: bool = False


class SessionRows:
    """For use within one transaction. A session that OpenCode 2 has imported is in the tables of both versions."""

    def __init__(self, connection: sqlite3.Connection, schema: Schema, session_id: str) -> None:
        self._connection, self._schema, self._id = connection, schema, session_id
        self._upgrade = schema.upgrade(connection)
        self._rows = {table: row for table in self._schema.session_tables if (row := self._row_in(table))}
        if not self._rows:
            raise FileNotFoundError(session_id)
        self._newest = max(reversed(self._rows.values()), key=lambda row: as_time(row["time_updated"]))

    def header(self) -> Session:
        row = self._newest
        title = as_text(row["title"])
        children = self._connection.execute(self._schema.of_all_sessions("id", where="parent_id = ?1"), (self._id,))
        return Session(
            id=self._id,
            created=as_time(row["time_created"]),
            parent=as_text(row["parent_id"]),
            directory=as_text(row["directory"]),
            role=as_text(row.get("agent")) or split_title(title)[1],
            title_position=title_position(title),
            children=sorted({child for (child,) in children if as_text(child)}),
        )

    def words_at(self, position: int) -> bytes:
        if position < 0:
            return text_record(split_title(as_text(self._newest["title"]))[0])
        texts = (messages.prompt_text(position) for _, messages in self._message_tables())
        return text_record(next(filter(None, texts), None))

    def changes(self, cursor: Cursor) -> Changes:
        reached = msgspec.json.decode(str(cursor.get("reached", "{}")), type=_Reached)
        records: list[Record] = [self.header()]
        has_more = False
        for table, messages in self._message_tables():
            if not has_more:
                page = messages.next_page(getattr(reached, table))
                records += page.records
                has_more = page.has_more
        is_half_imported = self._upgrade is not None and not self._upgrade.is_finished and "session" in self._rows
        if "session_v2" in self._rows and not (has_more or is_half_imported or _is_compacting(records)):
            records.append(self._counters(is_first=not reached.has_given_counters))
            reached.has_given_counters = True
        return Changes(
            records=list(map(with_position, records)),
            cursor={"reached": msgspec.json.encode(reached).decode()},
            has_more=has_more,
            problem="its upgrade to OpenCode 2 is unfinished" if is_half_imported else None,
        )

    def _row_in(self, table: str) -> SessionRow | None:
        # Version 1 has counters too, but they include a fork's copies.
        columns = [*_COLUMNS, *_COUNTERS] if table == "session_v2" else list(_COLUMNS)
        if "agent" not in self._schema.columns[table]:
            columns.remove("agent")
        row = self._connection.execute(f"SELECT {', '.join(columns)} FROM {table} WHERE id = ?", (self._id,)).fetchone()
        return dict(zip(columns, row, strict=True)) if row else None

    def _message_tables(self) -> Iterator[tuple[str, MessageTable]]:
        if row := self._rows.get("session"):
            yield "session", MessagesV1(self._connection, self._schema, self._id, release=as_text(row["version"]) or "")
        if "session_v2" in self._rows:
            yield "session_v2", MessagesV2(self._connection, self._schema, self._id)

    def _counters(self, is_first: bool) -> Counters:
        row = self._rows["session_v2"]
        *tokens, cost = (row[column] for column in _COUNTERS)
        are_counts = all(isinstance(count, int) and 0 <= count < _LARGEST_COUNTER for count in tokens)
        if not (are_counts and isinstance(cost, int | float) and 0 <= cost < _LARGEST_COST):
            raise OSError("the session's counters are damaged")
        uncached, output, reasoning, cache_read, cache_write = tokens
        total = Usage(uncached, output + reasoning, cache_read, cache_write, picodollars=round(cost * PICO))
        updated = as_time(row["time_updated"])
        imported_at = self._upgrade.time if self._upgrade else updated
        if "session" not in self._rows and not (self._upgrade and as_time(row["time_created"]) <= imported_at):
            return Counters(total, updated, imported_at=0, imported=None)
        return Counters(total, updated, imported_at, imported=self._imported_usage(imported_at) if is_first else None)

    def _imported_usage(self, imported_at: int) -> Usage:
        """The import adds up the messages' own figures, copies included, and always adds reasoning to output."""
        usage = Usage()
        if "session" in self._rows:
            query = "SELECT CAST(data AS BLOB) FROM message WHERE session_id = ? AND time_created <= ?"
            for (data,) in self._connection.execute(query, (self._id, imported_at)):
                message = parse(data or b"", MessageV1)
                if message and message.role == "assistant" and message.tokens:
                    usage = usage.plus(usage_of(replace(message.tokens, total=None), message.cost))
        return usage


def _is_compacting(records: list[Record]) -> bool:
    """A compaction reaches the counters one commit before its own row."""
    return any(isinstance(each, Message) and each.kind == "compaction" and not each.has_ended for each in records)

"""Synthetic OpenCode chats. They share a database, so `header`, `prompt` and `call` return rows to write, not bytes."""

import json
import random
import sqlite3
import time
from contextlib import closing
from functools import cache
from pathlib import Path

from tests.support import databases
from tests.support.homes.chat import COMMAND, PROMPT, TOOL_OUTPUT, Chat, Usage
from tests.support.recordings import Recording

DATABASE = Path(".local/share/opencode/opencode.db")

_DAY = 86_400
_SUBAGENT_SHARE = 0.3
_COUNTERS = "cost", "tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write"


@cache
def _schema(case):
    return databases.row_by_row(Recording(f"opencode/{case}").files(Path())[DATABASE])[0]


def _json(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def put(table, **columns):
    """A statement that adds a row, or changes the one with the same key."""
    names = ", ".join(columns)
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
    insert = f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"
    return f"{insert} ON CONFLICT DO UPDATE SET {changes}", tuple(columns.values())


class _OpenCode(Chat):
    """`database` is the agent's connection, from `connect`."""

    agent, model, nanodollars = "opencode", "claude-sonnet-4-6", Usage(3000, 15000, 300, 3750)
    provider = "anthropic"
    schema_from: str  # The recording whose tables it has.
    session_table: str
    release: str

    def __init__(self, database, home, cwd="/home/dev/shop", clock=None, rng=None, parent=None):
        super().__init__(home, cwd, clock, rng, parent)
        self.database, self.sequence, self.size = database, 0, 0
        self.id, self.created, self.title = self.new_id("ses"), self.milliseconds, "Shop work"

    @classmethod
    def connect(cls, home):
        (home / DATABASE).parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(home / DATABASE, isolation_level=None)
        database.execute("PRAGMA synchronous = NORMAL")  # As OpenCode has it.
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            database.executescript(_schema(cls.schema_from))
        return database

    @property
    def path(self):
        return self.home / f"{DATABASE}#{self.id}"

    def new_id(self, kind):
        self.tick(0.02)
        return f"{kind}_{self.milliseconds:012x}{self.hex_id(14)}"

    def header(self):
        """The session's row and its count of events, which every commit brings up to date."""
        counters = self.spent["nanodollars"] / 1e9, *(self.spent[name] for name in Usage._fields)
        session = put(
            self.session_table,
            id=self.id,
            project_id="project",
            parent_id=self.parent and self.parent.id,
            slug="quick-circuit",
            directory=self.cwd,
            title=self.title,
            version=self.release,
            time_created=self.created,
            time_updated=self.milliseconds,
            **dict(zip(_COUNTERS, counters, strict=True)),
        )
        self.sequence += 1
        return [session, put("event_sequence", aggregate_id=self.id, seq=self.sequence)]

    def stage(self, rows):
        """Begin a transaction with these rows, unless one is open, and leave it open."""
        if not self.database.in_transaction:
            self.database.execute("BEGIN")
        for statement, values in [*rows, *self.header()]:
            self.database.execute(statement, values)
            self.size += sum(len(value) for value in values if isinstance(value, str))

    def commit(self, rows=()):
        self.stage(rows)
        self.database.commit()
        return self

    def start(self, prompt=None):
        return self.commit(self.prompt(prompt))

    def add_prompt(self, text=None):
        return self.commit(self.prompt(text))

    def add_call(self, usage=None):
        return self.commit(self.call(usage))

    def spawn(self, task=None):
        return type(self)(self.database, self.home, self.cwd, self.clock + 1, self.rng, self).start(task)

    def fill(self, size):
        self.stage(self.call())
        while self.size < size:
            self.stage((self.prompt() if self.rng.random() < 0.1 else []) + self.call())
        return self.commit()

    def usage_fields(self, usage):
        usage = self.bill(usage)
        cache = {"read": usage.cache_read, "write": usage.cache_write}
        cost = sum(count * rate for count, rate in zip(usage, self.nanodollars, strict=True)) / 1e9
        return {"cost": cost, "tokens": {"input": usage.input, "output": usage.output, "reasoning": 0, "cache": cache}}

    def row(self, table, created, data, **columns):
        times = {"time_created": created, "time_updated": self.milliseconds}
        return put(table, session_id=self.id, **times, data=_json(data), **columns)


class OpenCode1(_OpenCode):
    schema_from, session_table, release = "v1-models", "session", "1.19.5"

    def event(self, kind, **data):
        self.sequence += 1
        key = {"id": self.new_id("evt"), "aggregate_id": self.id, "seq": self.sequence}
        return put("event", **key, type=kind, data=_json({"sessionID": self.id, **data}))

    def message(self, data, parts):
        """Each row is also written as an event."""
        message_id = self.last_id = self.new_id("msg")
        rows = [
            self.row("message", data["time"]["created"], data, id=message_id),
            self.event("message.updated.1", info={"id": message_id, **data}),
        ]
        for part in parts:
            part_id, now = self.new_id("prt"), self.milliseconds
            rows.append(self.row("part", now, part, id=part_id, message_id=message_id))
            whole = {"id": part_id, "messageID": message_id, **part}
            rows.append(self.event("message.part.updated.1", part=whole, time=now))
        return rows

    def prompt(self, text=None):
        self.tick(30)
        data = {"role": "user", "time": {"created": self.milliseconds}}
        return self.message(data, [{"type": "text", "text": text or self.text(PROMPT)}])

    def call(self, usage=None):
        self.tick()
        began, fields = self.milliseconds, self.usage_fields(usage)
        self.tick(8)
        state = {"status": "completed", "input": {"command": self.text(COMMAND)}, "output": self.text(TOOL_OUTPUT)}
        parts = [{"type": "step-start"}, {"type": "tool", "tool": "bash", "state": state}]
        data = {"role": "assistant", "modelID": self.model, "providerID": self.provider, **fields}
        times = {"created": began, "completed": self.milliseconds + 200}
        return self.message(data | {"time": times}, [*parts, {"type": "step-finish", **fields}])


class OpenCode2(_OpenCode):
    schema_from, session_table, release = "v2-models", "session_v2", "2.2.5"

    def message(self, kind, data):
        self.sequence += 1
        self.last_id = self.new_id("msg")
        created = data["time"]["created"]
        return [self.row("session_message", created, data, id=self.last_id, type=kind, seq=self.sequence)]

    def prompt(self, text=None):
        self.tick(30)
        return self.message("user", {"time": {"created": self.milliseconds}, "text": text or self.text(PROMPT)})

    def call(self, usage=None):
        self.tick()
        began, fields = self.milliseconds, self.usage_fields(usage)
        self.tick(8)
        output = [{"type": "text", "text": self.text(TOOL_OUTPUT)}]
        state = {"status": "completed", "input": {"command": self.text(COMMAND)}, "content": output}
        data = {
            "time": {"created": began, "completed": self.milliseconds},
            "model": {"id": self.model, "providerID": self.provider},
            "content": [{"type": "tool", "name": "shell", "state": state}],
        }
        return self.message("assistant", data | fields)


def make_opencode_home(kind, home, megabytes, seed=1):
    """Fill a database of about this size with chats from the last 90 days, and return them."""
    rng, chats = random.Random(seed), []
    with closing(kind.connect(home)) as database:
        while _bytes_in(database) < megabytes * 1e6:
            began = time.time() - rng.uniform(1, 90) * _DAY
            chat = kind(database, home, f"/home/dev/project{rng.randrange(25)}", began, rng).start()
            size, subagents = min(rng.lognormvariate(13.3, 1.2), megabytes * 1e5), rng.choice((0, 0, 0, 1, 3, 8))
            for _ in range(subagents):
                chat.spawn().fill(size * _SUBAGENT_SHARE / subagents)
            chats.append(chat.fill(size * (1 - _SUBAGENT_SHARE) if subagents else size))
    return chats


def _bytes_in(database):
    return database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]

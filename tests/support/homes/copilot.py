import sqlite3
from contextlib import closing

from tests.support.homes.chat import COMMAND, PROMPT, REPLY, TOOL_OUTPUT, Chat, Usage, line

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS assistant_usage_events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, agent_id TEXT, model TEXT NOT NULL,
        input_tokens INTEGER, output_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER,
        created_at TEXT, total_nano_aiu INTEGER, initiator TEXT
    );
    CREATE INDEX IF NOT EXISTS idx_assistant_usage_events_session ON assistant_usage_events(session_id, id);
"""


class Copilot(Chat):
    """Its subagents write to the chat's own file. A call's row reaches the database at the next `commit`."""

    agent, model, nanodollars = "copilot", "claude-sonnet-4.6", Usage(3000, 15000, 300, 3750)

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.rows = []

    @property
    def path(self):
        return self.home / ".copilot/session-state" / self.root.id / "events.jsonl"

    @property
    def database(self):
        return self.home / ".copilot/session-store.db"

    def connect(self):
        connection = sqlite3.connect(self.database)
        connection.executescript(_SCHEMA)
        return connection

    def commit(self, connection=None):
        if connection is None:
            with closing(self.connect()) as own:
                return self.commit(own)
        with connection:
            insert = "INSERT INTO assistant_usage_events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 'agent')"
            connection.executemany(insert, self.rows)
        self.rows = []
        return self

    def add_call(self, usage=None):
        return super().add_call(usage).commit()

    def fill(self, size):
        return super().fill(size).commit()

    def event(self, kind, data, seconds=0.02):
        self.now, self.clock = self.root.tick(seconds), self.root.clock
        who = {"agentId": self.id} if self.parent else {}
        return line({"type": kind, "data": data, **who, "id": self.uuid7(), "timestamp": self.now})

    def header(self):
        if self.parent:
            above = {"parentId": self.parent.id} if self.parent.parent else {}
            return self.event("subagent.started", {"agentName": "general-purpose", **above})
        start = {"sessionId": self.id, "copilotVersion": "1.0.102", "startTime": self.tick(0.02)}
        return self.event("session.start", {**start, "context": {"cwd": self.cwd}})

    def prompt(self, text=None):
        return self.event("user.message", {"content": text or self.text(PROMPT)}, 30)

    def call(self, usage=None):
        usage, key = self.bill(usage), self.hex_id(16)
        counts = {
            "inputTokens": usage.input + usage.cache_read + usage.cache_write,
            "outputTokens": usage.output,
            "cacheReadTokens": usage.cache_read,
            "cacheWriteTokens": usage.cache_write,
        }
        begun = self.event("assistant.turn_start", {})
        record = self.event("session.usage_record", {"usage": {"model": self.model, **counts}}, 8)
        self.rows.append((self.root.id, self.id if self.parent else None, self.model, *counts.values(), self.now))
        tool = {"toolCallId": key, "toolName": "bash", "arguments": {"command": self.text(COMMAND)}}
        result = {"toolCallId": key, "success": not self.tool_fails(), "result": {"content": self.text(TOOL_OUTPUT)}}
        return (
            begun
            + record
            + self.event(
                "assistant.message", {"model": self.model, "content": self.text(REPLY), "toolRequests": [tool]}
            )
            + self.event("tool.execution_start", tool)
            + self.event("tool.execution_complete", result, 1)
            + self.event("assistant.turn_end", {})
        )

    def shut_down(self):
        """The total that the process writes at exit."""
        spent = [session.spent for session in self.tree()]
        calls, uncached, output, read, written = (sum(each[key] for each in spent) for key in ("calls", *Usage._fields))
        usage = {"inputTokens": uncached + read + written, "outputTokens": output}
        usage |= {"cacheReadTokens": read, "cacheWriteTokens": written}
        metrics = {self.model: {"requests": {"count": calls}, "usage": usage}}
        return self.event("session.shutdown", {"modelMetrics": metrics, "eventsFileSizeBytes": 1})

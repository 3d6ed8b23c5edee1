"""Writes a Claude Code transcript line by line, for tests that need lines of a particular shape."""

import json
import re
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from tests.support.recordings import append

START = datetime(2026, 12, 10, 10, tzinfo=UTC)


class Transcript:
    """Each method appends to the file at once. A reply is Sonnet's, so 100,000 input tokens cost $0.30."""

    def __init__(self, home, cwd="/home/dev/shop", config=".claude", **on_every_line):
        self.home, self.id, self.clock, self.last_uuid = home, str(uuid4()), START, None
        self.path = home / config / "projects" / re.sub("[^A-Za-z0-9]", "-", cwd) / f"{self.id}.jsonl"
        self.on_every_line = {"cwd": cwd, "sessionId": self.id, "version": "2.1.358"} | on_every_line

    def subagent(self, agent_id, folder="subagents"):
        child = Transcript(self.home, sessionId=self.id, isSidechain=True, agentId=agent_id)
        child.path, child.clock = self.path.with_suffix("") / folder / f"agent-{agent_id}.jsonl", self.clock
        return child

    def wait(self, seconds):
        self.clock += timedelta(seconds=seconds)
        return self

    def write(self, entry):
        append(self.path, json.dumps(entry).encode() + b"\n")
        return self

    def line(self, kind, **fields):
        parent, self.last_uuid = self.last_uuid, str(uuid4())
        entry = {"parentUuid": parent, "type": kind, "uuid": self.last_uuid}
        return self.write(entry | {"timestamp": self.wait(1).clock.isoformat()} | self.on_every_line | fields)

    def prompt(self, content="Go on", **fields):
        return self.line("user", message={"role": "user", "content": content}, **fields)

    def reply(self, input=0, *, output=0, read=0, write=0, write_1h=0, tool=None, id=None, model=None, **fields):
        message = reply_message(input, output=output, id=id)
        message["model"] = model or message["model"]
        message["usage"] |= {
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": write,
            "cache_creation": {"ephemeral_1h_input_tokens": write_1h},
            "iterations": fields.pop("iterations", None),
        }
        if tool:
            self.tool_id = f"toolu_{uuid4().hex}"
            message["content"] = [{"type": "tool_use", "id": self.tool_id, "name": tool, "input": {}}]
        return self.line("assistant", message=message, **fields)

    def result(self, **details):
        """Of the last tool call."""
        return self.prompt(
            [{"type": "tool_result", "tool_use_id": self.tool_id, "content": "ok"}], toolUseResult=details
        )


def reply_message(input, output=0, id=None):
    return {
        "id": id or f"msg_{uuid4().hex}",
        "model": "claude-sonnet-4-6",
        "content": [{"type": "text", "text": "Done."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": input, "output_tokens": output},
    }

import re

from tests.support.homes.chat import COMMAND, PROMPT, REPLY, TOOL_OUTPUT, Chat, Usage, line
from tests.support.recordings import append


class Claude(Chat):
    agent, model, nanodollars = "claude", "claude-sonnet-4-6", Usage(3000, 15000, 300, 3750)

    @property
    def agent_id(self):
        return self.id[-12:]

    @property
    def path(self):
        if self.parent:
            return self.root.path.with_suffix("") / f"subagents/agent-{self.agent_id}.jsonl"
        return self.home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", self.cwd) / f"{self.id}.jsonl"

    def entry(self, kind, message, seconds=1, **fields):
        parent, self.last_id = self.last_id, self.uuid7()
        return line(
            {
                "parentUuid": parent,
                "isSidechain": bool(self.parent),
                **({"agentId": self.agent_id} if self.parent else {}),
                "message": message,
                **fields,
                "type": kind,
                "uuid": self.last_id,
                "timestamp": self.tick(seconds),
                "userType": "external",
                "entrypoint": "cli",
                "cwd": self.cwd,
                "sessionId": self.root.id,
                "version": "2.1.358",
                "gitBranch": "main",
            }
        )

    def start(self, prompt=None):
        if self.parent:
            meta = {"agentType": "general-purpose", "description": "Check one part", "spawnDepth": self.depth}
            if self.depth > 1:
                meta["parentAgentId"] = self.parent.agent_id
            append(self.path.with_suffix(".meta.json"), line(meta))
        return super().start(prompt)

    def header(self):
        return b""

    def prompt(self, text=None):
        self.prompt_id = self.parent.prompt_id if self.parent else self.uuid7()
        message = {"role": "user", "content": text or self.text(PROMPT)}
        return self.entry("user", message, 30, promptId=self.prompt_id, turnOrigin="human")

    def call(self, usage=None):
        usage, key = usage_of(self.bill(usage)), self.hex_id(24)
        tool = {
            "type": "tool_use",
            "id": f"toolu_{key}",
            "name": self.rng.choice(("Bash", "Read", "Edit")),
            "input": {"command": self.text(COMMAND)},
        }
        reply = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": self.model}
        lines = b""
        for block in ({"type": "text", "text": self.text(REPLY)}, tool):
            message = {**reply, "content": [block], "stop_reason": "tool_use", "usage": usage}
            lines += self.entry("assistant", message, 4, requestId=f"req_{key}", effort="high")
        output = self.text(TOOL_OUTPUT)
        result = {"tool_use_id": tool["id"], "type": "tool_result", "content": output, "is_error": self.tool_fails()}
        return lines + self.entry(
            "user",
            {"role": "user", "content": [result]},
            promptId=self.prompt_id,
            toolUseResult={"stdout": output, "stderr": "", "interrupted": False},
        )


def usage_of(usage):
    counts = {
        "input_tokens": usage.input,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "output_tokens": usage.output,
        "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": usage.cache_write},
    }
    return {
        **counts,
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
        "service_tier": "standard",
        "inference_geo": "not_available",
        "iterations": [{"type": "message", **counts}],
        "speed": "standard",
    }

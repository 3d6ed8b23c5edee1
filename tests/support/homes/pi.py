import re
from functools import cached_property

from tests.support.homes.chat import COMMAND, PROMPT, REPLY, TOOL_OUTPUT, Chat, Usage, line

_COUNTS = ("input", "output", "cacheRead", "cacheWrite")


class Pi(Chat):
    agent, model, nanodollars = "pi", "claude-sonnet-4-6", Usage(3000, 15000, 300, 3750)

    @property
    def path(self):
        if self.parent:
            return self.parent.path.with_suffix("") / self.id / "run-0/session.jsonl"
        project = re.sub(r"[/\\:]", "-", self.cwd.removeprefix("/"))
        stamp = f"{self.born:%Y-%m-%dT%H-%M-%S}-{self.born.microsecond // 1000:03}Z"
        return self.home / f".pi/agent/sessions/--{project}--/{stamp}_{self.id}.jsonl"

    @cached_property
    def entry_ids(self):
        return set()

    def unused_id(self):
        """Eight random digits would repeat in a long chat."""
        while (drawn := self.hex_id(8)) in self.entry_ids:
            pass
        self.entry_ids.add(drawn)
        return drawn

    def entry(self, kind, seconds=1, **fields):
        parent, self.last_id = self.last_id, self.unused_id()
        return line({"type": kind, "id": self.last_id, "parentId": parent, "timestamp": self.tick(seconds), **fields})

    def header(self):
        header = {"type": "session", "version": 3, "id": self.id, "timestamp": self.tick(), "cwd": self.cwd}
        if self.parent:
            header["parentSession"] = str(self.parent.path)
        return line(header) + self.entry("thinking_level_change", thinkingLevel="medium")

    def prompt(self, text=None):
        content = [{"type": "text", "text": text or self.text(PROMPT)}]
        return self.entry("message", 30, message={"role": "user", "content": content, "timestamp": self.milliseconds})

    def call(self, usage=None):
        usage, key = self.bill(usage), self.hex_id(20)
        cost = {name: count * rate / 1e9 for name, count, rate in zip(_COUNTS, usage, self.nanodollars, strict=True)}
        tool = {"id": f"toolu_{key}", "name": self.rng.choice(("bash", "read", "edit"))}
        reply = {
            "role": "assistant",
            "content": [
                {"type": "text", "text": self.text(REPLY)},
                {"type": "toolCall", **tool, "arguments": {"command": self.text(COMMAND)}},
            ],
            "api": "anthropic-messages",
            "provider": "anthropic",
            "model": self.model,
            "usage": {
                **dict(zip(_COUNTS, usage, strict=True)),
                "totalTokens": sum(usage),
                "cost": {**cost, "total": sum(cost.values())},
            },
            "stopReason": "toolUse",
            "timestamp": self.milliseconds,
            "responseId": f"msg_{key}",
            "thinkingLevel": "medium",
        }
        result = {
            "role": "toolResult",
            "toolCallId": tool["id"],
            "toolName": tool["name"],
            "content": [{"type": "text", "text": self.text(TOOL_OUTPUT)}],
            "isError": self.tool_fails(),
            "durationMs": 14,
            "timestamp": self.milliseconds,
        }
        return self.entry("message", 8, message=reply) + self.entry("message", message=result)

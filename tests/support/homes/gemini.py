import uuid

from tests.support.homes.chat import COMMAND, PROMPT, REPLY, TOOL_OUTPUT, Chat, Usage, line


class Gemini(Chat):
    agent, model, nanodollars = "gemini", "gemini-3.1-pro-preview", Usage(2000, 12000, 200, 0)

    def uuid7(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))  # A file's name has only the start of it.

    @property
    def project(self):
        return self.home / ".gemini/tmp" / self.cwd.rpartition("/")[2]

    @property
    def path(self):
        name = f"{self.root.id}/{self.id}" if self.parent else f"session-{self.born:%Y-%m-%dT%H-%M}-{self.id[:8]}"
        return self.project / "chats" / f"{name}.jsonl"

    def draw_cache_write(self):
        return 0

    def header(self):
        self.project.mkdir(parents=True, exist_ok=True)
        (self.project / ".project_root").write_text(self.cwd)
        now, kind = self.tick(0.02), "subagent" if self.parent else "main"
        return line({"sessionId": self.id, "projectHash": "0" * 64, "startTime": now, "lastUpdated": now, "kind": kind})

    def message(self, kind, content, seconds):
        return {"id": self.uuid7(), "timestamp": self.tick(seconds), "type": kind, "content": content}

    def updated(self):
        return line({"$set": {"lastUpdated": self.tick(0.02)}})

    def prompt(self, text=None):
        return line(self.message("user", [{"text": text or self.text(PROMPT)}], 30)) + self.updated()

    def call(self, usage=None):
        usage = self.bill(usage)
        thoughts = usage.output // 4
        tokens = {"input": usage.input + usage.cache_read, "output": usage.output - thoughts, "thoughts": thoughts}
        tokens |= {"cached": usage.cache_read, "tool": 0, "total": sum(usage)}
        reply = self.message("gemini", self.text(REPLY), 8) | {"tokens": tokens, "model": self.model}
        name = {"id": self.hex_id(16), "name": "run_shell_command"}
        tool = {**name, "args": {"command": self.text(COMMAND)}, "status": "scheduled", "timestamp": self.tick(0.02)}
        result = [{"functionResponse": {**name, "response": {"output": self.text(TOOL_OUTPUT)}}}]
        finished = tool | {"status": "error" if self.tool_fails() else "success", "result": result}
        return (
            line(reply)
            + self.updated()
            + line(reply | {"toolCalls": [tool]})
            + line(reply | {"toolCalls": [finished]})
            + line(self.message("user", result, 1))
            + self.updated()
        )

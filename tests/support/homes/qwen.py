from tests.support.homes.chat import COMMAND, PROMPT, REPLY, TOOL_OUTPUT, Chat, Usage, line


class Qwen(Chat):
    """Its subagents write to the chat's own file. Their transcripts, which hold no other calls, are left out."""

    agent, model, nanodollars = "qwen", "gpt-5.3-codex", Usage(1750, 14000, 175, 1750)

    @property
    def path(self):
        return self.home / ".qwen/projects" / self.cwd.replace("/", "-") / "chats" / f"{self.root.id}.jsonl"

    def draw_cache_write(self):
        return 0

    def entry(self, kind, seconds, **fields):
        root = self.root
        parent, root.last_id = root.last_id, self.uuid7()
        ids = {"uuid": root.last_id, "parentUuid": parent, "sessionId": root.id, "timestamp": root.tick(seconds)}
        self.clock = root.clock
        return line({**ids, "type": kind, "cwd": self.cwd, "version": "0.24.4", **fields})

    def event(self, name, seconds, **fields):
        prompt_id = f"{self.root.id}#{self.id}#0" if self.parent else f"{self.id}########0"
        event = {"event.name": f"qwen-code.{name}", "prompt_id": prompt_id, **fields}
        return self.entry("system", seconds, subtype="ui_telemetry", systemPayload={"uiEvent": event})

    def header(self):
        return b""

    def prompt(self, text=None):
        message = {"role": "user", "parts": [{"text": text or self.text(PROMPT)}]}
        return b"" if self.parent else self.entry("user", 30, provenance="real_user", message=message)

    def call(self, usage=None):
        usage, text, output = self.bill(usage), self.text(REPLY), self.text(TOOL_OUTPUT)
        counts = {
            "input_token_count": usage.input + usage.cache_read,
            "cached_content_token_count": usage.cache_read,
            "output_token_count": usage.output,
            "total_token_count": sum(usage),
        }
        who = {"subagent_id": self.id, "subagent_name": "general-purpose"} if self.parent else {}
        response = self.event("api_response", 8, model=self.model, auth_type="openai", **counts, **who)
        name, arguments = "run_shell_command", {"command": self.text(COMMAND)}
        outcome = {"status": "error" if self.tool_fails() else "success", "content_length": len(output)}
        if self.parent:
            return response + self.event("tool_call", 1, function_name=name, function_args=arguments, **outcome)
        reply = {"role": "model", "parts": [{"text": text}, {"functionCall": {"name": name, "args": arguments}}]}
        metadata = {"promptTokenCount": counts["input_token_count"], "cachedContentTokenCount": usage.cache_read}
        metadata |= {"candidatesTokenCount": usage.output, "totalTokenCount": sum(usage)}
        result = {"role": "user", "parts": [{"functionResponse": {"name": name, "response": {"output": output}}}]}
        return (
            response
            + self.entry("assistant", 0.02, model=self.model, message=reply, usageMetadata=metadata)
            + self.event("tool_call", 1, function_name=name, function_args=arguments, **outcome)
            + self.entry("tool_result", 0.02, message=result)
        )

from collections import Counter

from tests.support.homes.chat import COMMAND, PROMPT, PROSE, TOOL_OUTPUT, Chat, Usage, line

WINDOW = 258_400


class Codex(Chat):
    agent, model, nanodollars = "codex", "gpt-5.3-codex", Usage(1750, 14000, 175, 1750)

    rate_limits = None  # Set it to have later calls report plan windows.

    @property
    def path(self):
        name = f"rollout-{self.born:%Y-%m-%dT%H-%M-%S}-{self.id}.jsonl"
        return self.home / f".codex/sessions/{self.born:%Y/%m/%d}" / name

    def draw_cache_write(self):
        return 0

    def entry(self, kind, payload, seconds=0.02):
        self.ordinal += 1
        return line({"timestamp": self.tick(seconds), "ordinal": self.ordinal, "type": kind, "payload": payload})

    def header(self):
        self.ordinal, self.running = -1, Counter()
        meta = {
            "session_id": self.root.id,
            "id": self.id,
            "timestamp": self.tick(0.02),
            "cwd": self.cwd,
            "cli_version": "0.177.4",
            "source": "cli",
            "model_provider": "openai",
            "base_instructions": {"text": PROSE[:24_000]},
            "history_mode": "paginated",
        }
        if self.parent:
            link = {"parent_thread_id": self.parent.id}
            meta |= {**link, "source": {"subagent": {"thread_spawn": {**link, "depth": self.depth}}}}
        return self.entry("session_meta", meta)

    def prompt(self, text=None):
        self.turn = {"turn_id": self.uuid7()}
        content = [{"type": "text", "text": text or self.text(PROMPT)}]
        return (
            self.entry("event_msg", {"type": "task_started", **self.turn, "model_context_window": WINDOW}, 30)
            + self.entry("turn_context", {**self.turn, "cwd": self.cwd, "model": self.model, "effort": "medium"})
            + self.completed({"type": "UserMessage", "id": self.uuid7(), "content": content})
        )

    def completed(self, item):
        return self.entry("event_msg", {"type": "item_completed", "thread_id": self.id, **self.turn, "item": item})

    def call(self, usage=None):
        usage, key, output = _usage(self.bill(usage)), self.hex_id(24), self.text(TOOL_OUTPUT)
        self.running.update(usage)
        tool = {"type": "custom_tool_call", "name": "exec", "call_id": key, "input": self.text(COMMAND)}
        record = {
            "thread_id": self.id,
            **self.turn,
            "response_id": f"resp_{key}",
            "model": self.model,
            "usage": usage,
            "thread_token_usage": self.running,
        }
        ran = {"type": "CommandExecution", "id": key, "status": "completed", "exit_code": 0}
        info = {"total_token_usage": self.running, "last_token_usage": usage, "model_context_window": WINDOW}
        return (
            self.entry("response_item", tool, 8)
            + self.entry("token_usage_record", record)
            + self.completed({**ran, "aggregated_output": output})
            + self.entry("response_item", {"type": "custom_tool_call_output", "call_id": key, "output": output})
            + self.entry("event_msg", {"type": "token_count", "info": info, "rate_limits": self.rate_limits})
        )


def _usage(usage):
    return {
        "input_tokens": usage.input + usage.cache_read + usage.cache_write,
        "cached_input_tokens": usage.cache_read,
        "cache_write_input_tokens": usage.cache_write,
        "output_tokens": usage.output,
        "reasoning_output_tokens": usage.output // 4,
        "total_tokens": sum(usage),
    }

"""Made-up Claude Code and Codex chats. They have only what the overview and a plain chart need."""

from abc import ABC, abstractmethod
from pathlib import Path
from random import Random
from uuid import UUID

from msgspec import json

from costline.tui.sample.pi_file import Append, timestamp

_MINUTE = 60_000
_SYSTEM_TOKENS = 14_000


class SteadyChat(ABC):
    """One prompt, and then calls at a steady pace with a context that grows. Nothing is written."""

    def __init__(self, home: Path, *, cwd: Path, branch: str, model: str, began: int, seed: int) -> None:
        self.appends: list[Append] = []
        self._home, self._cwd, self._branch, self._model = home, str(cwd), branch, model
        self._time = began
        self._random = Random(seed)
        self._id = self._uuid()

    def work(self, prompt: str, *, minutes: int, seconds_per_call: int) -> list[Append]:
        end, context = self._time + minutes * _MINUTE, _SYSTEM_TOKENS
        self._begin(prompt)
        while self._time < end:
            self._time += int(1000 * seconds_per_call * self._random.uniform(0.4, 1.6))
            new, output = self._random.randint(100, 700), self._random.randint(60, 500)
            self._call(cached=context, new=new, output=output)
            context += new
        return self.appends

    @abstractmethod
    def _begin(self, prompt: str) -> None: ...

    @abstractmethod
    def _call(self, *, cached: int, new: int, output: int) -> None: ...

    def _uuid(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))

    def _write(self, path: Path, record: dict[str, object]) -> None:
        line = json.encode({"timestamp": timestamp(self._time), **record}) + b"\n"
        self.appends.append(Append(self._time, path, line))


class ClaudeChat(SteadyChat):
    _last_entry: str | None = None

    def _begin(self, prompt: str) -> None:
        self._entry("user", {"role": "user", "content": prompt})

    def _call(self, *, cached: int, new: int, output: int) -> None:
        usage = {
            "input_tokens": 3,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": new,
            "output_tokens": output,
        }
        key = self._uuid()
        tool = {"type": "tool_use", "id": f"toolu_{key}", "name": self._random.choice(("Read", "Edit", "Bash"))}
        reply = {"id": f"msg_{key}", "role": "assistant", "model": self._model, "stop_reason": "tool_use"}
        self._entry("assistant", {**reply, "content": [tool], "usage": usage}, requestId=f"req_{key}")
        result = {"type": "tool_result", "tool_use_id": tool["id"], "content": "sample " * (new // 2)}
        self._entry("user", {"role": "user", "content": [result]})

    def _entry(self, kind: str, message: dict[str, object], **fields: object) -> None:
        parent, self._last_entry = self._last_entry, self._uuid()
        place = {"cwd": self._cwd, "gitBranch": self._branch, "sessionId": self._id, "isSidechain": False}
        record = {"parentUuid": parent, "type": kind, "uuid": self._last_entry, "message": message, **place, **fields}
        self._write(self._home / ".claude" / "projects" / "sample" / f"{self._id}.jsonl", record)


class CodexChat(SteadyChat):
    """It is on a plan, whose five-hour window it fills at a pace that would not last until the reset."""

    def _begin(self, prompt: str) -> None:
        self._began = self._time
        self._running_total: dict[str, int] = {}
        meta = {"id": self._id, "timestamp": timestamp(self._time), "cwd": self._cwd, "git": {"branch": self._branch}}
        self._entry("session_meta", {**meta, "source": "cli", "model_provider": "openai"})
        self._entry("turn_context", {"cwd": self._cwd, "model": self._model, "effort": "medium"})
        self._entry("event_msg", {"type": "user_message", "message": prompt})

    def _call(self, *, cached: int, new: int, output: int) -> None:
        usage = {
            "input_tokens": cached + new,
            "cached_input_tokens": cached,
            "output_tokens": output,
            "total_tokens": cached + new + output,
        }
        self._running_total = {kind: self._running_total.get(kind, 0) + count for kind, count in usage.items()}
        info = {"total_token_usage": self._running_total, "last_token_usage": usage, "model_context_window": 258_400}
        minutes, began_seconds = (self._time - self._began) / _MINUTE, self._began // 1000
        limits = {
            "primary": {
                "used_percent": int(60 + minutes / 2),
                "window_minutes": 300,
                "resets_at": began_seconds + 9000,
            },
            "secondary": {"used_percent": 31, "window_minutes": 10_080, "resets_at": began_seconds + 300_000},
        }
        self._entry("event_msg", {"type": "token_count", "info": info, "rate_limits": limits})

    def _entry(self, kind: str, payload: dict[str, object]) -> None:
        path = self._home / ".codex" / "sessions" / f"rollout-2026-01-01T00-00-00-{self._id}.jsonl"
        self._write(path, {"type": kind, "payload": payload})

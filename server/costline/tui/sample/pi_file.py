"""Writes a made-up Pi session, line for line as Pi would."""

from datetime import UTC, datetime
from pathlib import Path
from random import Random
from uuid import UUID

from msgspec import Struct, json

OPUS, SONNET, HAIKU = "claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5"
# Dollars per million input tokens. Pi records a cost for each call, so the sample has to make one up.
RATES = {OPUS: 5, SONNET: 3, HAIKU: 1}
_TIMES_INPUT_RATE = {"input": 1, "output": 5, "cacheRead": 0.1, "cacheWrite": 1.25}
_OUTPUT_BY_EFFORT = {"low": 0.5, "medium": 1, "high": 2, "xhigh": 3}
_TOOLS = ("read", "read", "read", "bash", "bash", "edit", "edit", "grep", "write")
_SYSTEM_TOKENS = 9000


class Append(Struct):
    time: int
    path: Path
    line: bytes


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class PiFile:
    """One session. Each method adds its lines to `appends` and moves the session's clock on; nothing is written."""

    def __init__(
        self, path: Path, *, cwd: Path, time: int, appends: list[Append], random: Random, parent: Path | None = None
    ) -> None:
        self.path = path
        self.cwd = cwd
        self.time = time
        self._appends = appends
        self._random = random
        self._last_entry: str | None = None
        self._model = SONNET
        self._effort = "medium"
        self._cached = 0  # Tokens that the next call reads from the cache.
        self._uncached = _SYSTEM_TOKENS  # Tokens that it writes there.
        link = {"parentSession": str(parent)} if parent else {}
        self._write({"type": "session", "version": 3, "id": self._uuid(), "cwd": str(cwd), **link})

    def name(self, name: str) -> None:
        self._entry("session_info", name=name)

    def use(self, model: str, effort: str) -> None:
        if model != self._model:
            self._drop_cache()
        self._model, self._effort = model, effort
        self._entry("model_change", provider="anthropic", modelId=model)
        self._entry("thinking_level_change", thinkingLevel=effort)

    def idle(self, minutes: int) -> None:
        self.time += minutes * 60_000
        self._drop_cache()

    def ask(self, text: str) -> None:
        self.time += self._random.randint(15_000, 60_000)
        self._message("user", content=[{"type": "text", "text": text}])

    def work(self, calls: int) -> None:
        for _ in range(calls):
            names = self._random.choices(_TOOLS, k=self._random.choice((1, 1, 1, 2, 2, 3, 4)))
            for call, name in zip(self.reply(*names), names, strict=True):
                failed = name in ("bash", "edit") and self._random.random() < 0.15
                took = int(40 * 1500 ** self._mostly_small()) if name == "bash" else 20
                size = int(300 + 14_000 * self._mostly_small())
                self._result(call, name, size=size, took=took, isError=failed)

    def reply(self, *tools: str) -> list[str]:
        """One model call, and the ids of the tool calls it makes."""
        output = int((120 + 1100 * self._mostly_small()) * _OUTPUT_BY_EFFORT[self._effort])
        usage = self._usage(
            input=self._random.randint(3, 60), output=output, cacheRead=self._cached, cacheWrite=self._uncached
        )
        self._cached, self._uncached = self._cached + self._uncached, output
        ids = [f"toolu_{self._random.getrandbits(64):016x}" for _ in tools]
        calls = [
            {"type": "toolCall", "id": call, "name": name, "arguments": {}}
            for call, name in zip(ids, tools, strict=True)
        ]
        began, took = self.time, 900 + 14 * output
        self.time += took
        self._message(
            "assistant",
            content=calls or [{"type": "text", "text": "Done."}],
            provider="anthropic",
            model=self._model,
            usage=usage,
            stopReason="toolUse" if tools else "stop",
            timestamp=began,
            durationMs=took,
            thinkingLevel=self._effort,
        )
        return ids

    def compact(self) -> None:
        before = self._cached + self._uncached
        usage = self._usage(input=before // 3, output=2400, cacheRead=0, cacheWrite=0)
        self.time += 30_000
        self._entry(
            "compaction",
            summary="## Goal\nGift cards.",
            firstKeptEntryId=self._last_entry,
            tokensBefore=before,
            usage=usage,
        )
        self._cached, self._uncached = 0, _SYSTEM_TOKENS + 12_000

    def launch(self, agent: str, task: str, model: str, background: bool = False) -> "PiFile":
        """Start a subagent. Unless it runs in the background, `collect` it when it is done."""
        (self._launching_call,) = self.reply("subagent")
        run = self._uuid()
        path = self.path.with_suffix("") / run / "run-0" / "session.jsonl"
        child = PiFile(
            path, cwd=self.cwd, time=self.time + 500, appends=self._appends, random=self._random, parent=self.path
        )
        child.use(model, "low" if model == HAIKU else "medium")
        child.name(f"{agent}: {task}")
        child._message("user", content=[{"type": "text", "text": f"Task: {task}"}])
        if background:
            details = {"mode": "single", "runId": run, "results": [], "asyncId": run}
            self._result(self._launching_call, "subagent", size=200, took=90, details=details)
        return child

    def collect(self, child: "PiFile") -> None:
        child.reply()
        result = {"index": 0, "exitCode": 0, "sessionFile": str(child.path)}
        details = {"mode": "single", "runId": child.path.parent.parent.name, "results": [result]}
        self._result(self._launching_call, "subagent", size=5000, took=child.time - self.time, details=details)

    def _mostly_small(self) -> float:
        """A random number from 0 to 1 that is more often near 0."""
        return self._random.random() ** 2

    def _drop_cache(self) -> None:
        self._cached, self._uncached = 0, self._cached + self._uncached

    def _usage(self, **counts: int) -> dict[str, object]:
        cost = {kind: count * RATES[self._model] * _TIMES_INPUT_RATE[kind] / 1e6 for kind, count in counts.items()}
        return {**counts, "totalTokens": sum(counts.values()), "cost": {**cost, "total": sum(cost.values())}}

    def _result(self, call: str, name: str, size: int, took: int, **fields: object) -> None:
        self.time += took
        self._uncached += size // 4
        content = [{"type": "text", "text": "sample " * (size // 7)}]
        self._message("toolResult", toolCallId=call, toolName=name, content=content, durationMs=took, **fields)

    def _uuid(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))

    def _message(self, role: str, **fields: object) -> None:
        self._entry("message", message={"role": role, "timestamp": self.time, **fields})

    def _entry(self, kind: str, **fields: object) -> None:
        parent, self._last_entry = self._last_entry, f"{self._random.getrandbits(32):08x}"
        self._write({"type": kind, "id": self._last_entry, "parentId": parent, **fields})

    def _write(self, entry: dict[str, object]) -> None:
        self.time += 1
        self._appends.append(
            Append(self.time, self.path, json.encode({**entry, "timestamp": timestamp(self.time)}) + b"\n")
        )

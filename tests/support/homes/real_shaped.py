"""Claude Code chats with the proportions of real files.

In 377 MB of public files, tool results were 60% of the bytes at 10 kB on average, progress lines 21% and replies 18%,
with five lines and 20 kB for each call. The keys are in the order of the recordings.
"""

import json
import random
import time

from tests.support.homes.chat import line
from tests.support.homes.claude import Claude, usage_of
from tests.support.recordings import append

_SOURCE_LINES = (
    "def total(items: list[Item], discount: float = 0.0) -> Decimal:",
    '    """The price of a cart, with its discount taken off."""',
    "    for item in sorted(items, key=lambda item: item.name):",
    "        if item.price is None or item.count <= 0:",
    '            raise ValueError(f"{item.name} has no price")',
    "    return sum(item.price * item.count for item in items)",
    '    parts = re.split(r"\\s*,\\s*", text.strip("\\n"))',
    "",
    "export async function loadCart(session: Session): Promise<Cart> {",
    '\tconst response = await fetch("/api/cart", { method: "GET" });',
    "\t// The server answers 404 until the first item is added → an empty cart.",
    "}",
    "src/cart/checkout.py:118: error: Argument 1 has incompatible type",
)
_CODE = "\n".join(random.Random(0).choices(_SOURCE_LINES, k=20_000))

# Median sizes in characters. Each is drawn from a log-normal distribution.
_THINKING, _TOOL_INPUT, _TOOL_OUTPUT, _RUNNING_OUTPUT = 150, 230, 1880, 1150
_SHARE_WITH_TWO_TOOLS = 0.2
_SUBAGENT_SHARE = 0.2
_DAY = 86_400


class RealShapedClaude(Claude):
    """A tool's output is stored twice in its line, and a subagent's tool calls are repeated in its parent's file."""

    def code(self, median):
        size = min(int(median * self.rng.lognormvariate(0, 1.3)) + 1, 200_000)
        start = self.rng.randrange(len(_CODE) - size)
        return _CODE[start : start + size]

    def call(self, usage=None):
        usage, key = usage_of(self.bill(usage)), self.hex_id(24)
        tools = [self._tool_call() for _ in range(2 if self.rng.random() < _SHARE_WITH_TWO_TOOLS else 1)]
        lines = [self._reply(key, {"type": "text", "text": self.text(_THINKING)}, usage)]
        for tool in tools:
            lines.append(self._repeated_in_parent(self._reply(key, tool, usage)))
        for tool in tools:
            lines += self._progress_of(tool)
            lines.append(self._repeated_in_parent(self._result_of(tool)))
        return b"".join(lines)

    def _tool_call(self):
        name = self.rng.choice(("Bash", "Read", "Edit"))
        arguments = {"command" if name == "Bash" else "text": self.code(_TOOL_INPUT)}
        return {"id": f"toolu_{self.hex_id(24)}", "type": "tool_use", "name": name, "input": arguments}

    def _reply(self, key, block, usage):
        message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": self.model}
        message |= {"stop_sequence": None, "content": [block], "stop_reason": "tool_use", "usage": usage}
        return self._line({"message": message, "requestId": f"req_{key}", "type": "assistant"})

    def _progress_of(self, tool):
        if tool["name"] == "Bash":
            outputs = [self.code(_RUNNING_OUTPUT) for _ in range(self.rng.choice((0, 1, 2, 4)))]
            reports = [{"type": "bash_progress", "output": text[-400:], "fullOutput": text} for text in outputs]
        else:
            reports = [{"type": "hook_progress", "hookEvent": "PostToolUse", "hookName": f"PostToolUse:{tool['name']}"}]
        return [self._line({"type": "progress", "data": data, "parentToolUseID": tool["id"]}) for data in reports]

    def _result_of(self, tool):
        output = self.code(_TOOL_OUTPUT)
        result = {"tool_use_id": tool["id"], "type": "tool_result", "content": output}
        if tool["name"] == "Bash":
            result["is_error"] = self.tool_fails()
            details = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        else:
            details = {"type": "text", "file": {"filePath": f"{self.cwd}/cart.py", "content": output, "startLine": 1}}
        fields = {"promptId": self.prompt_id, "type": "user", "message": {"role": "user", "content": [result]}}
        return self._line(fields, toolUseResult=details, sourceToolAssistantUUID=self.last_id)

    def _repeated_in_parent(self, own_line):
        if self.parent:
            entry = json.loads(own_line)
            kept = ("type", "timestamp", "message", "requestId", "uuid")
            repeated = {name: entry[name] for name in kept if name in entry}
            data = {"message": repeated, "type": "agent_progress", "agentId": self.agent_id}
            append(self.parent.path, self.parent._line({"type": "progress", "data": data}))
        return own_line

    def _line(self, fields, **after_timestamp):
        parent, self.last_id = self.last_id, self.uuid7()
        place = {"parentUuid": parent, "isSidechain": bool(self.parent)}
        if self.parent:
            place["agentId"] = self.agent_id
        identity = {"uuid": self.last_id, "timestamp": self.tick(4)}
        session = {"userType": "external", "entrypoint": "cli", "cwd": self.cwd, "sessionId": self.root.id}
        return line(place | fields | identity | after_timestamp | session | {"version": "2.1.358", "gitBranch": "main"})


def write_real_shaped_chats(home, rng, megabytes):
    """Yields chats from the last 90 days, until their files have that size in all."""
    left = int(megabytes * 1e6)
    while left > 0:
        began = time.time() - rng.uniform(1, 90) * _DAY
        chat = RealShapedClaude(home, f"/home/dev/project{rng.randrange(25)}", began, rng).start()
        size, subagents = min(int(rng.lognormvariate(13.3, 1.2)), left), rng.choice((0, 0, 0, 1, 2, 4))
        for _ in range(subagents):
            chat.spawn().fill(size * _SUBAGENT_SHARE / subagents)
        chat.fill(size * (1 - _SUBAGENT_SHARE) if subagents else size)
        left -= sum(session.path.stat().st_size for session in chat.tree())
        yield chat

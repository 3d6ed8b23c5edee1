"""A scripted model server on loopback, for Anthropic's Messages API and OpenAI's Responses API.

A prompt names its script with a tag such as "(#plan)", and each request takes that script's next reply. What the
server billed is the truth that costline is held to.
"""

import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.sidecar import PATIENCE

# Dollars per million input and output tokens, from the vendors' price lists.
RATES = {"claude-sonnet-4-6": (3, 15), "gpt-6.2-sol": (2, 10), "gemini-3.1-pro-preview": (2, 12)}
INPUT_TOKENS = 30_000

_TAG = re.compile(r"\(#([\w-]+)\)")
_QUOTES_A_TASK = ("Background", "Workflow", "Subagent", "## Subagent")


@dataclass
class Reply:
    """Its output tokens are chosen so that it costs `cents`. With `hold`, it waits for that event."""

    cents: int = 12
    text: str = "Done."
    tool: str | None = None
    arguments: dict = field(default_factory=dict)
    hold: threading.Event | None = None


@dataclass
class Request:
    tag: str | None  # None for the agent's own errands, such as naming the chat.
    body: dict
    usd: Decimal = Decimal(0)


def _text_of(block):
    return block.get("text") or block.get("encrypted_content") or ""


def _tag_in(messages):
    for message in reversed(messages):
        if message.get("role") == "user" or message.get("type") == "agent_message":
            content = message["content"]
            texts = [content] if isinstance(content, str) else [_text_of(block) for block in content]
            tags = [tag for text in texts if not text.startswith(_QUOTES_A_TASK) for tag in _TAG.findall(text)]
            if tags:
                return tags[-1]
    return None


def _is_errand(body):
    return "thread_title" in json.dumps(body.get("client_metadata")) if "input" in body else not body.get("tools")


def _messages_events(model, reply, tokens):
    if reply.tool:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    usage = {"input_tokens": tokens[0], "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    final = {**usage, "output_tokens": tokens[1]}
    yield "message_start", {"message": {**message, "stop_reason": None, "usage": {**usage, "output_tokens": 1}}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    yield "message_delta", {"delta": stop, "usage": {**final, "iterations": [{"type": "message", **final}]}}
    yield "message_stop", {}


def _responses_events(model, reply, tokens):
    key = uuid.uuid4().hex
    if reply.tool:
        namespace, _, name = reply.tool.rpartition(".")
        item = {"type": "function_call", "name": name, "arguments": json.dumps(reply.arguments)}
        item |= {"id": f"fc_{key}", "call_id": f"call_{key}", **({"namespace": namespace} if namespace else {})}
    else:
        content = [{"type": "output_text", "text": reply.text}]
        item = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
    usage = {"input_tokens": tokens[0], "output_tokens": tokens[1], "total_tokens": sum(tokens)}
    yield "response.created", {"response": {"id": f"resp_{key}"}}
    yield "response.output_item.done", {"output_index": 0, "item": item}
    yield "response.completed", {"response": {"id": f"resp_{key}", "model": model, "usage": usage}}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        events = {"/v1/messages": _messages_events, "/v1/responses": _responses_events}.get(self.path.split("?")[0])
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        if events is None:
            self.send_error(404)
            return
        body = json.loads(content)
        reply, tokens = self.server.take(body)
        if reply.hold:
            reply.hold.wait(2 * PATIENCE)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("request-id", f"req_{uuid.uuid4().hex}")
        self.end_headers()
        for kind, data in events(body["model"], reply, tokens):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n".encode())


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self._scripts, self._lock = [], {}, threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, tag, *replies):
        """Returns the prompt that starts it."""
        self._scripts[tag] = list(replies)
        return f"Work on the cart (#{tag})"

    def take(self, body):
        with self._lock:
            if _is_errand(body):
                self.requests.append(Request(None, body))
                return Reply(text='{"title": "Cart"}'), (1, 1)
            tag = _tag_in(body.get("messages") or body["input"]) or "untagged"
            reply = self._scripts[tag].pop(0) if self._scripts.get(tag) else Reply()
            input_rate, output_rate = RATES[body["model"]]
            output = int((reply.cents * 10_000 - INPUT_TOKENS * input_rate) / output_rate)
            usd = Decimal(INPUT_TOKENS * input_rate + output * output_rate) / 10**6
            assert usd * 100 == reply.cents, f"no whole number of tokens costs {reply.cents} cents"
            self.requests.append(Request(tag, body, usd))
            return reply, (INPUT_TOKENS, output)

    def tags(self):
        return [request.tag for request in self.requests if request.tag]

    def billed(self, *tags):
        """In dollars, for these scripts or for all."""
        return sum(request.usd for request in self.requests if not tags or request.tag in tags)

    def everything_sent(self):
        return json.dumps([request.body for request in self.requests], ensure_ascii=False)

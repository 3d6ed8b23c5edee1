"""The scripted model server, speaking Gemini's API and OpenAI's chat completions."""

import json
import re
import uuid
from http.server import BaseHTTPRequestHandler

from tests.clients.agents.model import ModelServer
from tests.support.sidecar import PATIENCE

_GEMINI_PATH = re.compile(r"/v1beta/models/([^:]+):streamGenerateContent")


def _gemini_chunks(model, reply, tokens):
    part = {"functionCall": {"name": reply.tool, "args": reply.arguments}} if reply.tool else {"text": reply.text}
    usage = {"promptTokenCount": tokens[0], "candidatesTokenCount": tokens[1], "totalTokenCount": sum(tokens)}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    yield json.dumps({"candidates": [candidate], "usageMetadata": usage, "modelVersion": model})


def _completion_chunks(model, reply, tokens):
    key = uuid.uuid4().hex
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    call = {"index": 0, "id": f"call_{key[:13]}", "type": "function", "function": function}
    delta = {"role": "assistant", **({"tool_calls": [call]} if reply.tool else {"content": reply.text})}
    usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1], "total_tokens": sum(tokens)}
    end = "tool_calls" if reply.tool else "stop"
    for fields in (
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": end}]},
        {"choices": [], "usage": usage},
    ):
        yield json.dumps({"id": f"chatcmpl-{key}", "object": "chat.completion.chunk", "model": model, **fields})
    yield "[DONE]"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if gemini := _GEMINI_PATH.match(self.path):
            chunks = _gemini_chunks
            messages = [{"role": turn["role"], "content": turn["parts"]} for turn in body.pop("contents")]
            body |= {"model": gemini[1], "messages": messages}
        elif self.path == "/v1/chat/completions":
            chunks = _completion_chunks
        else:
            self.send_error(404)
            return
        reply, tokens = self.server.take(body)
        if reply.hold:
            reply.hold.wait(2 * PATIENCE)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for chunk in chunks(body["model"], reply, tokens):
            self.wfile.write(f"data: {chunk}\n\n".encode())


class OtherModelServer(ModelServer):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler

"""Codex's experimental footer, as of 0.177.4. Codex reads it from an MCP server, with one JSON-RPC message a line."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, ClassVar

import msgspec
from msgspec import field

from costline import VERSION
from costline.agents.codex.names import ids_in, is_uuid7
from costline.agents.decoding import Count, Name, Shape, parse
from costline.agents.statusline import StatusLineInput
from costline.protocol.chat import Segment

TOOL = "statusline"
_URI = "ui://costline/footer"
_STATE = "com.openai/codex-statusline-state"
_METHOD_NOT_FOUND = -32601
_DAY = 86_400
_COLOURS = {"warning": "yellow", "error": "red"}
_FIXED_RESULTS: dict[str, object] = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}, "resources": {}},
        "serverInfo": {"name": "costline", "version": VERSION},
    },
    "ping": {},
    "tools/list": {
        "tools": [
            {
                "name": TOOL,
                "title": "costline",
                "inputSchema": {"type": "object", "properties": {}},
                "_meta": {
                    "openai/ui": {"entrypoints": [{"type": "statusline", "resourceUri": _URI}]},
                    "ui": {"visibility": ["app"]},  # Without this, the model would be offered the tool.
                },
            }
        ]
    },
    # The model can list resources too, so the footer is left out.
    "resources/list": {"resources": []},
    "resources/templates/list": {"resourceTemplates": []},
}


class Model(Shape):
    display_name: Name = ""
    reasoning_level: Name | None = None


class Workspace(Shape):
    cwd: str | None = None


class Context(Shape):
    context_window_size: Count = 0


class Usage(Shape):
    context: Context = field(default_factory=Context)


class Thread(Shape):
    id: Name = ""
    model: Model = field(default_factory=Model)
    workspace: Workspace = field(default_factory=Workspace)
    usage: Usage = field(default_factory=Usage)


class Input(StatusLineInput):
    searches_by_id: ClassVar[bool] = False  # A new chat has no file, and is asked about every second.

    thread: Thread = field(default_factory=Thread)

    def chat_source(self, roots: list[str]) -> str | None:
        """A thread's id begins with its time, and its file lies in the folder of that day in some time zone."""
        if not is_uuid7(self.thread.id):
            return None
        began = int(self.thread.id[:13].replace("-", ""), 16) / 1000
        days = [time.strftime("%Y/%m/%d", time.gmtime(began + shift)) for shift in (0, -_DAY, _DAY)]
        for folder in (os.path.join(root, day) for root in roots for day in days):
            with suppress(OSError):
                for name in sorted(os.listdir(folder)):
                    if ids_in(name)[0] == self.thread.id:
                        return os.path.join(folder, name)
        return None

    def chat_id(self) -> str:
        return self.thread.id

    def folder(self) -> str | None:
        return self.thread.workspace.cwd

    def window_size(self) -> int | None:
        return self.thread.usage.context.context_window_size or None

    def effort_level(self) -> str | None:
        return self.thread.model.reasoning_level


class Params(Shape):
    meta: dict[str, Any] = field(default={}, name="_meta")


class Request(Shape):
    id: int | str | None = None
    method: str = ""
    params: Params = field(default_factory=Params)


def serve(requests: BinaryIO, replies: BinaryIO, segments_of: Callable[[Input], list[Segment]]) -> None:
    """Until Codex closes the input."""
    for line in requests:
        request = parse(line, Request)
        if request is None or request.id is None:
            continue
        reply: dict[str, object] = {"jsonrpc": "2.0", "id": request.id}
        if request.method == "resources/read":
            given = parse(msgspec.json.encode(request.params.meta.get(_STATE)), Input) or Input()
            footer = msgspec.json.encode(_footer(given, segments_of(given))).decode()
            reply["result"] = {"contents": [{"uri": _URI, "mimeType": "application/json", "text": footer}]}
        elif request.method in _FIXED_RESULTS:
            reply["result"] = _FIXED_RESULTS[request.method]
        else:
            reply["error"] = {"code": _METHOD_NOT_FOUND, "message": "Method not found"}
        replies.write(msgspec.json.encode(reply) + b"\n")
        replies.flush()


def _footer(given: Input, segments: list[Segment]) -> object:
    parts = [(segment.text, _COLOURS.get(segment.level)) for segment in segments]
    # This footer replaces Codex's own, which names the model.
    if given.thread.model.display_name and all(segment.name != "model" for segment in segments):
        parts.insert(0, (given.thread.model.display_name, "status-model"))
    children: list[object] = []
    for text, colour in parts:
        children += [" · ", {"type": "text", "props": {"color": colour}, "children": [text]}]
    return {"type": "text", "children": children[1:]}

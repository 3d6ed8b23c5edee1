"""A rollout with the figures of an ephemeral thread and none of its words. Codex itself writes none for it."""

import os
import re
from datetime import UTC, datetime

import msgspec

from costline.agents.codex.shapes import Usage


def usage_path(roots: list[str], thread: str) -> str | None:
    """Beside Codex's sessions, so that Codex does not offer to resume it. None if `thread` is no id."""
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", thread):
        return None
    return os.path.join(os.path.dirname(roots[0]), "costline-usage", f"rollout-{thread}.jsonl")


def append_call(path: str, header: dict[str, str | None], model: str, response: str | None, usage: Usage) -> None:
    """Raises OSError."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    record = {"thread_id": header["id"], "response_id": response, "model": model, "usage": usage}
    with open(path, "ab") as file:
        opening = b"" if file.tell() else _line("session_meta", header)
        file.write(opening + _line("token_usage_record", record))


def _line(kind: str, payload: object) -> bytes:
    return msgspec.json.encode({"timestamp": datetime.now(UTC), "type": kind, "payload": payload}) + b"\n"

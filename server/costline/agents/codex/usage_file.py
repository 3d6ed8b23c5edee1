"""A rollout with the figures of an ephemeral thread and none of its words. Codex itself writes none for it."""

import os
import re
from datetime import UTC, datetime

import msgspec

from costline.agents.codex.shapes import Usage
from costline.model.errors import UserError
from costline.settings import toml_file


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
        opening = b"" if file.tell() else _opening(header, home=os.path.dirname(os.path.dirname(path)))
        file.write(opening + _line("token_usage_record", record))


def _opening(header: dict[str, str | None], home: str) -> bytes:
    """Codex does not tell a hook its service tier, so it is taken from the settings."""
    settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": _configured_tier(home)}}
    return _line("session_meta", header) + _line("event_msg", settings)


def _configured_tier(home: str) -> str | None:
    path = os.path.join(home, "config.toml")
    try:
        tier = toml_file.parse(path, toml_file.read_text(path)).get("service_tier")
    except UserError:
        return None
    if tier == "fast":
        return "priority"  # As Codex records it.
    return tier if isinstance(tier, str) else None


def _line(kind: str, payload: object) -> bytes:
    return msgspec.json.encode({"timestamp": datetime.now(UTC), "type": kind, "payload": payload}) + b"\n"

"""Tells which agent wrote a file."""

import os
from typing import Any

from costline.agents import AGENT_NAMES
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.runtime.services import Services
from costline.sources.lines import BLANK, Source, decode_any

_OPENING_LINES = 50
_OPENING_BYTES = 4 << 20


def agent_of(services: Services, path: str) -> AgentName | None:
    """None while that cannot be told. Raises UserError for something that is no session file."""
    try:
        name, undecided = _by_content(services, path)
    except (FileNotFoundError, NotADirectoryError):
        name, undecided = None, True
    except OSError as error:
        if os.path.isfile(path) and (name := _by_place(services, path)):
            return name
        raise UserError(f"{path} is not a session file that can be read: {error.strerror or error}") from None
    if name:
        return name
    placed = _by_place(services, path)
    if undecided:
        return next((name for name in AGENT_NAMES if services.shelves[name].has_session(path)), placed)
    # A file with no header can begin with lines that name no session.
    if placed and not services.agent(placed).has_header and services.agent(placed).wants(os.path.basename(path)):
        return placed
    raise UserError(f"{path} is not a session file of Pi, Claude Code or Codex (one JSON entry per line)")


def _by_place(services: Services, path: str) -> AgentName | None:
    return next((name for name in AGENT_NAMES if services.agent(name).holds(path)), None)


def _by_content(services: Services, path: str) -> tuple[AgentName | None, bool]:
    """The agent, or else whether the file holds no more than the start of a line."""
    opening: list[dict[str, Any]] = []
    count = read = 0
    with Source(path) as source:
        start = source.file.read(64).lstrip(BLANK)
        for size, lines in source.blocks(0, 1 << 14):
            for line in (lines or [b"?"])[:_OPENING_LINES]:
                count += bool(line.strip(BLANK))
                if isinstance(entry := decode_any(line), dict):
                    opening.append(entry)
                    for name in AGENT_NAMES:
                        if services.agent(name).recognises(opening):
                            return name, False
            read += size
            if count >= _OPENING_LINES or read > _OPENING_BYTES:
                break
    return None, not count and start[:1] in (b"", b"{")

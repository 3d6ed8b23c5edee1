"""Tells which agent wrote a file."""

import os
from typing import Any

from costline.agents import AGENT_NAMES
from costline.model.agent_name import AgentName
from costline.model.errors import UserError
from costline.runtime.services import Services
from costline.sources.files import read_start
from costline.sources.lenient_json import BLANK, decode_any
from costline.sources.lines import JsonLines

_TEXT_FILES = (".jsonl", ".json")  # To tell that these are no databases, no agent needs to be loaded.
_OPENING_LINES = 50
_OPENING_BYTES = 4 << 20


def agent_of(services: Services, path: str) -> AgentName | None:
    """None while that cannot be told. Raises UserError for something that is no session file."""
    if name := _by_database(services, path):
        return name
    try:
        name, has_only_begun = _by_content(services, path)
    except (FileNotFoundError, NotADirectoryError):
        name, has_only_begun = None, True
    except OSError as error:
        if os.path.isfile(path) and (name := _by_place(services, path)):
            return name
        raise UserError(f"{path} is not a session file that can be read: {error.strerror or error}") from None
    if name:
        return name
    # The ledger still knows a file that has lost its opening lines.
    for name in AGENT_NAMES:
        if services.ledger_of(name).has_session(path):
            return name
    placed = _by_place(services, path)
    if has_only_begun:
        return placed
    if placed and _may_begin_with_anything(services, placed, path):
        return placed
    agents = ", ".join(services.agent(name).display_name for name in AGENT_NAMES)
    raise UserError(f"{path} is not a session file of any of these: {agents}")


def _by_database(services: Services, path: str) -> AgentName | None:
    """A database is known by its name. Opening it as a file would release the locks of this process's connection."""
    if path.endswith(_TEXT_FILES):
        return None
    database = path.rpartition("#")[0] if "#" in os.path.basename(path) else path
    for name in AGENT_NAMES:
        if services.agent(name).database_of(database) == database:
            if database == path:
                raise UserError(f"{path} holds many chats; name one by its id, which `costline sessions` lists")
            return name
    return None


def _by_place(services: Services, path: str) -> AgentName | None:
    return next((name for name in AGENT_NAMES if services.agent(name).holds(path)), None)


def _may_begin_with_anything(services: Services, name: AgentName, path: str) -> bool:
    agent = services.agent(name)
    if not agent.wants(os.path.basename(path)) or agent.database_of(path) or agent.is_description(path):
        return False
    return not (agent.has_header and isinstance(agent.source(path), JsonLines))


def _by_content(services: Services, path: str) -> tuple[AgentName | None, bool]:
    """The agent, or else whether the file holds no more than the start of a line."""
    opening: list[dict[str, Any]] = []
    line_count = 0
    agents = sorted(map(services.agent, AGENT_NAMES), key=lambda agent: not agent.resembles_another)
    for block in JsonLines(path).opening():
        line_count += block.oversized
        for line in block.records[:_OPENING_LINES]:
            line_count += bool(line.strip(BLANK))
            if isinstance(entry := decode_any(line), dict):
                opening.append(entry)
                for agent in agents:
                    if agent.recognises(opening):
                        return agent.name, False
        if line_count >= _OPENING_LINES or block.checkpoint.offset > _OPENING_BYTES:
            break
    first_character = read_start(path, 64).lstrip(BLANK)[:1]
    return None, not line_count and first_character in (b"", b"{")

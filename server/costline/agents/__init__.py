"""The agents that costline can read. This is the only list of them, and only their own folders know their formats.

Each is imported when it is first needed, so a status line does not pay for agents that it never looks at.
In the same way an agent imports its reader, search and linker late: a report with nothing new needs none of them.
"""

from collections.abc import Callable

from costline.agents.agent import Agent
from costline.model.agent_name import AgentName
from costline.model.errors import UserError


def _pi() -> type[Agent]:
    from costline.agents.pi.agent import PiAgent

    return PiAgent


def _claude() -> type[Agent]:
    from costline.agents.claude.agent import ClaudeAgent

    return ClaudeAgent


def _codex() -> type[Agent]:
    from costline.agents.codex.agent import CodexAgent

    return CodexAgent


def _opencode() -> type[Agent]:
    from costline.agents.opencode.agent import OpenCodeAgent

    return OpenCodeAgent


def _kilo() -> type[Agent]:
    from costline.agents.kilo.agent import KiloAgent

    return KiloAgent


def _gemini() -> type[Agent]:
    from costline.agents.gemini.agent import GeminiAgent

    return GeminiAgent


def _copilot() -> type[Agent]:
    from costline.agents.copilot.agent import CopilotAgent

    return CopilotAgent


def _qwen() -> type[Agent]:
    from costline.agents.qwen.agent import QwenAgent

    return QwenAgent


_AGENTS: dict[AgentName, Callable[[], type[Agent]]] = {
    "pi": _pi,
    "claude": _claude,
    "codex": _codex,
    "opencode": _opencode,
    "kilo": _kilo,
    "gemini": _gemini,
    "copilot": _copilot,
    "qwen": _qwen,
}

AGENT_NAMES = tuple(_AGENTS)


def agent_class(name: AgentName) -> type[Agent]:
    """Raises UserError if there is no such agent."""
    if name not in _AGENTS:
        raise UserError(f"there is no agent {name[:40]!r}; expected one of {', '.join(AGENT_NAMES)}")
    return _AGENTS[name]()

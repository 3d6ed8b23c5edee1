"""What a coding-agent chat really costs, subagents included."""

from typing import Literal

VERSION = "0.1.0"

AgentName = Literal["pi", "claude", "codex"]  # Each has a folder in agents/.

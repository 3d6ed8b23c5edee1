"""Whether anything would stop an agent at a cap, so that no cap seems to protect where it does not."""

import os
import time

from costline.agents import AGENT_NAMES
from costline.agents.agent import Agent
from costline.chats.tree import Tree
from costline.limits.agent_reports import checks_noted_since
from costline.runtime.services import Services

_A_DAY = 86_400_000  # Milliseconds.
_NEVER_ASKED = "this chat has spent without asking costline; restart it, with no option that turns extensions off"


def agents_in_use(services: Services) -> list[Agent]:
    """Those that spend against the cap of a period: they have stored a session here, or have a working client."""
    agents = [services.agent(name) for name in AGENT_NAMES]
    return [agent for agent in agents if any(map(os.path.exists, agent.roots)) or not agent.why_caps_fail(None)]


def why_unenforced(agents: list[Agent], cwd: str | None) -> list[str]:
    """A sentence for each of these agents that nothing stops, or one that says there are no agents."""
    if not agents:
        return ["Not enforced: no agent has a working client; see `costline install` and `costline doctor`."]
    return _sentences({agent: agent.why_caps_fail(cwd) for agent in agents})


def why_unenforced_on_a_closer_look(agents: list[Agent], cwd: str | None) -> list[str]:
    return _sentences({agent: agent.why_caps_fail_on_a_closer_look(cwd) for agent in agents})


def why_unchecked(services: Services, tree: Tree) -> list[str]:
    """For a chat that no client has asked about. That shows causes which no settings file does, such as an option."""
    last_call = max((bucket.last for bucket in tree.buckets(tree.nodes)), default=0)
    is_recent = last_call > max(checks_noted_since(services), time.time() * 1000 - _A_DAY)
    return _sentences({tree.agent: _NEVER_ASKED if is_recent else None})


def _sentences(causes: dict[Agent, str | None]) -> list[str]:
    return [f"Not enforced in {agent.display_name}: {cause}." for agent, cause in causes.items() if cause]


def enforcement_gaps(agents: list[Agent]) -> list[str]:
    """A sentence for each of these agents whose client cannot stop every request."""
    return [f"In {agent.display_name}, {agent.cap_gap}." for agent in agents if agent.cap_gap]

"""Whether anything would stop an agent at a cap, so that no cap seems to protect where it does not."""

import os

from costline.agents import AGENT_NAMES
from costline.agents.agent import Agent
from costline.runtime.services import Services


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


def _sentences(causes: dict[Agent, str | None]) -> list[str]:
    return [f"Not enforced in {agent.display_name}: {cause}." for agent, cause in causes.items() if cause]


def enforcement_gaps(agents: list[Agent]) -> list[str]:
    """A sentence for each of these agents whose client cannot stop every request."""
    return [f"In {agent.display_name}, {agent.cap_gap}." for agent in agents if agent.cap_gap]

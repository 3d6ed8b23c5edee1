"""The agents that costline can read. Only their own folders know their formats."""

from typing import TYPE_CHECKING, get_args

from costline import AgentName as AgentName

if TYPE_CHECKING:
    from costline.agents.agent import Agent

NAMES: tuple[AgentName, ...] = get_args(AgentName)


def agent_class(name: AgentName) -> "type[Agent]":
    found: type[Agent] = __import__(f"costline.agents.{name}.layout", fromlist=["Layout"]).Layout
    return found

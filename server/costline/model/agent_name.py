"""The name of an agent, for the layers below the list of agents in `costline.agents`."""

from typing import Annotated

from msgspec import Meta

# The title tells the schema generator to spell this type as the registered names.
AgentName = Annotated[str, Meta(title="AgentName")]

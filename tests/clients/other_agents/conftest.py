from contextlib import closing

import pytest

from tests.clients.other_agents.rig import Copilot, Gemini, Qwen


@pytest.fixture
def agent(request, home):
    """The agent that the test's module names."""
    with closing({"gemini": Gemini, "copilot": Copilot, "qwen": Qwen}[request.module.AGENT](home)) as rig:
        rig.costline("install", rig.name)
        yield rig

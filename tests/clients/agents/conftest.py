from contextlib import closing

import pytest

from tests.clients.agents.rig import Claude, Codex, Pi


def _installed(rig):
    with closing(rig):
        rig.costline("install", rig.name)
        yield rig


@pytest.fixture
def pi(home):
    yield from _installed(Pi(home))


@pytest.fixture
def claude(home):
    yield from _installed(Claude(home))


@pytest.fixture
def codex(home):
    yield from _installed(Codex(home))

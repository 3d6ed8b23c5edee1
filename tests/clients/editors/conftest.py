import tempfile

import pytest

from tests.clients.editors.common import CENTS_30, Terminal
from tests.support.homes import Pi


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path.resolve() / "shop").mkdir()
    return folder


@pytest.fixture
def chat(home, project):
    return Pi(home, project).start("Fix the cart").add_call(CENTS_30)


@pytest.fixture
def sockets():
    # A socket's path must be shorter than pytest's folders can be.
    with tempfile.TemporaryDirectory() as folder:
        yield folder


@pytest.fixture
def terminal(home, sockets):
    terminal = Terminal(home, f"{sockets}/terminal")
    yield terminal
    terminal.tmux("kill-server", check=False)

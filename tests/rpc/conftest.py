import pytest

from tests.support.homes import Pi
from tests.support.sidecar import Sidecar


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("shared").resolve()


@pytest.fixture(scope="session")
def shared_server(shared_home):
    with Sidecar(shared_home) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """One server on `shared_home` for all tests that need no other, since starting it takes longer than most tests."""
    log = shared_server.stderr
    yield shared_server
    for subscription in {subscription for subscription, _ in shared_server.latest}:
        shared_server.reply(shared_server.start_request("costline/unsubscribe", {"subscription": subscription}))
    shared_server.latest.clear()
    shared_server.notifications.clear()
    assert "Traceback" not in shared_server.stderr.removeprefix(log)


@pytest.fixture
def start(shared_home, tmp_path):
    """Starts a chat of an agent in `shared_home`, for a project folder that is this test's own."""
    return lambda agent, cwd=tmp_path, **options: agent(shared_home, cwd, **options).start()


@pytest.fixture(scope="session")
def large_chat(tmp_path_factory):
    """80 MB in two subagents, which is enough to be read by two processes. No test may change it."""
    chat = Pi(tmp_path_factory.mktemp("large").resolve()).start()
    for session in (chat.add_call().spawn(), chat.spawn()):
        for _ in range(400):
            session.add_prompt("x" * 100_000).add_call()
    return chat

"""From `initialize` to every way out."""

import contextlib
import json
import signal
import subprocess
import sys

import psutil
import pytest

from tests.rpc.checks import by_file, launch, posix_only, until
from tests.support.homes import Claude
from tests.support.recordings import summary_faults
from tests.support.sidecar import COMMAND, PATIENCE, Sidecar, environment, frame, run_costline


def test_requests_are_refused_before_initialize_and_after_shutdown(home):
    chat = Claude(home).start().add_call()
    with Sidecar(home, "--stdio", initialize=False) as server:
        server.notify("initialized", {})
        assert [server.error(method).code for method in ("costline/prices", "shutdown", "nothing")] == [-32002] * 3
        for wrong in (None, {"capabilities": 1}):
            assert server.error("initialize", wrong).code == -32602
        result = server.initialize()
        assert result["serverInfo"]["name"] == "costline"
        features = result["capabilities"].pop("experimental")["costline"]
        assert (features["protocol"], features["agents"][:3]) == (1, ["pi", "claude", "codex"])
        assert {"status", "breakdown", "trends", "overview"} <= set(features["topics"])
        assert {"trends", "cost", "widget", "overview"} <= set(features["views"])
        assert result["capabilities"] == {
            "textDocumentSync": {"openClose": False, "change": 0},
            "executeCommandProvider": {"commands": ["costline.cost"], "workDoneProgress": True},
        }
        server.subscribe(chat.path)
        assert server.request("shutdown") is None
        server.notifications.clear()
        chat.add_call()
        assert [server.error(method).code for method in ("costline/prices", "shutdown", "initialize")] == [-32600] * 3
        server.drain()
        assert server.notifications == []
        server.notify("exit")
        assert (server.process.wait(PATIENCE), server.stderr) == (0, "")


@pytest.mark.parametrize(
    "params",
    [
        {"capabilities": [], "initializationOptions": []},
        {"capabilities": {"window": [], "future": {"kinds": [99]}}, "initializationOptions": {"statusProgress": None}},
    ],
    ids=["Lua's empty tables", "newer than the server"],
)
def test_the_command_with_no_argument_costs_the_workspace_folder_of_any_client(home, params):
    chat = Claude(home, home / "my café").start().add_call()
    with Sidecar(home, initialize=False) as server:
        server.initialize(**params, workspaceFolders=[{"uri": (home / "my café").as_uri(), "name": "shop"}])
        Claude(home, home).start().add_call()
        result = server.request("workspace/executeCommand", {"command": "costline.cost"})
    assert summary_faults(result, chat.truth()) == []


def test_exit_before_initialize_has_status_1(home):
    with Sidecar(home, initialize=False) as server:
        server.notify("exit")
        assert server.process.wait(PATIENCE) == 1


def test_requests_that_are_piped_in_are_answered_before_the_end_of_the_input_ends_the_server(home):
    methods = [("initialize", {"capabilities": {}}), ("costline/settings", {})]
    messages = [{"jsonrpc": "2.0", "id": name, "method": name, "params": params} for name, params in methods]
    done = run_costline(home, "serve", stdin=b"".join(frame(json.dumps(each).encode()) for each in messages))
    assert (done.returncode, done.stdout.count('"result"'), done.stderr) == (0, 2, "")


def test_the_server_exits_when_its_output_breaks(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "serve"], env=environment(home), **pipes) as process:
        process.stdout.close()
        process.stdin.write(frame(b"{}"))
        process.stdin.flush()
        assert process.wait(PATIENCE) == 0


@pytest.fixture
def client():
    """A process that stands for the editor."""
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as process:
        yield process


def test_the_server_exits_with_the_process_that_its_command_line_names(home, client):
    with Sidecar(home, f"--clientProcessId={client.pid}") as server:
        assert server.request("costline/settings")
        client.kill()
        client.wait()
        assert server.process.wait(PATIENCE) == 1


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


WAYS_OUT = {
    "exit": (lambda server, _: server.notify("exit"), 1),
    "shutdown": (lambda server, _: (server.request("shutdown"), server.notify("exit")), 0),
    "closed input": (lambda server, _: server.process.stdin.close(), 0),
    "client death": (lambda _, client: client.kill(), 1),  # Nobody reaps it.
}
SIGNALS = {"SIGTERM": 0, "SIGINT": 0, "SIGHUP": 0, "SIGKILL": -9}


@pytest.mark.parametrize("way", [*WAYS_OUT, *(pytest.param(name, marks=posix_only) for name in SIGNALS)])
def test_each_way_out_of_a_parallel_load_leaves_no_child_and_loses_nothing(home, large_chat, client, way):
    leave, status = WAYS_OUT.get(way) or (
        lambda server, _: server.process.send_signal(signal.Signals[way]),
        SIGNALS[way],
    )
    (home / "hold").touch()
    with launch(home, "hold,two_processors", initialize=False) as server:
        server.initialize(processId=client.pid)
        server.subscribe(Claude(home).start().path)
        server.start_request("costline/cost", by_file(large_chat))
        until((home / "held").exists, "the load to begin")
        children = psutil.Process(server.process.pid).children(recursive=True)
        assert children
        try:
            if way != "SIGKILL":
                children[-1].suspend()  # It must not be left to finish by itself.
            leave(server, client)
            assert server.process.wait(PATIENCE) == status
            until(lambda: all(map(has_ended, children)), "the children to end")
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                children[-1].kill()
        assert "Traceback" not in server.stderr
    after = json.loads(run_costline(home, "status", large_chat.path, "--json").stdout)
    assert summary_faults(after, large_chat.truth()) == []


@pytest.mark.parametrize("way", ["closed input", pytest.param("SIGTERM", marks=posix_only)])
def test_a_client_that_is_not_reading_cannot_keep_the_server_from_exiting(home, way):
    with Sidecar(home) as server:
        server.reading.clear()
        server.send({"id": "x" * (4 << 20), "method": "nothing"})
        server.process.terminate() if way == "SIGTERM" else server.process.stdin.close()
        assert server.process.wait(PATIENCE) == 0

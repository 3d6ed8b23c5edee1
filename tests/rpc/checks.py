"""What the server's tests share."""

import sys
import time
from pathlib import Path

import pytest

from tests.support.homes import AGENTS
from tests.support.recordings import summary_faults
from tests.support.sidecar import PATIENCE, Sidecar

every_agent = pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such thing")


def launch(home, faults, *arguments, **options):
    """A server with some of launcher.py's faults."""
    return Sidecar(
        home, *arguments, command=[sys.executable, Path(__file__).with_name("launcher.py"), faults], **options
    )


def by_file(chat):
    return {"target": {"file": str(chat.path)}}


def until(done, what):
    """Wait for something that no message announces."""
    deadline = time.monotonic() + PATIENCE
    while not done():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.002)


def settles(server, subscription, chat):
    """Wait until each subscribed topic has been pushed with the chat's exact figures, and return the status."""
    truth = chat.truth()

    def faults():
        pushed = {topic: server.latest.get((subscription, topic)) for topic in ("status", "breakdown", "trends")}
        trends = pushed.pop("trends")
        found = [f"{topic}: {fault}" for topic, body in pushed.items() if body for fault in summary_faults(body, truth)]
        if trends:
            calls, direct = server.trends[subscription], truth["direct"]
            if (len(calls), sum(call["output"] for call in calls)) != (direct["calls"], direct["output"]):
                found.append(f"trends: {len(calls)} calls")
        return found

    server.wait(lambda: not faults())
    assert faults() == []
    return server.latest[subscription, "status"]


def pushed(server, subscription, done, topic="status"):
    """Wait until a topic's payload satisfies `done`, and return it."""
    assert server.wait(lambda: done(server.latest[subscription, topic])), server.latest[subscription, topic]
    return server.latest[subscription, topic]


def sent_to(server, subscription, topic=None):
    return [
        message["params"]
        for message in server.notifications
        if message["params"].get("subscription") == subscription and message["method"].endswith(topic or "")
    ]

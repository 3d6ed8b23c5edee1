"""A client light enough to time a server with: one thread, and each message stamped before it is decoded."""

import os
import select
import subprocess
import time
from pathlib import Path

import psutil
from msgspec import json

from tests.bench import checks
from tests.bench.timing import COSTLINE, PATIENCE
from tests.support.sidecar import TOPICS, environment, frame


class Server:
    """A running `costline serve`. `latest` and `arrived` hold each (subscription, topic)'s last payload and time."""

    def __init__(self, home):
        self.latest, self.arrived, self._replies = {}, {}, {}
        self._buffer, self._read_at, self._last_id = bytearray(), 0.0, 0
        self.spawned = time.perf_counter()
        self.process = psutil.Popen(
            [COSTLINE, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=home, env=environment(home)
        )
        self.request("initialize", {"processId": os.getpid(), "rootUri": None, "capabilities": {}})
        self._send(method="initialized", params={})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.process.communicate(timeout=30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def _send(self, **message):
        os.write(self.process.stdin.fileno(), frame(json.encode({"jsonrpc": "2.0", **message})))

    def _next_body(self):
        if (gap := self._buffer.find(b"\r\n\r\n")) < 0:
            return None
        end = gap + 4 + int(self._buffer[:gap].split()[1])
        if len(self._buffer) < end:
            return None
        body = self._buffer[gap + 4 : end]
        del self._buffer[:end]
        return body

    def take(self, deadline):
        """Take one message and return it, or None at the deadline."""
        while (body := self._next_body()) is None:
            if not select.select([self.process.stdout], [], [], max(0, deadline - time.perf_counter()))[0]:
                return None
            data = os.read(self.process.stdout.fileno(), 1 << 16)
            self._read_at = time.perf_counter()
            assert data, "the server closed its output"
            self._buffer += data
        message = json.decode(body)
        if "method" not in message:
            self._replies[message["id"]] = message, self._read_at
        elif (topic := message["method"].removeprefix("costline/")) in TOPICS:
            key = message["params"]["subscription"], topic
            self.latest[key], self.arrived[key] = message["params"], self._read_at
        return message

    def wait(self, done):
        deadline = time.perf_counter() + PATIENCE
        while not done():
            assert self.take(deadline), "the server fell silent before the right figures came"

    def rest(self, seconds):
        deadline = time.perf_counter() + seconds
        while self.take(deadline):
            pass

    def request(self, method, params):
        """The result, and the seconds that it took."""
        self._last_id += 1
        began = time.perf_counter()
        self._send(id=self._last_id, method=method, params=params)
        self.wait(lambda: self._last_id in self._replies)
        reply, arrived = self._replies.pop(self._last_id)
        assert "error" not in reply, f"{method}: {reply['error']}"
        return reply["result"], arrived - began

    def subscribe(self, chat, topics=TOPICS):
        """Wait for each topic's first payload, check the status, and return the subscription."""
        result, _ = self.request("costline/subscribe", {"target": {"file": str(chat.path)}, "topics": topics})
        subscription = result["subscription"]
        self.wait(lambda: all((subscription, topic) in self.latest for topic in topics))
        checks.summary(self.latest[subscription, "status"], chat)
        return subscription

    def unsubscribe(self, subscription):
        for topic in TOPICS:
            self.latest.pop((subscription, topic), None)
        return self.request("costline/unsubscribe", {"subscription": subscription})[1]

    def catch_up(self, subscription, chat, topic="status"):
        """Wait until a topic holds every call of the chat, check it, and return when it arrived."""
        key, truth = (subscription, topic), chat.truth()
        if topic == "trends":
            self.wait(lambda: self.latest[key]["from"] + len(self.latest[key]["calls"]) == truth["direct"]["calls"])
        else:
            self.wait(lambda: self.latest[key]["inclusive"]["calls"] >= truth["inclusive"]["calls"])
            checks.summary(self.latest[key], chat)
        return self.arrived[key]

    def append(self, subscription, session, topic="status", pause=0.01):
        """The seconds from just before a call is written to the arrival of its notification."""
        self.rest(pause)
        data, key = session.call(), (subscription, topic)
        before = self.arrived[key]
        with session.path.open("ab", buffering=0) as file:
            began = time.perf_counter()
            file.write(data)
        # Working out the truth can take longer than the server does, so it comes second.
        self.wait(lambda: self.arrived[key] != before)
        return self.catch_up(subscription, session.root, topic) - began

    def cpu_seconds(self):
        # This is clock_getcpuclockid, which Python lacks. The figures in /proc count only whole ticks.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def resident(self):
        return self.process.memory_info().rss

    def watches(self):
        return sum(path.read_text().count("inotify wd:") for path in Path(f"/proc/{self.process.pid}/fdinfo").iterdir())

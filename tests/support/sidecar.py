"""Run the real costline as a user would. The client shares no library with the server."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

COMMAND = [sys.executable, "-m", "costline"]
TOPICS = ("status", "breakdown", "trends")
PATIENCE = 30  # Seconds. It bounds a hang and says nothing about speed.


def environment(home, env=None):
    """An environment in which `home` is the only place to find chats, settings and the ledger."""
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return {**kept, "HOME": str(home), "USERPROFILE": str(home), "LANG": "C.UTF-8", "TZ": "UTC", **(env or {})}


def run_costline(home, *arguments, stdin="", cwd=None, env=None):
    """Run one command to its end. `stdin` is text, bytes, or a dict to send as JSON; the output is text."""
    stdin = json.dumps(stdin) if isinstance(stdin, dict) else stdin
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        cwd=cwd or home,
        env=environment(home, env),
        capture_output=True,
        timeout=4 * PATIENCE,
    )
    stdout, stderr = (output.decode().replace(os.linesep, "\n") for output in (done.stdout, done.stderr))
    return subprocess.CompletedProcess(done.args, done.returncode, stdout, stderr)


def frame(body):
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message, self.data = error["code"], error["message"], error.get("data")


class Sidecar:
    """A running `costline serve`. Its attributes change only while a method is waiting for messages.

    `latest[subscription, topic]` is a topic's newest payload, and `trends[subscription]` the calls with every patch
    applied. `notifications` and `server_requests` hold whole messages, in order; the latter are answered with null.
    While the event `reading` is clear, the client does not read the server's output.
    """

    def __init__(self, home, *arguments, env=None, cwd=None, initialize=True, command=COMMAND):
        self.notifications, self.server_requests = [], []
        self.replies, self.latest, self.trends = {}, {}, defaultdict(list)
        self._inbox, self._last_id = queue.Queue(), 0
        self.reading = threading.Event()
        self.reading.set()
        self._resources = contextlib.ExitStack()
        self._log = Path(self._resources.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "serve", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=cwd or home,
                env=environment(home, env),
            )
        threading.Thread(target=self._read, daemon=True).start()
        try:
            self.initialized = self.initialize() if initialize else None
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reading.set()
        try:
            self.close()
        finally:
            self.process.kill()
            self.process.wait()
            print(self.stderr, end="", file=sys.stderr)  # pytest shows it if the test failed.
            self._resources.close()

    @property
    def stderr(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def initialize(self, **params):
        result = self.request("initialize", {"processId": os.getpid(), "rootUri": None, "capabilities": {}, **params})
        self.notify("initialized", {})
        return result

    def close(self):
        """End the server's input, and return its exit status."""
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def write(self, data):
        """Send bytes as they are. `frame` adds a header."""
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, message):
        self.write(frame(json.dumps({"jsonrpc": "2.0", **message}).encode()))

    def notify(self, method, params=None):
        self.send({"method": method} if params is None else {"method": method, "params": params})

    def start_request(self, method, params=None):
        """Send a request without waiting, and return its id for `reply`."""
        self._last_id += 1
        self.send({"id": self._last_id, "method": method, **({} if params is None else {"params": params})})
        return self._last_id

    def reply(self, request_id):
        """The whole response with this id, which is None for an answer to unreadable input."""
        self.expect(lambda: request_id in self.replies, f"a reply to request {request_id}")
        return self.replies.pop(request_id)

    def request(self, method, params=None):
        """The result. Raises RpcError for an error."""
        reply = self.reply(self.start_request(method, params))
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def error(self, method, params=None):
        """The RpcError of a request that must fail."""
        reply = self.reply(self.start_request(method, params))
        assert "error" in reply, f"{method} succeeded: {reply}"
        return RpcError(reply["error"])

    def subscribe(self, target, topics=TOPICS):
        """Subscribe to a target or a session file, wait for each topic's first payload, and return the id."""
        target = target if isinstance(target, dict) else {"file": str(target)}
        subscription = self.request("costline/subscribe", {"target": target, "topics": topics})["subscription"]
        self.expect(lambda: all((subscription, topic) in self.latest for topic in topics), "each topic's first payload")
        return subscription

    def received(self, method):
        """The params of every notification of a method so far."""
        return [message.get("params") for message in self.notifications if message["method"] == method]

    def wait(self, done, seconds=PATIENCE):
        """Take messages until `done()` holds. Returns False if it does not in time."""
        deadline = time.monotonic() + seconds
        while not done():
            try:
                message = self._inbox.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                return False
            if isinstance(message, str):
                self._inbox.put(message)
                raise ConnectionError(f"{message}\n{self.stderr}")
            self._take(message)
        return True

    def expect(self, done, what="the condition"):
        assert self.wait(done), f"gave up waiting for {what}\n{self.stderr}"

    def drain(self, seconds=0.3):
        """The notifications that arrive in the next moment."""
        seen = len(self.notifications)
        self.wait(lambda: False, seconds)
        return self.notifications[seen:]

    def _read(self):
        """Queue each message, and last of all a string that says why there are no more."""
        with self.process.stdout as output:
            try:
                while line := output.readline():
                    self.reading.wait()
                    headers = {}
                    while line.strip():
                        name, value = line.decode("ascii").split(": ", 1)
                        headers[name.lower()], line = value, output.readline()
                    self._inbox.put(json.loads(output.read(int(headers["content-length"]))))
            except (ValueError, KeyError) as error:
                self._inbox.put(f"the server wrote something that is no message: {error!r} at {line!r}")
            else:
                self._inbox.put("the server closed its output")

    def _take(self, message):
        if "method" not in message:
            self.replies[message["id"]] = message
        elif "id" in message:
            self.server_requests.append(message)
            self.send({"id": message["id"], "result": None})
        else:
            self.notifications.append(message)
            topic, params = message["method"].removeprefix("costline/"), message.get("params")
            if topic in TOPICS:
                self.latest[params["subscription"], topic] = params
            if topic == "trends":
                calls = self.trends[params["subscription"]]
                assert params["from"] <= len(calls), "a trends patch starts past the calls sent so far"
                calls[params["from"] :] = params["calls"]

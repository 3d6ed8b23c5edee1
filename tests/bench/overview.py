"""A server that follows all of today's chats."""

import statistics
import time
from collections import deque

from tests.bench import checks
from tests.bench.client import Server
from tests.bench.table import megabytes, row
from tests.bench.timing import costline, medians, peak_resident, percentile
from tests.bench.workloads import Home
from tests.support.homes import AGENTS, totals
from tests.support.recordings import append

_WRITERS, _APPENDS_A_SECOND, _NEW_CHATS = 20, 2, 6
_SECONDS_PER_CALL = 14  # The most that a generated call moves its chat's clock on.


class _Arrivals:
    """Times how long each write takes to show in the overview."""

    def __init__(self, server):
        self.server, self.latest = server, None
        self.seconds = {"append": [], "new chat": []}
        self._waiting = {}

    @property
    def is_waiting(self):
        return any(self._waiting.values())

    def write(self, kind, chat, data, calls):
        self._waiting.setdefault(chat.id, deque()).append((kind, calls, time.perf_counter()))
        append(chat.path, data)

    def take(self, deadline):
        message = self.server.take(deadline)
        if message and message.get("method") == "costline/overview":
            self.latest, now = message["params"], time.perf_counter()
            for shown in self.latest["chats"]:
                waiting = self._waiting.get(shown["session"]["id"])
                while waiting and waiting[0][1] <= shown["inclusive"]["calls"]:
                    kind, _, written = waiting.popleft()
                    self.seconds[kind].append(now - written)
        return message


def _new_chat(bench, home, number):
    agent = [*AGENTS.values()][number % len(AGENTS)]
    return agent(home.path, f"/home/dev/project{number}", time.time() - 100, bench.rng)


def _plan(bench, writers, newcomers):
    """Writers keep to a plan that is made beforehand, and do not wait for the server."""
    seconds, plan = bench.sizes.busy_seconds, []
    for moment in sorted(bench.rng.uniform(0, seconds) for _ in range(seconds * _WRITERS * _APPENDS_A_SECOND)):
        chat = bench.rng.choice(writers)
        chat.clock = time.time() + moment - _SECONDS_PER_CALL
        plan.append((moment, "append", chat, chat.call(), totals(chat.tree())["calls"]))
    for chat in newcomers:
        plan.append((bench.rng.uniform(0, seconds), "new chat", chat, chat.header() + chat.prompt(), 0))
    return sorted(plan, key=lambda step: step[0])


def overview(bench):
    """the overview in the large home, with 20 chats being written"""
    home = bench.mixed(bench.sizes.large_home)
    # Half of the writers are chats of the home that are taken up again, and half are new today.
    writers = bench.rng.sample(home.chats, min(_WRITERS // 2, len(home.chats)))
    fresh = [_new_chat(bench, home, number).start() for number in range(_WRITERS - len(writers))]
    writers += fresh
    for chat in writers:
        chat.clock = time.time() - 100
        chat.add_call()
    newcomers = [_new_chat(bench, home, _WRITERS + number) for number in range(_NEW_CHATS)]
    whole = Home(home.path, home.chats + fresh)
    costline(home.path, "report", "--json", check=lambda result: checks.report(result, whole))()
    (once,) = medians(bench.sizes.slow_rounds, costline(home.path, "top", "--json"))

    plan = _plan(bench, writers, newcomers)
    with Server(home.path) as server:
        arrivals = _Arrivals(server)
        _, opening = server.request("costline/subscribe", {"topics": ["overview"]})
        server.rest(1)
        began, used = time.perf_counter(), server.cpu_seconds()
        for moment, *write in plan:
            while arrivals.take(began + moment):
                pass
            arrivals.write(*write)
        while arrivals.is_waiting:
            assert arrivals.take(time.perf_counter() + 60), "a write never showed in the overview"
        busy = (server.cpu_seconds() - used) / (time.perf_counter() - began)
        shown = {each["session"]["id"]: each for each in arrivals.latest["chats"]}
        for chat in (*writers, *newcomers):
            checks.summary(shown[chat.id], chat)

        server.rest(6)  # The last appends are still being saved.
        used = server.cpu_seconds()
        server.rest(bench.sizes.idle_seconds)
        idle = (server.cpu_seconds() - used) / bench.sizes.idle_seconds
        peak = peak_resident(server.process.pid)

    size, appends = f"{megabytes(bench.sizes.large_home)} home", arrivals.seconds["append"]
    row(f"`top --json`, {size}, {_WRITERS} chats today", once)
    row("subscribing to the overview", opening)
    load = f"{_WRITERS} writers of {_APPENDS_A_SECOND} calls a second"
    row(f"append to overview, {size}, {load}", statistics.median(appends), under=100)
    row("the same, 95th percentile", percentile(appends, 95), under=100)
    row(f"a new chat to the overview, the slowest of {_NEW_CHATS}", max(arrivals.seconds["new chat"]), under=1000)
    row("CPU while they write", busy, "%")
    row("idle CPU afterwards", idle, "%", under=0.2)
    row("server's peak memory", peak, "MiB", under=120)

"""A server that follows chats."""

import statistics
import time
from collections import deque
from contextlib import ExitStack
from functools import partial

from tests.bench import peers
from tests.bench.client import Server
from tests.bench.table import megabytes, row
from tests.bench.timing import medians, peak_resident, percentile
from tests.bench.workloads import claude_input, empty_ledger, tree_bytes
from tests.support.homes import AGENTS

_SUBSCRIPTIONS, _WRITERS, _APPENDS_A_SECOND = 50, 20, 5
_BATCHES = 5  # Of appends, with one run of ccusage after each.


def live(bench):
    """append to status notification, idle CPU and resident memory"""
    sizes = bench.sizes
    chats = [bench.chat(agent, size) for size in (sizes.small_chat, sizes.large_chat) for agent in AGENTS]
    claude = next(chat for chat in chats[3:] if chat.agent == "claude")
    ccusage = peers.ccusage_statusline(claude, claude_input("statusline-api-key", claude))
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(chat.home)) for chat in chats]
        appends = [partial(each.append, each.subscribe(chat), chat) for each, chat in zip(servers, chats, strict=True)]
        laps, refreshes = [], []
        for _ in range(_BATCHES):
            laps += [[append() for append in appends] for _ in range(sizes.appends // _BATCHES)]
            refreshes.append(ccusage())
        for server in servers:
            server.rest(0.5)  # The last appends are still being saved.
        used = [server.cpu_seconds() for server in servers]
        time.sleep(sizes.idle_seconds)
        idle = [(each.cpu_seconds() - before) / sizes.idle_seconds for each, before in zip(servers, used, strict=True)]
        peaks = [peak_resident(server.process.pid) for server in servers]

    times = list(zip(*laps, strict=True))
    middle = [statistics.median(each) for each in times]
    small, large = (f"{megabytes(size)} chat" for size in (sizes.small_chat, sizes.large_chat))
    row(f"append to status, all topics, {small}", middle[:3], under=5)
    row(f"append to status, all topics, {large}", middle[3:], under=5)
    row("the same", middle[3:], versus=(small, middle[:3]), within=1.5)
    row("the same", middle[3:], versus=("ccusage statusline", statistics.median(refreshes)), faster=50)
    row("the same, 95th percentile", [percentile(each, 95) for each in times[3:]])
    row(f"idle CPU, {large}", idle[3:], "%", under=0.1)
    row(f"server's peak memory, {large}", peaks[3:], "MiB", under=100)


def reads(bench):
    """bytes that a subscription reads in the large home"""
    size = bench.sizes.large_home
    home, outsider = bench.mixed(size), bench.calls("pi", 100)
    chats, read = [home.ordinary(agent) for agent in AGENTS], []
    for chat in chats:
        empty_ledger(home.path)
        with Server(home.path) as server:
            # The first subscription also reads modules and prices.
            server.unsubscribe(server.subscribe(outsider))
            before = server.process.io_counters().read_chars
            server.subscribe(chat)
            server.rest(0.5)
            read.append(server.process.io_counters().read_chars - before)
    own = [tree_bytes(chat) for chat in chats]
    row(f"read by a subscription, {megabytes(size)} home, empty ledger", read, "MB", versus=("its tree", own))
    # Codex names a thread's parent only inside the thread's file, so some first lines have to be read.
    beyond = [(total - tree) / (size * 1e6) for total, tree in zip(read, own, strict=True)]
    row("the same, beyond its tree, as a share of the home", beyond, "%", under=1)


def startup(bench):
    """spawn to first status"""
    home = bench.mixed(bench.sizes.large_home)

    def first_status(chat, cold):
        if cold:
            empty_ledger(home.path)
        with Server(home.path) as server:
            subscription = server.subscribe(chat, ["status"])
            return server.arrived[subscription, "status"] - server.spawned

    for ledger, cold in (("empty ledger", True), ("known chat", False)):
        spawns = [partial(first_status, home.ordinary(agent), cold) for agent in AGENTS]
        bare, *ours = medians(bench.sizes.rounds, peers.python_importing(home.path, "pygls.lsp.server"), *spawns)
        work = f"spawn to first status, {megabytes(bench.sizes.large_home)} home, {ledger}"
        row(work, ours, versus=("`import pygls.lsp.server`", bare), within=1.3)


def many(bench):
    """50 subscriptions on one server, with 20 writers"""
    home, seconds = bench.small_chats(_SUBSCRIPTIONS), bench.sizes.busy_seconds
    with Server(home.path) as server, ExitStack() as stack:
        chats = {server.subscribe(chat): chat for chat in home.chats}
        writers = bench.rng.sample(sorted(chats), _WRITERS)
        files = {each: stack.enter_context(chats[each].path.open("ab", buffering=0)) for each in writers}
        # Writers keep to a plan that is made beforehand, and do not wait for the server.
        plan = []
        for moment in sorted(bench.rng.uniform(0, seconds) for _ in range(seconds * _WRITERS * _APPENDS_A_SECOND)):
            writer = bench.rng.choice(writers)
            plan.append((moment, writer, chats[writer].call(), chats[writer].spent["calls"]))
        unanswered, times = {each: deque() for each in chats}, []

        def note_statuses():
            for each in writers:
                waiting, key = unanswered[each], (each, "status")
                while waiting and waiting[0][0] <= server.latest[key]["inclusive"]["calls"]:
                    times.append(server.arrived[key] - waiting.popleft()[1])
            return len(times) == len(plan)

        server.rest(0.5)
        began, used = time.perf_counter(), server.cpu_seconds()
        for moment, writer, data, calls in plan:
            while server.take(began + moment):
                note_statuses()
            unanswered[writer].append((calls, time.perf_counter()))
            files[writer].write(data)
        server.wait(note_statuses)
        busy = (server.cpu_seconds() - used) / (time.perf_counter() - began)
        for subscription, chat in chats.items():
            server.catch_up(subscription, chat)
        load = f"{_SUBSCRIPTIONS} subscriptions, {_WRITERS} writers of {_APPENDS_A_SECOND} calls a second"
        row(f"append to status, {load}", statistics.median(times), under=5)
        row("the same, 95th percentile", percentile(times, 95))
        row("the same, CPU", busy, "%")
        row("the same, peak memory", peak_resident(server.process.pid), "MiB")

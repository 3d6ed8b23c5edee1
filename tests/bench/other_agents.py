"""Gemini CLI, Copilot CLI and Qwen Code, in that order in each row."""

import random
import statistics
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench import peers
from tests.bench.client import Server
from tests.bench.commands import daily_report
from tests.bench.table import megabytes, row
from tests.bench.timing import medians, peak_resident
from tests.bench.workloads import Home
from tests.support.homes import Copilot, Gemini, Qwen
from tests.support.homes.build import write_chats, write_tree
from tests.support.recordings import append

_AGENTS = Gemini, Copilot, Qwen
_MONTH = 30 * 86_400


def other_agents(bench):
    """Gemini CLI, Copilot CLI and Qwen Code: append to status, idle CPU, memory, and reports beside ccusage"""
    # These homes are built anew each time, since a database cannot be put back by cutting it short.
    with TemporaryDirectory(dir=bench.folder) as folder:
        _live(bench, Path(folder))
    for agent in _AGENTS:
        with TemporaryDirectory(dir=bench.folder) as folder:
            _report(bench, Path(folder), agent)


def _live(bench, folder):
    sizes, rng = bench.sizes, random.Random(bench.seed)
    chats = [
        write_tree(agent(folder / f"{agent.agent}-{size}", clock=time.time() - _MONTH, rng=rng), size * 1e6, 20)
        for size in (sizes.small_chat, sizes.large_chat)
        for agent in _AGENTS
    ]
    with ExitStack() as stack:
        servers = [stack.enter_context(Server(chat.home)) for chat in chats]
        appends = [_appender(stack, server, chat) for server, chat in zip(servers, chats, strict=True)]
        laps = [[append() for append in appends] for _ in range(sizes.appends)]
        for server in servers:
            server.rest(0.5)  # The last appends are still being saved.
        used = [server.cpu_seconds() for server in servers]
        time.sleep(sizes.idle_seconds)
        idle = [(each.cpu_seconds() - before) / sizes.idle_seconds for each, before in zip(servers, used, strict=True)]
        peaks = [peak_resident(server.process.pid) for server in servers]

    middle = [statistics.median(times) for times in zip(*laps, strict=True)]
    small, large = (f"{megabytes(size)} chat" for size in (sizes.small_chat, sizes.large_chat))
    row(f"append to status, all topics, {small}", middle[:3], under=5)
    row(f"append to status, all topics, {large}", middle[3:], under=5)
    row("the same", middle[3:], versus=(small, middle[:3]), within=1.5)
    row(f"idle CPU, {large}", idle[3:], "%", under=0.1)
    row(f"server's peak memory, {large}", peaks[3:], "MiB", under=100)


def _appender(stack, server, chat):
    """A function that writes one call, and returns the seconds until the status holds it."""
    subscription = server.subscribe(chat)
    if not isinstance(chat, Copilot):
        return lambda: server.append(subscription, chat)
    connection = stack.enter_context(closing(chat.connect()))

    def commit_and_append():
        server.rest(0.01)
        events, before = chat.call(), server.arrived[subscription, "status"]
        began = time.perf_counter()
        chat.commit(connection)
        append(chat.path, events)
        server.wait(lambda: server.arrived[subscription, "status"] != before)
        return server.catch_up(subscription, chat) - began

    return commit_and_append


def _report(bench, folder, agent):
    size = bench.sizes.large_home
    home = Home(folder, list(write_chats(agent, folder, random.Random(bench.seed), size * 1e6)))
    for chat in home.chats if agent is Copilot else ():
        append(chat.path, chat.shut_down())
    # ccusage misses some of these agents' calls, so it is only asked to have read their files.
    runs = daily_report(home, first=True), daily_report(home), peers.ccusage_daily(home, tolerance=0.9)
    first, later, ccusage = medians(bench.sizes.slow_rounds, *runs)
    work = f"`report daily`, {megabytes(size)} {agent.agent} home"
    row(f"{work}, first run", first, versus=("ccusage", ccusage))
    row(f"{work}, later runs", later, versus=("ccusage", ccusage), faster=10)

"""OpenCode, whose chats share one database."""

import random
import shutil
import statistics
import time
from contextlib import ExitStack, closing
from functools import partial

from tests.bench import peers
from tests.bench.client import Server
from tests.bench.commands import daily_report
from tests.bench.table import megabytes, row
from tests.bench.timing import medians, peak_resident, percentile
from tests.bench.workloads import Home
from tests.support.homes.opencode import OpenCode1, OpenCode2, make_opencode_home

_CHAT_BYTES = 1_000_000


def opencode(bench):
    """commit to status, idle CPU, memory and reports, in a small and a large database of OpenCode 1 and 2"""
    for kind, name in ((OpenCode1, "OpenCode 1"), (OpenCode2, "OpenCode 2")):
        homes = [_home(bench, kind, size) for size in (bench.sizes.small_home, bench.sizes.large_home)]
        _reports(bench, name, homes[1])
        _commits(bench, kind, name, homes)
        for home in homes:
            shutil.rmtree(home.path)


def _home(bench, kind, size):
    """It is made anew for each run, since commits cannot be taken back as appends can."""
    path = bench.folder / f"{kind.__name__}-{size}"
    shutil.rmtree(path, ignore_errors=True)
    return Home(path, make_opencode_home(kind, path, size, bench.seed))


def _reports(bench, name, home):
    contenders = daily_report(home, first=True), daily_report(home), peers.ccusage_daily(home)
    first, later, ccusage = medians(bench.sizes.slow_rounds, *contenders)
    work = f"`report daily`, {megabytes(bench.sizes.large_home)} {name} database"
    row(f"{work}, first run", first, versus=("ccusage", ccusage))
    row(f"{work}, later runs", later, versus=("ccusage", ccusage), faster=10)


def _commit(server, subscription, chat):
    """The seconds from just before a call is committed to the arrival of its status."""
    server.rest(0.01)
    chat.stage(chat.call())
    before, began = server.arrived[subscription, "status"], time.perf_counter()
    chat.database.commit()
    server.wait(lambda: server.arrived[subscription, "status"] != before)
    return server.catch_up(subscription, chat) - began


def _commits(bench, kind, name, homes):
    sizes = bench.sizes
    with ExitStack() as stack:
        commits = []
        for home in homes:
            database = stack.enter_context(closing(kind.connect(home.path)))
            chat = kind(database, home.path, clock=time.time() - 86_400, rng=random.Random(bench.seed + 1)).start()
            for _ in range(3):
                chat.spawn().add_call()
            chat.fill(_CHAT_BYTES)
            server = stack.enter_context(Server(home.path))
            commits.append(partial(_commit, server, server.subscribe(chat), chat))
        small, large = zip(*([commit() for commit in commits] for _ in range(sizes.appends)), strict=True)
        server.rest(1)  # The last commits are still being saved.
        used = server.cpu_seconds()
        time.sleep(sizes.idle_seconds)
        idle, peak = (server.cpu_seconds() - used) / sizes.idle_seconds, peak_resident(server.process.pid)

    place, middle = f"{megabytes(sizes.large_home)} {name} database", statistics.median(large)
    row(f"commit to status, all topics, {place}", middle, under=10)
    row("the same", middle, versus=(f"{megabytes(sizes.small_home)} database", statistics.median(small)), within=1.5)
    row("the same, 95th percentile", percentile(large, 95))
    row(f"idle CPU, {place}", idle, "%", under=0.1)
    row(f"server's peak memory, {place}", peak, "MiB", under=100)

"""Long runs that must end with exact totals."""

import json
import shutil
import signal
import time
from functools import partial

from tests.bench.client import Server
from tests.bench.commands import daily_report, statusline_after_append
from tests.bench.table import line, megabytes, row
from tests.bench.workloads import empty_ledger
from tests.support.damage import survive, write_deleted_history
from tests.support.homes import AGENTS
from tests.support.sidecar import run_costline

_APPENDS_A_CYCLE = 50
_KILLS_A_LEDGER = 5
_SAVED_WITHIN = 1.2  # Seconds after an append by which a server has written to the ledger.


def _holdings(server):
    server.rest(3)
    return server.resident(), server.process.num_threads(), server.watches(), server.process.num_fds()


def soak(bench):
    """100,000 appends and 2,000 subscribe and unsubscribe cycles"""
    home, cycles = bench.mixed(bench.sizes.small_home), bench.sizes.cycles
    # The oldest chats, since so many calls move their clocks on by days.
    chats = [min((each for each in home.chats if each.agent == agent), key=lambda each: each.clock) for agent in AGENTS]
    with Server(home.path) as server:
        followed = {server.subscribe(chat): chat for chat in chats}
        for _ in range(cycles):
            for chat in bench.rng.choices(chats, k=_APPENDS_A_CYCLE):
                (chat.add_prompt() if bench.rng.random() < 0.1 else chat).add_call()
            server.unsubscribe(server.subscribe(bench.rng.choice(home.chats)))
        for subscription, chat in followed.items():
            for topic in ("status", "breakdown", "trends"):
                server.catch_up(subscription, chat, topic)
        soaked = _holdings(server)
    daily_report(home)()
    with Server(home.path) as server:
        for chat in chats:
            server.subscribe(chat)
        fresh = _holdings(server)

    work = f"totals after {cycles * _APPENDS_A_CYCLE:,} appends and {cycles:,} subscribe and unsubscribe cycles"
    line(work, "exact", target="exact", result="met")
    row("resident memory", soaked[0], "MiB", versus=("a new server on the same chats", fresh[0]), within=1.25)
    for name, held, needed in zip(("threads", "watches", "descriptors"), soaked[1:], fresh[1:], strict=True):
        row(name, held, "", versus=("a new server", needed), within=1)


def _kill_command(command, seconds, rng):
    """Returns False if the command was over before the signal came."""
    if command.before:
        command.before()
    with command.spawn() as process:
        process.stdin.write(json.dumps(command.stdin).encode())
        process.stdin.close()
        time.sleep(rng.uniform(0.3, 1) * seconds)  # Before that, Python is still starting.
        process.kill()
    return process.returncode == -signal.SIGKILL


def _kill_server(home, rng):
    chat = rng.choice(home.chats)
    with Server(home.path) as server:
        server.subscribe(chat)
        deadline = time.monotonic() + rng.uniform(0, _SAVED_WITHIN)
        while time.monotonic() < deadline:
            rng.choice(chat.tree()).add_call()
            server.rest(0.005)
        server.process.kill()
    return True


def kill(bench):
    """kill -9 at random moments during scans and appends, 200 times"""
    home, rng, kills = bench.mixed(bench.sizes.kill_home), bench.rng, 0
    report, statusline = daily_report(home), statusline_after_append(home.ordinary("claude"))
    kill_scan = partial(_kill_command, report, report(), rng)
    killers = [kill_scan, partial(_kill_command, statusline, statusline(), rng), partial(_kill_server, home, rng)]
    while kills < bench.sizes.kills:
        empty_ledger(home.path)
        for killer in (kill_scan, *rng.choices(killers, k=_KILLS_A_LEDGER - 1)):
            if kills < bench.sizes.kills:
                kills += killer()
        report()
        # The files could hide what the ledger has lost.
        with home.without_session_files():
            report()
    work = (
        f"totals through {kills} kills of `report`, `statusline` and `serve`, {megabytes(bench.sizes.kill_home)} home"
    )
    line(work, "exact", target="exact", result="met")


def damage(bench):
    """200 random bit flips and zeroed pages in a ledger whose session files are gone"""
    home = bench.folder / "damage"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()

    def report_total():
        return json.loads(run_costline(home, "report", "--json").stdout)["total"]

    def exported_calls():
        return sum(json.loads(each)["calls"] for each in run_costline(home, "export").stdout.splitlines())

    truth = write_deleted_history(home, chats=100, read=report_total)
    outcomes = survive(home, truth, bench.rng, bench.sizes.kills, exported_calls, report_total)
    assert not any(outcome.startswith("wrong") for outcome in outcomes), outcomes
    found = "; ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    line(f"{bench.sizes.kills} bit flips and zeroed pages", found, target="exact, or a floor with 90%", result="met")

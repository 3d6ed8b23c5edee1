"""Homes that hold years of small chats."""

import json
import shutil
import time
from dataclasses import replace
from functools import partial

from tests.bench import checks, peers
from tests.bench.commands import daily_report, statusline_after_append
from tests.bench.table import row
from tests.bench.timing import costline, medians
from tests.bench.workloads import Home, empty_ledger
from tests.support.folders import age_folders
from tests.support.homes import AGENTS
from tests.support.recordings import append

_DAY = 86_400
_PRICE_OF_AN_UNUSED_MODEL = """
[[model]]
ids = ["acme-{}"]
price = [{{ from = 2026-01-01, input = 1, output = 2, cache_read = 1, cache_write = 1 }}]
"""


def small(bench):
    """reports on very many small chats, with their files and without"""
    home = bench.small_chats(bench.sizes.small_chats)
    scan, daily = daily_report(home, first=True), peers.ccusage_daily(home)
    listing = costline(home.path, "sessions", "--json", check=partial(checks.sessions, home=home))
    first, later, ccusage, sessions = medians(bench.sizes.slow_rounds, scan, daily_report(home), daily, listing)
    row(f"{len(home.chats):,} small chats: first `report daily`", first, versus=("ccusage", ccusage))
    row("its peak memory", scan.peak_memory(), "MiB", versus=("ccusage", daily.peak_memory()))
    row("later runs", later, versus=("ccusage", ccusage), faster=3)
    row("`sessions`", sessions)
    _this_week(bench, home)


def _this_week(bench, whole):
    """Only the newest twentieth of the chats, about a week of them, keep their files."""
    chats = sorted(whole.chats, key=lambda chat: chat.clock)
    start = chats[-len(chats) // 20].clock // _DAY * _DAY
    old, recent = [chat for chat in chats if chat.clock < start], [chat for chat in chats if chat.clock >= start]
    since = time.strftime("%Y-%m-%d", time.gmtime(start))
    daily_report(whole)()
    away = whole.path.with_name("away")
    away.mkdir()
    try:
        for chat in old:
            chat.path.rename(away / chat.id)
        daily_report(whole)()
        remembering = shutil.move(whole.path / ".local/state", away / "state")
        empty_ledger(whole.path)
        daily_report(Home(whole.path, recent))()
        totals = []
        week = partial(costline, whole.path, "report", "daily", "--since", since, "--json")

        def check(output):
            totals.append(json.loads(output)["total"])

        runs = week(check=check, env={"XDG_STATE_HOME": str(remembering)}), week(check=check)
        with_old, without = medians(bench.sizes.rounds, *runs)
        assert totals[0]["calls"] and all(total == totals[0] for total in totals)
    finally:
        for chat in old:
            (away / chat.id).rename(chat.path)
        shutil.rmtree(away)
    work = f"this week's report, with {len(old):,} older chats only in the ledger"
    row(work, with_old, versus=("without them", without), within=1.5)


def folder(bench):
    """the status of a folder, as tmux asks for it, among very many chats"""
    home = bench.small_chats(bench.sizes.years_of_chats)
    daily_report(home)()
    age_folders(home.path)
    for agent in AGENTS:
        chat = next(chat for chat in reversed(home.chats) if chat.agent == agent)
        chat.clock = time.time()
        chat.add_prompt().add_call()
        ours = costline(
            home.path, "status", chat.cwd, check=partial(checks.shows_cost, chat=chat), before=chat.add_call
        )
        other = next(other for other in home.chats if other.agent == "claude" and other.cwd != chat.cwd)
        status, status_line = medians(bench.sizes.rounds, ours, statusline_after_append(other))
        work = f"`status FOLDER` among {len(home.chats):,} chats, for a chat of {agent}"
        row(work, status, versus=("`statusline`", status_line), within=2)
    _after_new_prices(bench, home)


def _after_new_prices(bench, home):
    prices = home.path / ".config/costline/prices.toml"
    after_edit = daily_report(home)

    def add_price():
        append(prices, _PRICE_OF_AN_UNUSED_MODEL.format(time.time_ns()).encode())

    repriced, unchanged = medians(bench.sizes.slow_rounds, replace(after_edit, before=add_price), daily_report(home))
    work = f"`report daily` of {len(home.chats):,} chats, after a price that none of them uses is added"
    row(work, repriced, versus=("with no change", unchanged))

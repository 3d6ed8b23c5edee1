"""The spend that a daily, weekly or monthly cap is held against."""

import json
import os
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from costline.queries.context import SessionContext
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from tests.support.homes import Claude, Codex, Pi, Usage
from tests.support.looking import Onlooker, glance, report, write_settings
from tests.support.recordings import append
from tests.support.sidecar import run_costline

DAY = 86_400
PERIODS = ("day", "week", "month")
NOON = datetime(2026, 12, 16, 12, tzinfo=UTC).timestamp()  # A Wednesday.


class Clock:
    def __init__(self, monkeypatch):
        self.now, self._monkeypatch = NOON, monkeypatch
        localtime = time.localtime
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(time, "localtime", lambda seconds=None: localtime(self.now if seconds is None else seconds))

    def set_zone(self, name):
        self._monkeypatch.setenv("TZ", name)
        time.tzset()


@pytest.fixture
def clock(home):
    write_settings(home, "[budget]\nday = 1000\nweek = 1000\nmonth = 1000\n")
    with pytest.MonkeyPatch.context() as monkeypatch:
        clock = Clock(monkeypatch)
        clock.set_zone("UTC")
        yield clock
    time.tzset()


def add_dollars(chat, dollars, at=None):
    """In calls of $1.50 each, to the nearest token."""
    for _ in range(round(dollars / 1.5)):
        chat.clock = at or chat.clock
        chat.add_call(Usage(output=1_500_000_000 // chat.nanodollars.output))
    return chat


def spender(kind, home, dollars, at):
    return add_dollars(kind(home, clock=at - 100).start(), dollars, at - 50)


def figures(context):
    return [round(context.spent(period).usd, 2) for period in PERIODS]


def in_a_new_process(seconds=None):
    with closing(Services(patience=0.05)) as services:
        context = SessionContext(services, None)
        finish(context.update(seconds))
        return context


def old_codex_chat(home, calls, began, **header):
    """As Codex 0.98 wrote it, where a fork repeats its source's calls under the time of the fork. $1.40 a call."""
    chat = Codex(home, clock=began)
    counts = [{"input_tokens": 0, "output_tokens": 100_000 * n, "total_tokens": 100_000 * n} for n in range(calls + 1)]
    records = [
        ("session_meta", {"id": chat.id, "cwd": chat.cwd, "cli_version": "0.98.0", **header}),
        ("turn_context", {"model": "gpt-5.3-codex"}),
    ]
    for count in counts[1:]:
        info = {"total_token_usage": count, "last_token_usage": counts[1]}
        records.append(("event_msg", {"type": "token_count", "info": info}))
    for kind, payload in records:
        append(chat.path, json.dumps({"timestamp": chat.tick(0), "type": kind, "payload": payload}).encode() + b"\n")
    os.utime(chat.path, (began, began))
    return chat


def test_each_period_has_its_own_calls_of_every_agent_and_equals_the_report(home, clock):
    spender(Claude, home, 1.5, at=NOON)
    spender(Codex, home, 3, at=NOON - 2 * DAY)  # Monday.
    long_chat = spender(Pi, home, 24, at=NOON - 16 * DAY)  # November.
    add_dollars(long_chat, 6, at=NOON - 3 * DAY)  # Sunday.
    add_dollars(long_chat.spawn(), 12, at=NOON - 50)

    assert figures(in_a_new_process()) == [13.5, 16.5, 22.5]
    firsts = "2026-12-16", "2026-12-14", "2026-12-01"
    assert [round(report(since=first)["total"]["usd"], 2) for first in firsts] == [13.5, 16.5, 22.5]


@pytest.mark.parametrize(("zone", "today"), [("UTC", 7.5), ("Asia/Kathmandu", 10.5), ("America/St_Johns", 1.5)])
def test_a_day_begins_at_local_midnight(home, clock, zone, today):
    clock.set_zone(zone)
    chat = spender(Claude, home, 12, at=NOON - 17.75 * 3600 - 60)  # A minute before midnight in Kathmandu.
    add_dollars(chat, 3, at=NOON - 17.75 * 3600)
    add_dollars(chat, 6, at=NOON - 8.5 * 3600 - 120)  # Two minutes before midnight in St John's.
    add_dollars(chat, 1.5, at=NOON - 8.5 * 3600)
    assert figures(in_a_new_process())[0] == figures(Onlooker(chat.path).refresh().view.context)[0] == today


def test_a_running_server_begins_a_new_day_at_midnight(home, clock):
    spender(Pi, home, 3, at=NOON)
    chat = spender(Claude, home, 1.5, at=NOON)
    onlooker = Onlooker(chat.path).refresh()
    assert figures(onlooker.view.context) == [4.5, 4.5, 4.5]
    clock.now += 12 * 3600 + 20
    add_dollars(chat, 1.5, at=clock.now - 15)
    assert figures(onlooker.refresh().view.context) == [1.5, 6, 6]


@pytest.mark.parametrize("source_age", [DAY, 60 * DAY])
@pytest.mark.parametrize("seen_first", ["neither", "fork", "source"])
def test_an_old_fork_is_charged_only_for_its_own_call(home, clock, source_age, seen_first):
    source = old_codex_chat(home, 10, NOON - source_age)
    if seen_first == "source":
        glance(source.path)
        clock.now += 31
    fork = old_codex_chat(home, 11, NOON - 60, forked_from_id=source.id)
    if seen_first == "fork":
        assert glance(fork.path)["budgets"][0]["spent"]["usd"] == 1.4
    assert figures(in_a_new_process())[0] == report(since="2026-12-16")["total"]["usd"] == 1.4


def test_what_another_process_has_read_counts_at_once_and_the_rest_within_thirty_seconds(home, clock):
    onlooker = Onlooker(spender(Claude, home, 1.5, at=NOON).path).refresh()
    glance(spender(Codex, home, 3, at=NOON).path)
    spender(Pi, home, 6, at=NOON)
    assert figures(onlooker.refresh().view.context)[0] == figures(in_a_new_process())[0] == 4.5
    clock.now += 30
    assert figures(onlooker.refresh().view.context)[0] == 10.5


def test_a_new_price_changes_what_was_spent(home, clock):
    chat = spender(Claude, home, 3, at=NOON)
    assert figures(in_a_new_process())[0] == 3
    chat.path.unlink()
    write_settings(home, f'[[model]]\nids = ["{chat.model}"]\nsame_as = "{chat.model}"\nfactor = 2\n', "prices.toml")
    assert figures(in_a_new_process())[0] == report()["total"]["usd"] == 6


def test_a_locked_ledger_hides_nothing(home, clock):
    gone = spender(Pi, home, 6, at=NOON)
    chat = spender(Claude, home, 1.5, at=NOON)
    in_a_new_process()
    gone.path.unlink()
    add_dollars(chat, 1.5)
    spender(Codex, home, 3, at=NOON)
    clock.now += 31
    with closing(sqlite3.connect(home / ".local/state/costline/ledger.sqlite3", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert figures(Onlooker(chat.path).refresh().view.context)[0] == 12
    assert figures(in_a_new_process())[0] == 12


def test_a_scan_that_runs_out_of_time_keeps_what_the_ledger_knows_and_is_a_floor(home, clock):
    spender(Claude, home, 15, at=NOON)
    in_a_new_process()
    for _ in range(5):
        Claude(home, clock=NOON - 40 * DAY).start().fill(300_000)
    clock.now += 31
    hurried = in_a_new_process(seconds=0).spent("day")
    assert (hurried.usd, bool(hurried.gaps)) == (15, True)
    assert not in_a_new_process().spent("day").gaps


@pytest.mark.parametrize("period", PERIODS)
def test_hooks_that_run_at_once_all_count_for_the_next_chat(home, period):
    noon = {"TZ": f"NOON{time.gmtime().tm_hour - 12:+d}"}

    def hook(chat, name):
        given = {"hook_event_name": name, "session_id": chat.id, "transcript_path": str(chat.path)}
        return run_costline(home, "hook", chat.agent, stdin=given, env=noon).stdout

    run_costline(home, "budget", period, "8", env=noon)
    chats = [spender(kind, home, 1.5, at=time.time()) for kind in (Claude, Codex) * 3]
    with ThreadPoolExecutor(len(chats)) as pool:
        list(pool.map(lambda chat: hook(chat, "SessionEnd"), chats))
    assert "spent ~$9.00 of the $8.00" in hook(Claude(home), "UserPromptSubmit")


def test_a_cap_that_deleted_chats_have_reached_holds_while_the_ledger_is_locked(home):
    write_settings(home, "[budget]\nday = 2\n")
    deleted = Claude(home, clock=time.time() - 1).start()
    add_dollars(deleted, 3, at=time.time() - 9)
    glance(deleted.path)
    deleted.path.unlink()
    assert run_costline(home, "budget", "--day", "--check").returncode == 1

    with closing(sqlite3.connect(home / ".local/state/costline/ledger.sqlite3")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        done = run_costline(home, "budget", "--day", "--check")
    assert (done.returncode, "≥~$3.00/$2" in done.stdout) == (1, True)

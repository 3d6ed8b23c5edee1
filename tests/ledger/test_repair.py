"""Damage to the ledger is noticed, all that can be saved is, and a total that lost anything is a floor."""

import json
import os
import random
import re
import sqlite3
import time
from contextlib import closing

import pytest

from costline.protocol.report import ScopeParams
from costline.queries.export import export
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from tests.support import damage
from tests.support.damage import DAY, FLOORS, state_of
from tests.support.homes import Claude, Pi, Usage, totals
from tests.support.looking import Onlooker, glance, look, report, sessions
from tests.support.recordings import summary_faults, totals_faults
from tests.support.sidecar import run_costline


@pytest.fixture
def ledger(home):
    return state_of(home) / "ledger.sqlite3"


@pytest.fixture
def backup(home):
    return state_of(home) / "ledger.sqlite3.backup"


def execute(ledger, statement, *values):
    with closing(sqlite3.connect(ledger)) as connection, connection:
        assert connection.execute(statement, values).rowcount


def exported_calls():
    with closing(Services()) as services:
        return sum(row.calls for row in finish(export(services, ScopeParams())).rows)


def long_chat(home, calls=30):
    chat = Claude(home, clock=time.time() - 3 * DAY).start()
    for _ in range(calls):
        chat.add_call(Usage(output=100_000))
    return chat


def test_random_bit_flips_and_zeroed_pages_end_exact_or_as_a_floor_with_most_kept(home):
    truth = damage.write_deleted_history(home, chats=40, read=report)
    trials = int(os.environ.get("DAMAGE_TRIALS", "24"))
    outcomes = damage.survive(home, truth, random.Random(1), trials, exported_calls, lambda: report()["total"])

    assert outcomes.keys() <= {"exact", "whole, as a floor", "a floor"}
    assert outcomes["exact"] > trials * 0.75


@pytest.mark.parametrize("view", [glance, look, lambda _: report()])
def test_a_changed_digit_never_gives_a_wrong_total(view, home, ledger):
    chat = long_chat(home)
    report()
    chat.path.unlink()
    ledger.write_bytes(ledger.read_bytes().replace(b"00000,", b"00001,"))

    found = view(chat.path)
    spent = found.get("inclusive") or found["total"]
    assert (totals_faults(spent, totals([chat])), spent["label"]) == ([], "estimate")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM sources",
        "DELETE FROM row_chunks",
        "UPDATE sources SET record = NULL",
        "UPDATE sources SET record = 7, reader = 'text', chunks = 'many'",
        "UPDATE sources SET calls = NULL",
        "UPDATE row_chunks SET rows = x'c1c1'",
        "DELETE FROM books",
    ],
)
def test_what_the_ledger_has_lost_comes_back_from_its_backup(statement, home, ledger):
    chat = long_chat(home)
    report()
    chat.path.unlink()
    execute(ledger, statement)
    damaged = ledger.read_bytes()

    assert (exported_calls(), report()["total"]["label"]) == (30, "estimate")
    assert [path.read_bytes() for path in ledger.parent.glob("*.corrupt-*")] == [damaged]
    for _ in range(2):
        assert "Nothing was lost." in run_costline(home, "doctor").stdout


@pytest.mark.parametrize("way", ["deleted", "emptied", "overwritten"])
@pytest.mark.parametrize("is_backup_behind", [False, True])
def test_a_ledger_that_is_wholly_gone_is_a_floor_only_if_its_backup_was_behind(way, is_backup_behind, home, ledger):
    chat = long_chat(home)
    report()
    if is_backup_behind:
        glance(chat.add_call().path)
    chat.path.unlink()
    ledger.unlink()
    if way != "deleted":
        ledger.write_bytes(b"" if way == "emptied" else random.Random(1).randbytes(100_000))

    views = [report()["total"], report()["rows"][0]["totals"], sessions()[0]["inclusive"], glance(chat.path)["direct"]]
    assert {(spent["calls"], spent["label"] in FLOORS) for spent in views} == {(30, is_backup_behind)}


def test_chats_and_periods_after_the_damage_are_not_floors(home, ledger, backup):
    long_chat(home)
    report()
    backup.unlink()
    ledger.write_bytes(b"?" * 5000)
    assert report()["total"]["label"] in FLOORS

    later = Pi(home, clock=time.time() + 2 * DAY).start().add_call()
    tomorrow = time.strftime("%Y-%m-%d", time.localtime(time.time() + DAY))
    assert glance(later.path)["direct"]["label"] == report(since=tomorrow)["total"]["label"] == "reported"
    assert "totals that reach back before then are floors" in run_costline(home, "doctor").stdout


def test_with_no_backup_only_the_damaged_chat_loses_calls_and_its_file_brings_them_back(home, ledger, backup):
    hurt, spared = long_chat(home), long_chat(home)
    report()
    content = hurt.path.read_bytes()
    for path in (hurt.path, spared.path, backup):
        path.unlink()
    execute(ledger, "UPDATE row_chunks SET rows = x'00' WHERE instr(name, CAST(? AS BLOB))", hurt.id)

    assert any("lost 30 calls when the ledger was damaged" in note for note in look(hurt.path)["notes"])
    assert (report()["total"]["calls"], report()["total"]["label"]) == (30, "estimatedFloor")
    assert glance(spared.path)["direct"]["label"] == "estimate"
    assert "lost 30 calls" in run_costline(home, "doctor").stdout

    hurt.path.write_bytes(content)
    assert (report()["total"]["calls"], report()["total"]["label"]) == (60, "estimate")


def test_a_damaged_ledger_never_replaces_a_good_backup(home, ledger):
    old = long_chat(home)
    report()
    old.path.unlink()
    execute(ledger, "UPDATE row_chunks SET rows = x'00'")
    glance(long_chat(home).path)  # It reads none of the damage, and doubles the ledger, so a backup is due.

    assert (exported_calls(), report()["total"]["label"]) == (60, "estimate")


def test_the_backup_follows_growth_and_is_never_more_than_a_day_behind(home, backup):
    def calls_in_backup():
        with closing(sqlite3.connect(backup)) as connection:
            return connection.execute("SELECT sum(calls) FROM sources").fetchone()[0]

    chat = long_chat(home, calls=100)
    glance(chat.path)
    glance(chat.add_call().path)
    assert calls_in_backup() == 100

    os.utime(state_of(home) / "ledger.sqlite3.backup-is-behind", (time.time() - DAY - 1,) * 2)
    glance(chat.add_call().path)
    assert calls_in_backup() == 102

    for _ in range(10):
        glance(chat.add_call().path)
    assert calls_in_backup() >= 108


def test_a_follower_goes_on_after_another_process_has_repaired_the_ledger(home, ledger):
    chat = long_chat(home)
    follower = Onlooker(chat.path).refresh()
    execute(ledger, "UPDATE row_chunks SET rows = x'00'")
    assert exported_calls() == 30
    follower.refresh([chat.add_call().path]).refresh()
    chat.path.unlink()

    assert summary_faults(follower.status(), chat.truth()) == summary_faults(look(chat.path), chat.truth()) == []
    assert len(list(ledger.parent.glob("*.corrupt-*"))) == 1


def test_figures_made_without_the_ledger_are_floors_in_every_view_until_it_is_back(home, ledger):
    chat = long_chat(home)
    child = chat.spawn().add_call()
    report()
    child.path.unlink()
    with closing(sqlite3.connect(ledger)) as connection:
        connection.execute("PRAGMA user_version = 99")
        follower = Onlooker(chat.path).refresh()
        budget = json.loads(run_costline(home, "budget", "--day", "5", chat.add_call().path, "--json").stdout)
        views = [report()["total"], sessions()[0]["inclusive"], follower.status()["inclusive"]]
        assert {spent["label"] for spent in views} == {"estimatedFloor"}
        assert budget["budgets"][0]["spent"]["label"] != "estimate"
        connection.execute("PRAGMA user_version = 2")
    while not follower.services.ledger.is_worth_trying():
        time.sleep(0.05)

    found = follower.refresh().status()
    assert (summary_faults(found, chat.truth()), found["inclusive"]["label"]) == ([], "estimate")


def test_the_ledger_keeps_no_write_ahead_log_which_a_network_home_cannot_share(home, ledger):
    glance(long_chat(home).path)
    with closing(sqlite3.connect(ledger)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_ledger_that_a_newer_release_upgrades_under_a_follower_is_not_taken_for_damaged(home, ledger):
    chat = long_chat(home)
    follower = Onlooker(chat.path, detailed=False).refresh()
    execute(ledger, "UPDATE sources SET record = CAST(record || '?' AS BLOB)")
    with closing(sqlite3.connect(ledger)) as connection:
        connection.execute("PRAGMA user_version = 999")
    upgraded = ledger.read_bytes()
    follower.chat.want_detail()

    assert summary_faults(follower.refresh([chat.add_call().path]).everything(), chat.truth()) == []
    assert (ledger.read_bytes(), list(ledger.parent.glob("*corrupt*"))) == (upgraded, [])


def test_a_changed_name_in_an_index_never_hides_a_deleted_subagent(home, ledger):
    chat = Pi(home).start().add_call()
    child = chat.spawn().add_call()
    report()
    child.path.unlink()
    sound, name = ledger.read_bytes(), f"pi:{child.path}".encode()
    places = [found.start() for found in re.finditer(re.escape(name), sound)]

    assert len(places) > 3
    for place in places:
        ledger.write_bytes(sound[:place] + b"q" + sound[place + 1 :])
        assert summary_faults(look(chat.path), chat.truth()) == []

"""Whatever happens to the ledger, the figures stay exact and nothing stored is destroyed."""

import json
import random
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from costline.ingest import in_turn
from costline.ledger import writing
from tests.support.homes import AGENTS, Claude, totals
from tests.support.looking import Onlooker, glance, look, report
from tests.support.recordings import append, summary_faults, totals_faults
from tests.support.sidecar import environment, run_costline


@pytest.fixture
def ledger(home):
    return home / ".local/state/costline/ledger.sqlite3"


@pytest.fixture
def chat(home):
    chat = Claude(home).start().add_call()
    chat.spawn().add_call()
    glance(chat.path)
    return chat.add_call()


def reported(home, chat):
    """The complaint of a report whose figures are exact."""
    done = run_costline(home, "report", "--json")
    assert (done.returncode, totals_faults(json.loads(done.stdout)["total"], totals(chat.tree()))) == (0, [])
    return done.stderr


@pytest.mark.parametrize("lock", ["BEGIN IMMEDIATE", "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE"])
def test_a_locked_ledger_is_reported_and_catches_up_later(lock, home, chat, ledger):
    with closing(sqlite3.connect(ledger, isolation_level=None)) as other:
        other.executescript(lock)
        found = look(chat.path)
        assert run_costline(home, "budget", "5", chat.path).stdout.startswith("budget ")
    assert summary_faults(found, chat.truth()) == []
    assert "database is locked" in found["notes"][-1]

    assert reported(home, chat) == ""
    chat.path.unlink()
    assert reported(home, chat) == ""


def test_a_ledger_that_cannot_be_made_is_reported(home):
    chat = Claude(home).start().add_call()
    append(home / ".local/state", b"a file in the way")
    assert "Figures come from the session files" in reported(home, chat)


def test_a_full_disk_loses_nothing_once_there_is_room(home, chat):
    onlooker = Onlooker(chat.path).refresh()
    onlooker.services.ledger.read(lambda connection: connection.execute("PRAGMA max_page_count = 1"))
    found = onlooker.refresh([str(chat.fill(1_000_000).path)]).everything()
    assert summary_faults(found, chat.truth()) == []
    assert "disk is full" in found["notes"][0]

    onlooker.services.ledger.close()
    while not onlooker.services.ledger.is_worth_trying():
        time.sleep(0.05)
    chat.path.unlink()
    assert onlooker.refresh().services.problems == []
    assert reported(home, chat) == ""


def test_a_write_that_fails_half_way_stores_none_of_it(home, chat, monkeypatch):
    def fail_after_the_rows(*arguments, append_rows=writing._append, **options):
        append_rows(*arguments, **options)
        raise sqlite3.OperationalError("disk I/O error")

    with monkeypatch.context() as broken:
        broken.setattr(writing, "_append", fail_after_the_rows)
        assert summary_faults(look(chat.path), chat.truth()) == []
    assert len(look(chat.path)["calls"]) == 2
    assert reported(home, chat) == ""


def test_a_newer_ledger_is_left_untouched(home, chat, ledger):
    with closing(sqlite3.connect(ledger)) as other:
        other.execute("PRAGMA user_version = 99")
    before = ledger.read_bytes()

    assert "newer version of costline" in reported(home, chat)
    assert (ledger.read_bytes(), list(ledger.parent.glob("*corrupt*"))) == (before, [])


def test_a_ledger_deleted_under_a_follower_is_made_again(home, chat, ledger):
    onlooker = Onlooker(chat.path).refresh()
    for path in ledger.parent.glob("ledger*"):
        path.unlink()
    onlooker.refresh([str(chat.add_call().path)])
    chat.path.unlink()

    assert reported(home, chat) == ""


def test_a_first_load_keeps_what_it_had_saved_when_it_is_cut_short(home, monkeypatch):
    monkeypatch.setattr(in_turn, "_SAVE_EVERY", 200_000)
    chat = Claude(home).start().fill(2_000_000)
    for progress in Onlooker(chat.path).chat.update():
        if progress and progress[0] > 1_000_000:
            break
    hidden = chat.path.rename(home / "hidden")
    assert 0 < report()["total"]["calls"] < chat.spent["calls"]

    hidden.rename(chat.path)
    assert reported(home, chat) == ""


# Saves after every block, so that a kill or a rival is likely to land in the middle of a file.
BUSY = """
from costline.ingest import in_turn
from tests.support.looking import glance, report
import sys
in_turn._SAVE_EVERY = 1
print(flush=True)
while True:
    report() if len(sys.argv) == 1 else glance(sys.argv[1])
"""


@pytest.mark.parametrize(("processes", "kills"), [(1, 12), (8, 8)])
def test_kills_and_rivals_during_scans_and_appends_lose_and_double_nothing(
    processes, kills, home, ledger, pytestconfig
):
    rng, stop = random.Random(processes), threading.Event()
    chats = [kind(home).start().fill(2_000_000) for kind in AGENTS.values()]
    chats += [chat.spawn().fill(300_000) for chat in chats]

    def write():
        while not stop.wait(0.004):
            rng.choice(chats).add_call()

    def start():
        command = [sys.executable, "-c", BUSY, *rng.choice([[], [chats[rng.randrange(3)].path]])]
        return subprocess.Popen(command, env=environment(home), cwd=pytestconfig.rootpath, stdout=subprocess.PIPE)

    (writer := threading.Thread(target=write)).start()
    running = [start() for _ in range(processes)]
    try:
        for _ in range(kills):
            with running.pop(0) as victim:
                victim.stdout.readline()
                time.sleep(rng.uniform(0, 0.08))
                assert victim.poll() is None
                victim.kill()
            running.append(start())
    finally:
        stop.set()
        writer.join()
        for process in running:
            process.kill()
            process.communicate()

    assert totals_faults(report()["total"], totals(chats)) == []
    for chat in chats:
        chat.path.unlink()
    for chat in chats[:3]:
        found = look(chat.path)
        assert (summary_faults(found, chat.truth()), len(found["calls"])) == ([], chat.spent["calls"])
        assert found["allTools"]["finished"] == found["inclusive"]["calls"]  # A doubled chunk would show here.
    assert list(ledger.parent.glob("*corrupt*")) == []

"""What release 0.1.0 stored opens whole. That release is taken from the repository's history and really run."""

import io
import json
import random
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing

import pytest

from costline.ledger.records import decode_keys
from tests.support import sidecar
from tests.support.damage import FLOORS, state_of
from tests.support.homes import Claude, Codex, Pi, totals
from tests.support.looking import glance, look, report
from tests.support.recordings import Recording, summary_faults, totals_faults
from tests.support.sidecar import Sidecar, environment, run_costline

FORMAT_1_RELEASE = "bc3e19d"
RECORDINGS = ("pi/subagent-nested", "pi/compaction", "claude/fork-session", "claude/compact", "codex/old-0-145-replay")


@pytest.fixture(scope="session")
def released(tmp_path_factory, pytestconfig):
    """The environment in which `python -m costline` is that release."""
    folder = tmp_path_factory.mktemp("released")
    command = ["git", "archive", FORMAT_1_RELEASE, "server/costline"]
    archive = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": str(folder / "server")}


@pytest.fixture
def ledger(home):
    return state_of(home) / "ledger.sqlite3"


def pragma(ledger, name):
    with closing(sqlite3.connect(ledger)) as connection:
        return connection.execute(f"PRAGMA {name}").fetchone()[0]


def exported(home, env=None):
    rows = map(json.loads, run_costline(home, "export", env=env).stdout.splitlines())
    return {row["id"]: (row["chat"], row["session"], row["time"], row["input"], row["output"]) for row in rows}


def deleted_chats(home, released, size=30_000):
    chats = [kind(home).start().fill(size) for kind in (Pi, Claude, Codex) for _ in range(3)]
    run_costline(home, "report", env=released)
    for chat in chats:
        chat.path.unlink()
    return chats


@pytest.mark.parametrize("are_files_gone", [False, True])
def test_calls_export_ids_and_caps_come_through(are_files_gone, home, released, ledger):
    recordings = list(map(Recording, RECORDINGS))
    chats = [path for recording in recordings for path in recording.lay_out(home)]
    before = exported(home, released)
    run_costline(home, "budget", "7.50", chats[0], env=released)
    run_costline(home, "budget", "--day", "20", env=released)
    assert pragma(ledger, "user_version") == 1
    for recording in recordings if are_files_gone else ():
        for path in recording.files(home):
            path.unlink(missing_ok=True)

    assert exported(home) == before
    assert [(budget["scope"], budget["cap"]) for budget in glance(chats[0])["budgets"]] == [("chat", 7.5), ("day", 20)]
    for path, root in zip(chats, (root for recording in recordings for root in recording.roots), strict=True):
        assert summary_faults(look(path), root) == []
    assert (pragma(ledger, "user_version"), pragma(ledger, "journal_mode")) == (2, "delete")
    assert list(home.rglob("*corrupt*")) == []


def test_calls_that_a_file_lost_before_the_upgrade_was_first_run_are_kept(home, released):
    chat = Claude(home).start().add_call().add_call()
    run_costline(home, "report", env=released)
    chat.path.unlink()

    assert summary_faults(look(chat.add_prompt().add_call().path), chat.truth()) == []


def test_the_released_server_does_no_harm_while_it_still_runs(home, released, ledger):
    chats = [*deleted_chats(home, released), live := Claude(home).start().add_call()]
    with Sidecar(home, env=released) as server:
        subscription = server.subscribe(live.path)
        assert totals_faults(report()["total"], totals(chats)) == []
        for _ in range(2):
            live.add_call()
            assert server.wait(lambda: not summary_faults(server.latest[subscription, "status"], live.truth()))
            for method, params in (("report", {"by": "daily"}), ("cost", {"subscription": subscription})):
                server.request(f"costline/{method}", params)
            assert totals_faults(report()["total"], totals(chats)) == []
    run_costline(home, "export", env=released)

    assert (totals_faults(report()["total"], totals(chats)), report()["total"]["label"]) == ([], "estimate")
    assert (pragma(ledger, "user_version"), pragma(ledger, "journal_mode")) == (2, "delete")
    assert list(home.rglob("*corrupt*")) == []


# Dies without a word just before the given statement of the migration.
KILLED_AT = """
import os, sqlite3, sys
from costline.cli import main
left, connect = int(sys.argv.pop(1)), sqlite3.connect
def count(statement):
    global left
    if not statement.startswith(("SELECT", "PRAGMA busy")) and (left := left - 1) < 0:
        os._exit(9)
def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")  # So that changes reach the file before the commit.
    connection.set_trace_callback(count)
    return connection
sqlite3.connect = traced
main()
"""


def test_a_kill_at_any_point_of_the_migration_loses_nothing(home, released, ledger):
    chats = deleted_chats(home, released)
    original, formats = ledger.read_bytes(), set()
    for statements in (4, 7, 22, 35, 44, 47, 50, 60):
        for path in ledger.parent.glob("ledger*"):
            path.unlink()
        ledger.write_bytes(original)
        command = [sys.executable, "-c", KILLED_AT, str(statements), "report"]
        assert subprocess.run(command, env=environment(home), timeout=sidecar.PATIENCE).returncode == 9
        formats.add(pragma(ledger, "user_version"))

        assert (totals_faults(report()["total"], totals(chats)), report()["total"]["label"]) == ([], "estimate")
    assert formats == {1, 2}


def test_a_damaged_ledger_of_format_1_is_salvaged_and_its_total_is_a_floor(home, released, ledger):
    chats = deleted_chats(home, released, size=200_000)
    with closing(sqlite3.connect(ledger)) as connection, connection:
        (keys,) = connection.execute("SELECT keys FROM chunks WHERE number = 2").fetchone()
        connection.execute("UPDATE chunks SET rows = ? WHERE number = 2", (random.Random(1).randbytes(99),))
    lost_calls = sum(len(of_stream) for _, of_stream in decode_keys(keys))
    spent, truth = report()["total"], totals(chats)

    assert 0 < spent["calls"] == truth["calls"] - lost_calls < truth["calls"]
    assert spent["label"] in FLOORS
    assert time.strftime("found damaged on %Y-") in run_costline(home, "doctor").stdout

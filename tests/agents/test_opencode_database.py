"""OpenCode's database is somebody else's: costline reads little of it, and copes with whatever state it is in."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from costline.agents.opencode.database import OpenCodeDatabase
from tests.support.databases import Writer
from tests.support.homes import Usage
from tests.support.homes.opencode import DATABASE, OpenCode1, OpenCode2
from tests.support.looking import look, report
from tests.support.recordings import Recording, append, summary_faults
from tests.support.sidecar import environment, run_costline

CALL, CALL_USD = Usage(1000, 100), 0.0045  # At 3 and 15 dollars a million.


def finished_chat(kind, home):
    with closing(kind.connect(home)) as database:
        return kind(database, home).start().add_call(CALL).add_call(CALL)


def change(home, script):
    with Writer(home / DATABASE) as writer:
        writer.run(script)


def assert_is_a_floor(chat, usd, why):
    found, whole = look(chat.path), report()
    assert (found["inclusive"]["usd"], found["inclusive"]["label"]) == (usd, "floor")
    assert (whole["total"]["usd"], whole["total"]["label"]) == (usd, "floor")
    assert why in " ".join(found["notes"])


def test_no_table_but_those_of_sessions_can_be_read(home):
    finished_chat(OpenCode2, home)
    change(home, "CREATE TABLE credential (secret TEXT); INSERT INTO credential VALUES ('hunter2')")
    for table in ("credential", "project"):
        with pytest.raises(OSError, match="prohibited|not authorized"):  # noqa: SIM117, RUF043
            with OpenCodeDatabase(str(home / DATABASE)).snapshot() as connection:
                connection.execute(f"SELECT * FROM {table}")


def test_the_database_is_not_written_and_no_lock_outlasts_a_read(home):
    chat = finished_chat(OpenCode1, home)
    before = (home / DATABASE).read_bytes()
    database = OpenCodeDatabase(str(home / DATABASE))
    assert database.session_ids() == [chat.id]
    assert summary_faults(look(chat.path), chat.truth()) == []
    with pytest.raises(OSError, match="readonly"), database.snapshot() as connection:
        connection.execute("DELETE FROM session")
    assert (home / DATABASE).read_bytes() == before

    database.session_ids()
    with closing(sqlite3.connect(home / DATABASE, timeout=0, isolation_level=None)) as writer:
        writer.execute("UPDATE session SET title = 'Renamed'")
        assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)


def test_a_locked_database_is_a_floor_until_it_is_free(home):
    chat = finished_chat(OpenCode2, home)
    append(home / "copy.db", (home / DATABASE).read_bytes())
    (home / "copy.db").replace(home / DATABASE)  # No reader has this one open.
    assert run_costline(home, "report").returncode == 0
    with Writer(home / DATABASE) as writer:
        writer.run("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert_is_a_floor(chat, 2 * CALL_USD, "locked")
    assert report()["total"]["label"] == look(chat.path)["inclusive"]["label"] == "reported"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("DROP TABLE part", "table part is missing"),
        ("ALTER TABLE session RENAME TO session_v3", "no table of sessions"),
        ("ALTER TABLE message RENAME COLUMN data TO body; UPDATE event_sequence SET seq = 99", "no such column"),
    ],
)
def test_tables_that_are_missing_or_unknown_keep_what_was_read_as_a_floor(home, script, why):
    chat = finished_chat(OpenCode1, home)
    report()
    change(home, script)
    assert_is_a_floor(chat, 2 * CALL_USD, why)


@pytest.mark.parametrize("kept", [100, 5000])
def test_a_damaged_database_keeps_what_was_read_as_a_floor(home, kept):
    chat = finished_chat(OpenCode2, home)
    assert run_costline(home, "report").returncode == 0
    content = (home / DATABASE).read_bytes()
    (home / DATABASE).write_bytes(content[:kept] + b"\xa5" * (len(content) - kept))
    assert_is_a_floor(chat, 2 * CALL_USD, "cannot be read")


def test_a_database_that_could_never_be_read_is_noted_in_reports_and_named_by_doctor(home):
    append(home / DATABASE, b"no database" * 100)
    assert "could not be read" in " ".join(report()["notes"])
    assert "opencode.db cannot be listed (file is not a database)" in run_costline(home, "doctor").stdout


@pytest.mark.parametrize("data", ["'torn'", "x'fffe'", "'[]'", """'{"type":"step-finish","tokens":{"input":-5}}'"""])
def test_a_damaged_row_costs_only_its_own_call(home, data):
    chat = finished_chat(OpenCode1, home)
    change(home, f"UPDATE part SET data = {data} WHERE rowid = (SELECT max(rowid) FROM part)")
    assert_is_a_floor(chat, CALL_USD, "corrupt")


def test_an_unfinished_upgrade_is_a_floor_until_it_is_completed(home):
    recording = Recording("opencode/v1-upgraded")
    path = recording.lay_out(home)[0]
    change(home, """UPDATE kv SET value = '{"phase":"sessions"}'""")
    found = look(path)
    assert (found["inclusive"]["label"], "upgrade" in " ".join(found["notes"])) == ("floor", True)
    change(home, """UPDATE kv SET value = '{"phase":"completed"}'""")
    found = look(path)
    assert (summary_faults(found, recording.roots[0]), found["notes"]) == ([], [])


def test_an_agent_that_is_not_installed_loads_none_of_its_readers(home):
    program = """if True:
        import sys
        from tests.support.looking import report
        report()
        print(*sorted(name.rpartition(".")[2] for name in sys.modules if ".opencode." in name))
    """
    loaded = subprocess.check_output([sys.executable, "-c", program], env=environment(home), text=True)
    assert set(loaded.split()) <= {"agent", "linking", "names"}

import csv
import io
import json
import shutil

import duckdb
import pytest

from costline.render.terminal.cells import width
from tests.queries.asking import at, output
from tests.support.homes import Claude, Codex, Pi, Usage, make_home, totals
from tests.support.looking import report, sessions
from tests.support.recordings import Recording, append, totals_faults
from tests.support.sidecar import run_costline


@pytest.fixture
def overnight(home):
    """$0.30 on Sunday 29 November at 18:20 UTC, $0.60 at 18:35, and $0.90 by a subagent on 1 December."""
    chat = Claude(home, clock=at(2026, 11, 29, 18, 20)).start().add_call(Usage(input=100_000))
    chat.clock = at(2026, 11, 29, 18, 35)
    chat.add_call(Usage(input=200_000)).clock = at(2026, 12, 1, 9)
    chat.spawn().add_call(Usage(input=300_000))
    return chat


@pytest.mark.parametrize(
    ("by", "scope", "rows"),
    [
        ("daily", {"timezone": "UTC"}, {"2026-11-29": 0.9, "2026-12-01": 0.9}),
        ("daily", {"timezone": "Asia/Kolkata"}, {"2026-11-29": 0.3, "2026-11-30": 0.6, "2026-12-01": 0.9}),
        ("daily", {"timezone": "Asia/Kolkata", "since": "2026-11-30", "until": "2026-11-30"}, {"2026-11-30": 0.6}),
        ("weekly", {"timezone": "UTC"}, {"2026-11-23": 0.9, "2026-11-30": 0.9}),
        ("monthly", {"timezone": "UTC"}, {"2026-11": 0.9, "2026-12": 0.9}),
        ("project", {}, {"/home/dev/shop": 1.8}),
        ("model", {}, {"claude-sonnet-4-6": 1.8}),
        ("agent", {"agent": "pi"}, {}),
    ],
)
def test_each_call_falls_in_its_own_group(by, scope, rows, overnight):
    assert {row["key"]: row["totals"]["usd"] for row in report(by, **scope)["rows"]} == rows
    assert sum(each["inclusive"]["usd"] for each in sessions(**scope)) == pytest.approx(sum(rows.values()))


def test_the_default_zone_is_the_local_one(home, overnight):
    found = json.loads(output(home, "report", "daily", "--json", env={"TZ": "IST-5:30"}))
    assert [row["key"] for row in found["rows"]] == ["2026-11-29", "2026-11-30", "2026-12-01"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "01/02/2027"], "since: expected a day"),
        (["--timezone", "../Mars"], "unknown time zone"),
        (["--since", "2027-01-02", "--until", "2027-01-01"], "is after until"),
    ],
)
def test_a_bad_option_is_named(arguments, message, home):
    done = run_costline(home, "report", *arguments)
    assert (done.returncode, done.stdout, message in done.stderr) == (1, "", True)


def test_a_generated_home_is_exact_before_and_after_its_files_are_deleted(home):
    make_home(home, 8)
    truth = json.loads((home / "truth.json").read_bytes())
    for _ in range(2):
        assert totals_faults(json.loads(output(home / "home", "report", "--json"))["total"], truth["all"]) == []
        for agent in (".pi", ".claude", ".codex"):
            shutil.rmtree(home / "home" / agent, ignore_errors=True)


def test_sessions_are_chats_only_and_newest_first(home):
    older, newer = Codex(home, clock=at(2026, 12, 1)).start(), Pi(home, home / "blog", clock=at(2026, 12, 2)).start()
    assert [each["session"]["id"] for each in sessions()] == [newer.id, older.id]

    older.clock = at(2026, 12, 3)
    older.spawn().add_call()
    assert [each["session"]["id"] for each in sessions()] == [older.id, newer.id]
    assert [each["session"]["id"] for each in sessions(cwd=str(home))] == [newer.id]


@pytest.mark.parametrize("columns", [40, 60, 100])
def test_tables_fit_the_terminal_and_hold_no_escapes(columns, home):
    Pi(home, "/home/dev/\x1b[31m購物車" + "long" * 30).start("\x1b]0;購物車" * 20).add_call(Usage(input=10**6))
    for command in (["sessions"], ["report", "project"], ["report", "daily"]):
        text = output(home, *command, env={"COLUMNS": str(columns)})
        assert "$3.00" in text and "\x1b" not in text
        assert max(map(width, text.splitlines())) <= columns


def test_csv_cells_are_no_formulas_and_a_missing_figure_is_empty(home):
    chat = Claude(home, "=cmd|' /C calc'!A0").start("@SUM(1)")
    chat.model = "\t+acme"
    chat.add_call()
    for command in (["sessions"], ["report", "project"], ["report", "model"], ["export"]):
        [row] = csv.DictReader(io.StringIO(output(home, *command, "--csv")))
        assert [cell for cell in row.values() if cell.lstrip().startswith(tuple("=+-@"))] == []
        assert any(cell.startswith("'") for cell in row.values())
        assert (row["usd"], row["label"]) == ("", "unpriced")


@pytest.mark.parametrize("name", ["claude/price-modifiers", "pi/subagent-result-only", "codex/old-0-98-fork"])
def test_an_export_adds_up_to_the_truth(name, home):
    recording = Recording(name)
    recording.lay_out(home)
    rows = list(map(json.loads, output(home, "export").splitlines()))
    sums = {
        key: sum(row[key] for row in rows) for key in ("calls", "input", "output", "cacheRead", "cacheWrite", "usd")
    }

    assert totals_faults(sums, recording.truth["all"]) == []
    assert len({row["id"] for row in rows}) == len(rows)


def test_the_documented_query_merges_two_machines_without_double_counts(home, pytestconfig, monkeypatch):
    laptop, desktop = home / "laptop", home / "desktop"
    shared = [kind(laptop).start().add_call() for kind in (Pi, Claude, Codex)]
    shutil.copytree(laptop, desktop)
    chats = [*(chat.add_call() for chat in shared), Pi(desktop).start().add_call()]
    for machine in (laptop, desktop):
        append(home / f"{machine.name}.jsonl", output(machine, "export").encode())
    manual = (pytestconfig.rootpath / "docs/reports.md").read_text(encoding="utf-8")
    monkeypatch.chdir(home)

    days = duckdb.sql(manual.partition("```sql")[2].partition("```")[0]).fetchall()
    assert sum(day[1] for day in days) == 7
    assert sum(day[2] for day in days) == pytest.approx(float(totals(chats)["usd"]))


def test_doctor_says_what_was_found_skipped_and_unpriced(home):
    Recording("codex/unknown-model").lay_out(home)
    chat = Pi(home).start()
    append(chat.path, b"torn\n")
    append(chat.path.with_name("notes.jsonl"), b'{"type":"note"}\n')
    found = json.loads(output(home, "doctor", "--json"))

    roots = {(root["agent"], root["files"]) for root in found["roots"] if root["exists"]}
    assert (roots, found["chats"], found["unpriced"]) == ({("pi", 2), ("codex", 1)}, 2, {"acme-coder-9": 2})
    assert ["1 corrupt" in found["skipped"][0], "session header" in found["skipped"][1]] == [True, True]
    assert found["pricesDate"] in output(home, "doctor") and found["ledger"]["files"] == 3

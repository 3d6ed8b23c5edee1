"""What the recordings' totals do not show."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.homes import Copilot, Usage
from tests.support.looking import Onlooker, glance, look, report
from tests.support.recordings import Recording, append, summary_faults, totals_faults
from tests.support.sidecar import run_costline

STORE = ".copilot/session-store.db"


def change(home, script):
    with closing(sqlite3.connect(home / STORE)) as connection:
        connection.executescript(script)


def remove_store(home):
    for path in home.glob(f"{STORE}*"):
        path.unlink()


def test_rewound_calls_are_a_prompt_of_their_own_and_leave_the_chart(home):
    found = look(Recording("copilot/compact-and-rewind").lay_out(home)[0])
    assert sorted((prompt["number"], prompt["text"] and prompt["text"][-4:-1]) for prompt in found["prompts"]) == [
        (1, "#a1"),
        (2, "#a2"),
        (3, None),
        (4, "#a5"),
    ]
    assert [point["prompt"] for point in found["calls"]] == [1, 1, 2, 4]
    assert found["inclusive"]["label"] == "estimate"


@pytest.mark.parametrize("case", ["killed", "old-database"])
def test_a_reply_in_flight_at_a_kill_makes_a_floor(home, case):
    found = look(Recording(f"copilot/{case}").lay_out(home)[0])
    assert found["notes"] == ["The chat has 1 interrupted request whose usage was not recorded."]


@pytest.mark.parametrize("case", ["plain", "fork", "resume", "parallel-subagents"])
def test_without_a_database_the_events_give_the_same_totals(home, case):
    recording = Recording(f"copilot/{case}")
    chats = recording.lay_out(home)
    remove_store(home)
    assert [summary_faults(look(chat), root) for chat, root in zip(chats, recording.roots, strict=True)] == [
        [] for _ in chats
    ]


@pytest.mark.parametrize("case", ["compact-and-rewind", "old-database", "subagent"])
def test_rows_that_appear_later_replace_what_the_events_gave(home, case):
    recording = Recording(f"copilot/{case}")
    (chat,) = recording.lay_out(home)
    remove_store(home)
    assert glance(chat)["inclusive"]["calls"]
    for path, data in recording.files(home).items():
        if path.name.startswith("session-store"):
            append(path, data)
    assert summary_faults(glance(chat), recording.roots[0]) == []


@pytest.mark.parametrize("case", ["compact-and-rewind", "old-database"])
@pytest.mark.parametrize("is_rewritten", [False, True])
def test_calls_that_only_the_database_held_outlive_it(home, case, is_rewritten):
    recording = Recording(f"copilot/{case}")
    (chat,) = recording.lay_out(home)
    glance(chat)
    remove_store(home)
    if is_rewritten:
        chat.write_bytes(chat.read_bytes().replace(b"\n", b"\r\n"))
    assert totals_faults(glance(chat)["inclusive"], recording.truth["all"]) == []


@pytest.mark.parametrize("was_read", [False, True])
def test_a_chat_whose_folder_was_deleted_is_counted_from_its_rows(home, was_read):
    recording = Recording("copilot/fork")
    recording.lay_out(home)
    if was_read:
        report()
    shutil.rmtree(home / ".copilot/session-state")
    assert totals_faults(report()["total"], recording.truth["all"]) == []


def test_two_calls_with_the_same_counts_are_two_calls(home):
    chat = Copilot(home).start()
    onlooker = Onlooker(chat.path)
    for count in range(1, 4):
        chat.add_call(Usage(input=1000, output=100))
        assert onlooker.refresh().status()["inclusive"]["calls"] == count


def test_a_call_counts_once_whether_its_row_or_its_event_comes_first(home):
    chat = Copilot(home).start().add_call()
    onlooker = Onlooker(chat.path).refresh()
    for is_row_first in (True, False):
        events = chat.call()
        steps = [chat.commit, lambda events=events: append(chat.path, events)]
        for step in steps if is_row_first else reversed(steps):
            step()
            assert summary_faults(onlooker.refresh().status(), chat.truth()) == []


def test_githubs_own_price_is_used_where_it_gives_one(home):
    chat = Copilot(home).start().add_call()
    change(home, "UPDATE assistant_usage_events SET total_nano_aiu = 25000000000")
    found = glance(chat.path)["inclusive"]
    assert (found["usd"], found["label"]) == (0.25, "reported")


@pytest.mark.parametrize(
    "damage",
    [
        lambda home: (home / STORE).write_bytes(b"This is no database." * 100),
        lambda home: change(home, "ALTER TABLE assistant_usage_events RENAME TO usage"),
        lambda home: change(home, "ALTER TABLE assistant_usage_events RENAME input_tokens TO prompt_tokens"),
    ],
)
def test_a_database_that_cannot_be_understood_gives_a_floor_and_a_note(home, damage):
    chat = Copilot(home).start().add_call()
    damage(home)
    found = look(chat.path)
    assert (found["inclusive"]["calls"], found["inclusive"]["label"]) == (1, "estimatedFloor")
    assert "session-store.db, which cannot be read" in found["notes"][0]
    assert report()["total"]["label"] == "estimatedFloor"


def test_a_damaged_database_is_noted_in_a_report_even_with_no_events_left(home):
    Copilot(home).start().add_call()
    shutil.rmtree(home / ".copilot/session-state")
    (home / STORE).write_bytes(b"This is no database." * 100)
    assert "could not be read" in " ".join(report()["notes"])


def test_a_busy_database_gives_a_floor_only_while_it_is_busy(home):
    chat = Copilot(home).start().add_call()
    with closing(sqlite3.connect(home / STORE)) as rival:
        rival.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
        assert glance(chat.path)["inclusive"]["label"] == "estimatedFloor"
    found = glance(chat.path)
    assert (summary_faults(found, chat.truth()), found["inclusive"]["label"]) == ([], "estimate")


def test_an_old_release_is_a_floor_until_its_total_comes(home):
    (chat,) = Recording("copilot/old-shutdown-only").lay_out(home)
    *running, shutdown = chat.read_bytes().splitlines(keepends=True)
    chat.write_bytes(b"".join(running))
    before = glance(chat)["inclusive"]
    assert (before["calls"], before["output"], before["label"]) == (5, 3169, "estimatedFloor")
    append(chat, shutdown)
    after = look(chat)
    assert (after["inclusive"]["calls"], after["inclusive"]["label"]) == (5, "estimate")
    assert (glance(chat)["context"] or {}).get("tokens") is None  # A total does not say how full it was.


def test_forget_names_the_database_that_would_bring_a_chat_back(home):
    chat = Copilot(home).start().add_call()
    report()
    chat.path.unlink()
    said = run_costline(home, "forget", chat.id, "--yes").stdout
    assert ("session-store.db" in said, "events.jsonl" in said) == (True, False)

import json

import pytest

from tests.support.homes import Pi, Usage
from tests.support.recordings import append, summary_faults
from tests.support.sidecar import run_costline


@pytest.fixture
def chat(home):
    (home / "shop").mkdir()
    chat = Pi(home, home / "shop").start("Fix the cart").add_call(Usage(input=280_000))
    for _ in range(3):
        chat.spawn().add_call(Usage(input=200_000))
    return chat


def test_a_target_is_a_file_an_id_the_end_of_an_id_or_a_folder(home, chat):
    for target in ([chat.path], [chat.id], [chat.id[-8:]], ["."], []):
        done = run_costline(home, "status", *target, cwd=home / "shop")
        assert done.stdout == "$0.84 · incl $2.64 · 3 subagents · ctx 28%\n"


def test_json_is_the_protocols_payload(home, chat):
    status, cost, trends = (
        json.loads(run_costline(home, name, chat.path, "--json").stdout) for name in ("status", "cost", "trends")
    )

    assert summary_faults(status, chat.truth()) == summary_faults(cost, chat.truth()) == []
    assert (trends["from"], [call["usd"] for call in trends["calls"]]) == (0, [0.84])
    assert "$2.64" in cost["text"] and "Fix the cart" in run_costline(home, "trends", chat.path).stdout


def test_a_folder_with_no_chat_is_a_dash(home):
    assert run_costline(home, "status").stdout == "—\n"
    assert json.loads(run_costline(home, "cost", "--json").stdout)["inclusive"]["usd"] is None


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("notes.txt", "is not a session file"),
        ("missing.jsonl", "no session file at"),
        ("0123abcd", "no file, folder or chat"),
    ],
)
def test_a_target_that_is_no_chat_says_so(target, message, home):
    append(home / "notes.txt", b"Buy milk\n")
    done = run_costline(home, "cost", target)
    assert (done.returncode, done.stdout, message in done.stderr) == (1, "", True)


def test_control_characters_reach_no_terminal(home):
    chat = Pi(home, "/shop\x9b31m").start("\x1b[31m").add_call()
    outputs = [
        run_costline(home, *words) for words in (["cost", chat.path, "--json"], ["export"], ["cost", "\x1b[31m"])
    ]

    assert [character for done in outputs for character in done.stdout + done.stderr if character in "\x1b\x9b"] == []
    assert json.loads(outputs[1].stdout)["project"] == "/shop\x9b31m"

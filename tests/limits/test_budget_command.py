import json
import time

import pytest

from tests.support.homes import Claude, Usage
from tests.support.sidecar import Sidecar, run_costline

DAY = 86_400


@pytest.fixture
def chat(home):
    """It spent $1.20 a hundred days ago."""
    (home / "shop").mkdir()
    run_costline(home, "install", "claude")
    chat = Claude(home, home / "shop", clock=time.time() - 100.5 * DAY)
    return chat.start("Mend the cart").add_call(Usage(input=100_000, output=60_000))


def budget(home, *words):
    done = run_costline(home, "budget", *words, cwd=home / "shop")
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_capped_chat_is_named_with_its_agent_and_its_age(home, chat):
    standing, named = budget(home, "2.50")
    assert standing == "budget ~$1.20/$2.50 (48%; set by a command)"
    assert named.startswith(f'Chat: "Mend the cart", Claude Code {chat.id}, last active 100d')


@pytest.mark.parametrize(
    ("words", "cap"), [(["100000"], "$100,000.00"), (["+2"], "$5.00"), (["+$0,50"], "$3.50"), (["chat", "4"], "$4.00")]
)
def test_amounts_are_understood(home, chat, words, cap):
    budget(home, "3")
    assert budget(home, *words)[0].startswith(f"budget ~$1.20/{cap} ")


def test_a_short_id_of_digits_alone_is_not_taken_for_a_huge_cap(home, chat):
    budget(home, "3")
    assert run_costline(home, "budget", "12345678", cwd=home / "shop").returncode == 1
    assert "/$3.00" in budget(home)[0]


@pytest.mark.parametrize("words", [["+2"], ["--day", "+2"], ["--day", "--week", "5"], ["+off"], ["1", "2", "3"]])
def test_a_command_that_makes_no_sense_sets_nothing(home, chat, words):
    assert run_costline(home, "budget", *words, cwd=home / "shop").returncode == 1
    assert json.loads("".join(budget(home, "--json")))["budgets"] == []


@pytest.mark.parametrize(
    ("period", "label", "adjective"),
    [("day", "today", "daily"), ("week", "week", "weekly"), ("month", "month", "monthly")],
)
def test_the_answer_begins_with_the_cap_that_was_asked_about(home, chat, period, label, adjective):
    budget(home, "3")
    assert budget(home, f"--{period}") == [f"There is no {adjective} cap."]
    assert budget(home, f"--{period}", "20", chat.path)[0] == f"{label} —/$20.00 (set by a command)"
    assert budget(home, period, "off", chat.path)[0] == f"There is no {adjective} cap."


def test_a_script_can_ask_whether_a_cap_is_reached(home, chat):
    statuses = [run_costline(home, "budget", "--check", cap, chat.path).returncode for cap in ("1.21", "1.20")]
    assert statuses == [0, 1]


def test_the_server_parses_typed_words_and_needs_no_chat_for_a_period(home, chat):
    with Sidecar(home) as server:
        server.request("costline/budget", {"typed": "--week  $20"})
        raised = server.request("costline/budget", {"typed": "+5 week"})
        capped = server.request("costline/budget", {"target": {"file": str(chat.path)}, "typed": "2,50"})
    assert (raised["changed"], raised["text"]) == ("week", "week —/$25.00 (set by a command)")
    assert [(each["scope"], each["cap"]) for each in capped["budgets"]] == [("chat", 2.5), ("week", 25)]

"""Forks whose source is in no record. Input tokens are chosen so that a sum shows which calls are in it."""

import json
import time

import pytest

from tests.support.homes import Pi, Usage
from tests.support.looking import Onlooker, glance, look, report, sessions
from tests.support.recordings import append
from tests.support.sidecar import run_costline


def fork(source, tokens, cwd="/home/dev/shop", as_subagent=False):
    chat = Pi(source.home, cwd=cwd, clock=source.clock + 60, parent=source if as_subagent else None)
    header = {"type": "session", "id": chat.id, "timestamp": chat.tick(), "cwd": cwd, "parentSession": str(source.path)}
    _, _, history = source.path.read_bytes().partition(b"\n")
    append(chat.path, json.dumps(header).encode() + b"\n" + history)
    chat.last_id = source.last_id
    return chat.add_prompt().add_call(Usage(input=tokens))


def listed():
    return {chat["session"]["id"]: chat["inclusive"]["input"] for chat in sessions()}


def test_history_counts_once_under_its_missing_source_and_the_fork_says_so(home):
    source = Pi(home).start("Sort the cart").add_call(Usage(input=1))
    early = fork(source, 100)
    late = fork(source.add_call(Usage(input=10)), 1000, cwd="/home/dev/other")
    source.path.unlink()

    shown = look(late.path)
    assert (shown["inclusive"]["input"], shown["inclusive"]["label"]) == (1000, "reported")
    assert any(source.id in note for note in shown["notes"])
    assert listed() == {source.id: 11, early.id: 100, late.id: 1000}
    assert (report()["total"]["input"], report()["total"]["label"]) == (1111, "floor")
    stand_in = json.loads(run_costline(home, "cost", source.id, "--json").stdout)
    assert (stand_in["inclusive"]["input"], stand_in["session"]["title"]) == (11, "Sort the cart")


@pytest.mark.parametrize("gone", [["first"], ["second"], ["first", "second"]])
def test_a_fork_of_a_fork_doubles_nothing(gone, home):
    first = Pi(home).start().add_call(Usage(input=1))
    second = fork(first, 10)
    third, cousin = fork(second, 100), fork(first, 1000)
    for name in gone:
        {"first": first, "second": second}[name].path.unlink()

    assert listed() == {first.id: 1, second.id: 10, third.id: 100, cousin.id: 1000}
    assert [glance(chat.path)["inclusive"]["input"] for chat in (first, second, third)] == [1, 10, 100]


def test_a_subagent_with_a_forked_context_keeps_the_history_of_its_missing_parent(home):
    parent = Pi(home).start().add_call(Usage(input=1))
    fork(parent, 10, as_subagent=True)
    fork(parent, 100, as_subagent=True)
    parent.path.unlink()

    assert report()["total"]["input"] == 111
    assert json.loads(run_costline(home, "cost", parent.id, "--json").stdout)["inclusive"]["input"] == 1


def test_a_source_that_turns_up_later_takes_its_history_back(home):
    source = Pi(home).start().add_call(Usage(input=1))
    forked = fork(source, 10)
    hidden = source.add_call(Usage(input=100)).path.rename(home / "hidden")
    assert listed() == {source.id: 1, forked.id: 10}
    onlooker = Onlooker(source.path).refresh()

    hidden.rename(source.path)
    assert onlooker.refresh([source.path]).status()["inclusive"]["input"] == 101
    assert listed() == {source.id: 101, forked.id: 10}
    assert report()["total"]["label"] == "reported"
    onlooker.services.close()


def test_a_fork_completes_a_source_that_the_ledger_saw_only_in_part(home):
    source = Pi(home).start().add_call(Usage(input=1))
    report()
    forked = fork(source.add_call(Usage(input=10)), 100)
    source.path.unlink()

    assert listed() == {source.id: 11, forked.id: 100}
    assert glance(source.path)["inclusive"]["input"] == 11


def test_copied_history_counts_against_the_days_cap(home):
    source = Pi(home, clock=time.time() - 300).start().add_call(Usage(input=1_000_000))
    forked = fork(source, 1000)
    source.path.unlink()
    # Noon where the command runs, so that all the calls are today's.
    zone = {"TZ": f"NOON{time.gmtime().tm_hour - 12:+d}"}
    run_costline(home, "budget", "--day", "2", env=zone)

    [budget] = json.loads(run_costline(home, "status", str(forked.path), "--json", env=zone).stdout)["budgets"]
    assert budget["spent"]["usd"] == pytest.approx(3.003)

"""A Pi subagent's file does not name its top-level chat, and lies on another machine than a summary of it."""

from itertools import product

import pytest

from tests.agents.test_pi_tintinweb import add_result, start_child
from tests.support.homes import Pi
from tests.support.recordings import append
from tests.team.members import NOON, costing
from tests.team.splits import EQUAL, LOWER, WHOLE, Teams, files_in
from tests.team.test_summaries import start_chat, team_total


def nested_children(chat, depth):
    """They spend $30, $300 and so on. The chat's result has the cost of them all, as tintinweb's extension gives it."""
    line = [chat]
    for level in range(1, depth + 1):
        line.append(start_child(line[-1], str(level) * 8).add_call(costing(3 * 10**level)))
    chat.clock = line[-1].clock
    add_result(chat, agentId="1" * 8, cost=sum(3 * 10**level for level in range(1, depth + 1)))
    return line[1:]


def summarise(parent, child, path, dollars):
    parent.clock = child.clock
    result = {"sessionFile": str(path), "usage": {"output": costing(dollars).output, "cost": dollars, "turns": 1}}
    details = {"mode": "single", "runId": child.id, "results": [result]}
    append(parent.path, parent.entry("message", message={"role": "toolResult", "details": details}))


def holding(*paths):
    return frozenset((path, WHOLE) for path in paths)


@pytest.mark.parametrize("order", [1, -1])
def test_a_nested_child_counts_once_beside_what_was_reported_of_it(member, order):
    ana, bo = member("ana"), member("bo")
    child, nested = nested_children(start_chat(ana), depth=2)
    bo.copy(nested)
    nested.path.unlink()
    assert team_total(*[ana, bo][::order]) == (3 + 30 + 300, "floor")
    assert ana.team_dollars("person") == {"ana": 33, "bo": 300}
    assert child.id not in ana.team_dollars("chat")
    bo.forget(nested)
    assert team_total(bo) == (333, "floor")


def test_no_division_of_a_line_of_children_counts_one_twice(home, sql):
    chat = Pi(home, clock=NOON).start().add_call(costing(3))
    paths = [each.path for each in (chat, *nested_children(chat, depth=3))]
    teams = Teams(files_in(home), home, sql)
    for machines in product(range(3), repeat=3):
        held = list(zip(paths, (0, *machines), strict=True))
        split = [holding(*(path for path, at in held if at == machine)) for machine in sorted({0, *machines})]
        total = teams.total(split)
        assert total.usd == 3333, machines
    alone = list(map(holding, paths))
    assert teams.total(alone).usd == 3333
    assert teams.leaves_no_trace([*alone[1:], alone[0]])  # Without the file that ties the others to the chat.


def test_an_unrelated_subagent_without_its_parent_still_counts(member):
    ana, bo = member("ana"), member("bo")
    for child in nested_children(start_chat(ana), depth=2):
        child.path.unlink()
    start_child(Pi(bo.home, clock=NOON + 1), "aaaaaaaa").add_call(costing(60))
    assert team_total(ana, bo) == (333 + 60, "floor")
    assert ana.json("report", "--team", "person")["rows"][-1]["totals"]["label"] == "reported"


@pytest.mark.parametrize("place", [None, "custom/0a1b2c3d/run-0/session.jsonl"])
def test_a_child_that_only_its_parent_ties_to_the_chat_counts_once(place, home, sql):
    chat = Pi(home, clock=NOON).start().add_call(costing(3))
    child = Pi(home, clock=chat.clock).start().add_call(costing(30))
    path = chat.path.parent / place if place else child.path
    path.parent.mkdir(parents=True, exist_ok=True)
    child.path.rename(path)
    summarise(chat, child, path, 30)
    files = files_in(home)
    teams = Teams(files, home, sql)
    assert teams.total([holding(chat.path), holding(path)]).usd == 33
    assert teams.total([holding(chat.path), holding(path), holding(chat.path, path)]).label == "reported"
    assert {teams.verdict(split) for split in files.splits()} <= {EQUAL, LOWER}


def test_a_grandchild_is_not_taken_for_all_of_its_parents_run(home, sql):
    chat = Pi(home, clock=NOON).start().add_call(costing(3))
    child = chat.spawn().add_call(costing(30))
    grandchild = child.spawn().add_call(costing(300))
    summarise(chat, child, child.path, 30)
    total = Teams(files_in(home), home, sql).total([holding(chat.path), holding(grandchild.path)])
    assert (total.usd, total.label) == (3 + 300, "floor")

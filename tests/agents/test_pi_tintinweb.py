"""Children of tintinweb's pi-subagents. A million input tokens cost $3."""

import json
from datetime import datetime

import pytest

from tests.queries.asking import export
from tests.support.homes import Pi, Usage
from tests.support.looking import Onlooker, look, report, sessions
from tests.support.recordings import append
from tests.support.sidecar import Sidecar, run_costline

MILLION = Usage(input=1_000_000)


def start_child(parent, agent_id, cwd="/home/dev/shop"):
    child = Pi(parent.home, cwd=cwd, clock=parent.clock + 1)
    header = {"type": "session", "id": child.id, "timestamp": child.tick(), "cwd": cwd}
    append(child.path, json.dumps(header | {"parentSession": str(parent.path)}).encode() + b"\n")
    append(child.path, child.entry("session_info", name=f"Explore#{agent_id[:8]}"))
    return child.add_prompt()


def add_result(chat, tool="Agent", pooled_dollars=None, **details):
    message = {"role": "toolResult", "toolName": tool, "details": details, "durationMs": 5}
    if pooled_dollars:
        message["usage"] = {"input": int(pooled_dollars / 3 * 10**6), "cost": {"total": pooled_dollars}}
    append(chat.path, chat.entry("message", message=message))


def figures(chat):
    """The chat's own view, which a report must share."""
    found = look(chat.path)
    [listed] = sessions()
    assert listed["inclusive"] == found["inclusive"]
    return found["inclusive"]["usd"], found["inclusive"]["label"], found["subagents"]


@pytest.mark.parametrize("cwd", ["/home/dev/shop", "/home/dev/worktree"])
def test_a_running_child_counts_before_any_result_names_it(cwd, home):
    chat = Pi(home).start().add_call(MILLION)
    onlooker = Onlooker(chat.path, detailed=False).refresh()
    child = start_child(chat, "aaaaaaaa-1", cwd).add_call(MILLION)

    assert onlooker.refresh([child.path]).status()["inclusive"]["usd"] == 6
    assert figures(chat) == (6, "reported", 1)
    onlooker.services.close()


def test_a_fork_that_the_user_named_like_a_child_stays_a_chat(home):
    chat = Pi(home).start().add_call()
    forked = start_child(chat, "no child")
    append(forked.path, forked.entry("session_info", name="issue#12345678"))

    assert len(sessions()) == 2


def test_a_resumed_child_with_no_file_counts_its_running_total_once(home):
    chat = Pi(home).start()
    add_result(chat, agentId="aaaaaaaa-1", cost=3)
    add_result(chat, agentId="aaaaaaaa-1", cost=4.5)

    assert figures(chat) == (4.5, "floor", 1)


def test_a_grouped_notice_gives_each_childs_cost(home):
    chat = Pi(home).start()
    details = {"id": "aaaaaaaa-1", "totalCost": 1, "others": [{"id": "bbbbbbbb-2", "totalCost": 2}]}
    append(chat.path, chat.entry("custom_message", customType="subagent-notification", details=details))

    assert figures(chat) == (3, "floor", 2)


@pytest.mark.parametrize("agents", [["aaaaaaaa-1"], ["aaaaaaaa-1", "bbbbbbbb-2"]])
def test_awaited_children_with_no_file_count_from_the_pooled_usage(agents, home):
    chat = Pi(home).start()
    for agent in agents:
        add_result(chat, agentId=agent, status="background")
    assert figures(chat)[2] == len(agents)
    add_result(chat, "get_subagent_result", pooled_dollars=6)

    assert figures(chat) == (6, "floor", len(agents))


@pytest.mark.parametrize("pooled_dollars", [None, 4.5])
def test_nested_children_with_no_file_count_from_what_their_parents_cost_has_beyond_its_file(pooled_dollars, home):
    chat = Pi(home).start()
    chat.clock = start_child(chat, "aaaaaaaa-1").add_call(MILLION).clock
    add_result(chat, agentId="aaaaaaaa-1", cost=4.5, pooled_dollars=pooled_dollars)

    assert figures(chat) == (4.5, "floor", 1)
    found = look(chat.path)
    assert found["inclusive"]["input"] == (1_500_000 if pooled_dollars else 1_000_000)
    assert ["left no file" in note for note in found["notes"]] == [True]
    assert sorted(row["usd"] for row in export()) == [1.5, 3]


def test_the_pool_gives_the_spend_of_children_with_no_file_beside_one_with_a_file(home):
    chat = Pi(home).start()
    start_child(chat, "aaaaaaaa-1").add_call(MILLION)
    add_result(chat, agentId="bbbbbbbb-2", status="background")
    add_result(chat, agentId="cccccccc-3", cost=1.5)
    add_result(chat, "get_subagent_result", pooled_dollars=10.5)

    assert figures(chat) == (10.5, "floor", 3)
    assert look(chat.path)["inclusive"]["input"] == 3_500_000


def test_reported_spend_is_not_counted_again_when_the_childs_file_catches_up(home):
    chat = Pi(home).start()
    child = start_child(chat, "aaaaaaaa-1").add_call(MILLION)
    add_result(chat, agentId="aaaaaaaa-1", cost=6, pooled_dollars=6)
    onlooker = Onlooker(chat.path, detailed=False).refresh()
    assert onlooker.status()["inclusive"]["usd"] == 6

    spent = onlooker.refresh([child.add_call(MILLION).path]).status()["inclusive"]
    assert (spent["calls"], spent["input"], spent["usd"]) == (2, 2_000_000, 6)
    onlooker.services.close()


def test_spend_that_only_the_pool_has_stays_on_its_day(home):
    chat = Pi(home, clock=datetime(2026, 12, 1, 12).timestamp()).start()
    add_result(chat, "get_subagent_result", pooled_dollars=1.5)
    chat.clock += 86_400
    chat.clock = start_child(chat, "aaaaaaaa-1").add_call(MILLION).clock + 1
    add_result(chat, agentId="aaaaaaaa-1", cost=3, pooled_dollars=3)

    assert {row["key"]: row["totals"]["usd"] for row in report()["rows"]} == {"2026-12-01": 1.5, "2026-12-02": 3}


def test_tokens_that_are_reported_without_their_kinds_are_dashes_and_a_note(home):
    chat = Pi(home).start()
    add_result(chat, agentId="aaaaaaaa-1", cost=0.5, tokens="9.9k token", turnCount=3)
    found = look(chat.path)

    assert ["≥$0.50", "—", "—", "—"] in [line.split() for line in found["text"].splitlines()]
    assert ["about 9,900 tokens" in note for note in found["notes"]] == [True]
    assert run_costline(home, "report").stdout.splitlines()[-1].split() == ["total", "3", "—", "—", "—", "—", "≥$0.50"]


def test_a_child_with_no_file_and_no_price_counts_as_unpriced_calls(home):
    chat = Pi(home).start().add_call(MILLION)
    add_result(chat, agentId="aaaaaaaa-1", cost=0, tokens="9.9k token", turnCount=3)
    notice = {"id": "aaaaaaaa-1", "totalTokens": 9940, "turnCount": 3}
    append(chat.path, chat.entry("custom_message", customType="subagent-notification", details=notice))
    found = look(chat.path)

    assert (found["inclusive"]["calls"], found["inclusive"]["unpricedCalls"], figures(chat)) == (4, 3, (3, "floor", 1))
    assert "about 9,940 tokens" in found["notes"][-1]


@pytest.mark.parametrize(("tokens", "label"), [(1_000_000, "reported"), (1_250_000, "floor")])
def test_a_workflow_that_used_more_tokens_than_its_childrens_files_hold_makes_a_floor(tokens, label, home):
    chat = Pi(home).start()
    start_child(chat, "aaaaaaaa-1").add_call(MILLION)
    notice = {"id": "wf_0123456789ab", "totalTokens": tokens}
    append(chat.path, chat.entry("custom_message", customType="subagent-notification", details=notice))

    assert figures(chat) == (3, label, 1)
    assert ["250,000 tokens" in note for note in look(chat.path)["notes"]] == [True] * (label == "floor")


def test_a_child_that_the_ledger_saw_only_in_part_counts_from_its_cost(home):
    chat = Pi(home).start()
    child = start_child(chat, "aaaaaaaa-1").add_call(MILLION)
    look(chat.path)
    add_result(chat, agentId="aaaaaaaa-1", cost=9)
    child.path.unlink()

    assert figures(chat) == (9, "floor", 1)


def test_the_server_holds_a_background_childs_spend_against_the_cap(home):
    chat = Pi(home).start().add_call(MILLION)
    with Sidecar(home, env={"COSTLINE_BUDGET": "5"}) as server:
        subscription = server.subscribe(chat.path)
        add_result(chat, agentId="aaaaaaaa-1", status="background")
        start_child(chat, "aaaaaaaa-1", cwd="/home/dev/worktree").add_call(MILLION)

        def cap():
            [budget] = server.latest[subscription, "status"]["budgets"]
            return budget["spent"]["usd"], budget["spent"]["label"], budget["level"]

        server.expect(lambda: cap() == (6, "reported", "error"))

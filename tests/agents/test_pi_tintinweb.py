"""Children of tintinweb's pi-subagents. A million input tokens cost $3."""

import json

import pytest

from tests.support.homes import Pi, Usage
from tests.support.looking import Onlooker, look, sessions
from tests.support.recordings import append
from tests.support.sidecar import Sidecar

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


def test_nested_children_with_no_file_make_a_floor_that_says_how_much_is_missing(home):
    chat = Pi(home).start()
    start_child(chat, "aaaaaaaa-1").add_call(MILLION)
    add_result(chat, agentId="aaaaaaaa-1", cost=4.5, pooled_dollars=4.5)

    assert figures(chat) == (3, "floor", 1)
    assert ["$1.50" in note for note in look(chat.path)["notes"]] == [True]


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

"""Which chat a target stands for, now and later."""

import os
import time

import pytest

from tests.rpc.checks import by_file, every_agent, pushed, sent_to, settles
from tests.support.homes import AGENTS, Claude, Codex, Pi
from tests.support.recordings import summary_faults
from tests.support.sidecar import Sidecar


def targets(chat):
    return {"file": str(chat.path)}, {"sessionId": chat.id}, {"cwd": chat.cwd}


def prompt_after(chat, *others):
    chat.clock = max(each.clock for each in (chat, *others)) + 5
    return chat.add_prompt()


@every_agent
def test_each_kind_of_target_follows_a_chat_and_its_subagents(server, start, agent):
    chat = start(agent).add_call()
    chat.spawn().add_call()
    for target in targets(chat):
        assert summary_faults(server.request("costline/status", {"target": target}), chat.truth()) == []
    subscriptions = [server.subscribe(target) for target in targets(chat)]
    chat.add_call().children[0].add_call().spawn().add_call()
    for subscription in subscriptions:
        session = settles(server, subscription, chat)["session"]
        assert (session["agent"], session["id"], session["file"]) == (chat.agent, chat.id, str(chat.path))


def test_each_kind_of_target_waits_for_a_root_then_a_folder_then_a_file_of_each_agent(home):
    with Sidecar(home) as server:
        day = 86_400
        for cwd, age in (("/work/first", 3 * day), ("/work/second", day), ("/work/second", 3600)):
            chats = [agent(home, f"{cwd}/{name}", time.time() - age) for name, agent in AGENTS.items()]
            waiting = [(chat, server.subscribe(target)) for chat in chats for target in targets(chat)]
            for _, subscription in waiting[::3]:
                status = server.latest[subscription, "status"]
                assert (status["session"], status["direct"]["usd"], status["direct"]["label"]) == (None, None, "absent")
            for chat in chats:
                chat.start().add_call().spawn().add_call()
            for chat, subscription in waiting:
                assert settles(server, subscription, chat)["session"]["id"] == chat.id
                server.request("costline/unsubscribe", {"subscription": subscription})


@every_agent
def test_a_file_outside_every_root_is_awaited_and_followed(server, tmp_path, agent):
    chat = agent(tmp_path / "elsewhere")
    subscription = server.subscribe(chat.path)
    settles(server, subscription, chat.start().add_call())
    chat.spawn().add_call()
    settles(server, subscription, chat)


@every_agent
@pytest.mark.parametrize("other", [Pi, Claude, Codex])
def test_a_folder_moves_on_a_new_prompt_but_not_on_a_call_or_a_subagents_task(server, start, tmp_path, agent, other):
    old = start(agent).add_call()
    new = start(other, tmp_path / "below", clock=old.clock + 5).add_call()
    folder, of_old = server.subscribe({"cwd": str(tmp_path)}), server.subscribe(old.path)
    old.clock = new.clock + 5
    old.add_call().spawn().add_call()
    start(agent, f"{tmp_path}-beside", clock=old.clock + 100)
    settles(server, of_old, old)
    assert server.request("costline/status", {"target": {"cwd": str(tmp_path)}})["session"]["id"] == new.id
    assert {status["session"]["id"] for status in sent_to(server, folder, "status")} == {new.id}
    assert settles(server, folder, prompt_after(old, new))["session"]["id"] == old.id
    assert settles(server, folder, prompt_after(new, old).add_call())["session"]["id"] == new.id


@every_agent
def test_a_folder_with_no_chat_looks_upward_but_not_out_of_its_repository(server, start, tmp_path, agent):
    (tmp_path / "repository/.git").mkdir(parents=True)
    outside = start(agent).add_call()
    subscription = server.subscribe({"cwd": str(tmp_path / "repository/src/deep")})
    assert server.latest[subscription, "status"]["session"] is None
    above = start(agent, tmp_path / "repository", clock=outside.clock + 1000).add_call()
    assert settles(server, subscription, above)["session"]["id"] == above.id
    within = start(agent, tmp_path / "repository/src/deep").add_call()  # Older, but nearer.
    assert settles(server, subscription, within)["session"]["id"] == within.id


@every_agent
def test_a_subagent_is_a_target_by_its_file_and_by_what_the_breakdown_gives(server, start, agent):
    chat = start(agent).add_call()
    child = chat.spawn().add_call()
    early = server.subscribe(child.path, ["status"])
    (node,) = server.request("costline/cost", by_file(chat))["tree"]
    late = server.subscribe(node["target"])
    child.add_call().spawn().add_call()
    settles(server, early, child)
    settles(server, late, child)
    assert len(server.request("costline/trends", {"subscription": early})["calls"]) == 2
    unknown = {"target": {"file": str(chat.path), "subagent": "nobody"}}
    assert "no subagent" in server.error("costline/cost", unknown).message


def test_a_subscription_to_a_subagent_from_before_it_began_has_trends_beside_one_to_its_chat(server, start):
    chat = start(Pi).add_call()
    child = Pi(chat.home, chat.cwd, parent=chat)
    server.subscribe(chat.path, ["status"])
    subscription = server.subscribe(child.path, ["status"])
    settles(server, subscription, child.start().add_call())
    server.request("costline/status", by_file(chat))
    assert len(server.request("costline/trends", {"subscription": subscription})["calls"]) == 1


def test_hints_for_a_chat_that_does_not_exist_yet_hold_when_it_appears(server, shared_home):
    chat = Pi(shared_home)
    subscription = server.subscribe({"sessionId": chat.id})
    server.request("costline/hint", {"subscription": subscription, "contextWindow": 12_345})
    chat.start().add_call()
    pushed(server, subscription, lambda status: status["context"] and status["context"]["window"] == 12_345)


def test_a_subscription_waits_for_a_subagent_that_has_not_started(server, start):
    chat = start(Pi).add_call()
    child = Pi(chat.home, chat.cwd, parent=chat)
    subscription = server.subscribe({"file": str(chat.path), "subagent": child.id})
    assert server.latest[subscription, "status"]["session"] is None
    settles(server, subscription, child.start().add_call())


@pytest.mark.parametrize("wrap", [lambda target: target, lambda target: {"target": target}], ids=["bare", "wrapped"])
def test_the_standard_command_gives_the_cost_of_a_target(server, start, wrap):
    chat = start(Codex).add_call()
    command = {"command": "costline.cost", "arguments": [wrap({"sessionId": chat.id})]}
    result = server.request("workspace/executeCommand", command)
    assert summary_faults(result, chat.truth()) == []
    assert result["inclusive"]["text"] in result["text"]


@pytest.mark.parametrize("params", [None, {"command": "other"}, {"command": "costline.cost", "arguments": ["x"]}])
def test_another_command_or_argument_is_refused(server, params):
    assert server.error("workspace/executeCommand", params).code == -32602


def test_a_prompt_from_the_future_does_not_hold_its_folder_for_ever(server, start):
    next_month = time.time() + 30 * 86_400
    os.utime(start(Claude, clock=next_month).add_call().path, (next_month, next_month))
    just_prompted = start(Claude, clock=time.time() - 100).add_call()
    assert (
        server.request("costline/status", {"target": {"cwd": just_prompted.cwd}})["session"]["id"] == just_prompted.id
    )

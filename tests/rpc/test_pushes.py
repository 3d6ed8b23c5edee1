"""What is sent to a subscriber, and when."""

import time
from itertools import pairwise

from tests.rpc.checks import by_file, every_agent, launch, pushed, sent_to, settles
from tests.support.homes import Claude, Pi, Usage
from tests.support.recordings import append, summary_faults
from tests.support.sidecar import TOPICS


def test_the_reply_comes_before_one_notification_for_each_topic_asked_for(server, start):
    chat = start(Pi).add_call()
    subscription = server.request("costline/subscribe", {**by_file(chat), "topics": ["trends", "status"] * 2})
    assert server.notifications == []
    server.expect(lambda: len(server.notifications) == 2)
    server.drain(0.1)
    heads = [(each["method"], each["params"]["subscription"]) for each in server.notifications]
    assert heads == [(f"costline/{topic}", subscription["subscription"]) for topic in ("status", "trends")]


@every_agent
def test_topics_are_sent_only_on_change_in_sequence_and_trends_as_deltas(server, start, agent):
    chat = start(agent).add_call()
    subscription = server.subscribe(chat.path)
    for _ in range(5):
        append(chat.path, b"\n")
        server.request("costline/cost", {"subscription": subscription})
        chat.add_call()
        server.expect(lambda: len(server.trends[subscription]) == chat.spent["calls"])
    settles(server, subscription, chat)
    sent = sent_to(server, subscription)
    assert [each["seq"] for each in sent] == list(range(1, len(sent) + 1))
    for topic in TOPICS:
        assert all(a | {"seq": 0} != b | {"seq": 0} for a, b in pairwise(sent_to(server, subscription, topic)))
    patches = [(each["from"], len(each["calls"])) for each in sent_to(server, subscription, "trends")]
    assert patches == [(index, 1) for index in range(6)]
    assert server.request("costline/trends", by_file(chat))["calls"] == server.trends[subscription]


def test_a_subagents_call_changes_the_status_and_the_call_that_started_it(server, start):
    chat = start(Claude).add_call()
    subscription = server.subscribe(chat.path)
    chat.spawn().add_call()
    settles(server, subscription, chat)
    server.expect(lambda: server.trends[subscription][-1]["subagentUsd"])
    assert len(server.trends[subscription]) == 1


def test_a_breakdown_comes_at_most_four_times_a_second_with_twenty_prompts_and_ends_exact(server, start):
    chat, began = start(Pi), time.monotonic()
    subscription = server.subscribe(chat.path)
    for count in range(1, 61):
        chat.add_call().add_prompt()
        pushed(server, subscription, lambda status, count=count: status["direct"]["calls"] == count)
    settles(server, subscription, chat)
    breakdowns = sent_to(server, subscription, "breakdown")
    assert len(breakdowns) <= 1 + 4 * (time.monotonic() - began)
    assert len(breakdowns[-1]["prompts"]) == 20
    assert len(server.request("costline/cost", by_file(chat))["prompts"]) >= 60


def test_nothing_follows_the_reply_to_unsubscribe(server, start):
    chat = start(Pi)
    leaving, staying = server.subscribe(chat.path), server.subscribe(chat.path)
    chat.add_call()
    assert server.request("costline/unsubscribe", {"subscription": leaving}) is None
    count = len(sent_to(server, leaving))
    settles(server, staying, chat.add_call())
    assert len(sent_to(server, leaving)) == count
    assert server.error("costline/unsubscribe", {"subscription": leaving}).code == -32602


def test_many_subscriptions_share_one_model_and_leave_the_server_idle(home):
    chat = Pi(home).start().add_call()
    child = chat.spawn()
    targets = [{"file": str(chat.path)}, {"sessionId": chat.id}, {"cwd": chat.cwd}]
    with launch(home, "trace,no_polling") as server:
        subscriptions = []
        for target in targets * 20:
            subscriptions.append(server.subscribe(target))
            time.sleep(0.005)  # Their breakdowns fall due at different times.
        of_child = server.subscribe(child.path)
        child.add_call()
        for subscription in subscriptions:
            settles(server, subscription, chat)
        settles(server, of_child, child)
        assert server.stderr.count("[opened]") == 1

        def is_idle():
            before = server.stderr
            server.drain(0.5)
            return server.stderr == before

        assert any(is_idle() for _ in range(20))


def test_a_request_by_subscription_sees_what_was_just_written(server, start):
    chat = start(Pi)
    named = {"subscription": server.subscribe(chat.path, ["status"])}
    for _ in range(20):
        chat.add_call()
        assert summary_faults(server.request("costline/status", named), chat.truth()) == []


def hint(server, subscription, **hints):
    assert server.request("costline/hint", {"subscription": subscription, **hints}) is None


def test_a_hinted_window_and_effort_are_pushed_until_they_are_cleared(server, start):
    subscription = server.subscribe(start(Pi).add_call(Usage(900, 100)).path)
    unhinted = server.latest[subscription, "status"]
    hint(server, subscription, contextWindow=4000)
    hint(server, subscription, effort="max")
    status = pushed(server, subscription, lambda status: status["effort"] == "max")
    assert status["context"] == {"tokens": 1000, "window": 4000, "percent": 25}
    assert "ctx 25%" in status["text"]
    server.expect(lambda: server.trends[subscription][0]["window"] == 4000)
    assert server.trends[subscription][0]["effort"] == "medium"  # The file recorded it.
    hint(server, subscription, contextWindow=None, effort=None)
    hint(server, subscription, contextWindow=2000, model="another")
    pushed(server, subscription, lambda status: status | {"seq": 1} == unhinted)


def test_a_hinted_tip_selects_a_branch_until_the_file_grows(server, start):
    chat = start(Pi).add_call(Usage(900, 100))
    tip = chat.last_id
    subscription = server.subscribe(chat.add_call().add_call().path)
    hint(server, subscription, tip=tip)
    server.expect(lambda: len(server.trends[subscription]) == 1)
    status = server.latest[subscription, "status"]
    assert (status["context"]["tokens"], summary_faults(status, chat.truth())) == (1000, [])
    chat.last_id = tip
    chat.add_call(Usage(1, 7))
    server.expect(lambda: [call["output"] for call in server.trends[subscription]] == [100, 7])
    assert summary_faults(server.latest[subscription, "status"], chat.truth()) == []


def test_hints_outlast_a_tour_of_many_subagents(server, start):
    chat = start(Claude).add_call(Usage(900, 100))
    for _ in range(8):
        chat.spawn().add_call()
    subscription = server.subscribe(chat.path)
    hint(server, subscription, contextWindow=4000)
    for node, child in zip(server.latest[subscription, "breakdown"]["tree"], chat.children, strict=True):
        assert server.request("costline/status", {"target": node["target"]})["direct"]["calls"] == child.spent["calls"]
    assert settles(server, subscription, chat.add_call())["context"]["window"] == 4000

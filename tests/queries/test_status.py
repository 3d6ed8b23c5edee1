"""The status: its state and rate, its optional segments, and fitting it to a width."""

import json
import time

import pytest

from costline.limits.agent_reports import replace_plan_readings
from costline.model.facts import PlanReading
from costline.runtime.services import Services
from tests.rpc.checks import by_file, pushed
from tests.support.homes import Claude, Pi, Usage
from tests.support.sidecar import Sidecar, run_costline

CENTS_30 = Usage(100_000)


def status(chat, *options):
    done = run_costline(chat.home, "status", chat.path, "--json", *options)
    assert done.stderr == ""
    return json.loads(done.stdout)


def clock(seconds):
    return time.strftime("%H:%M", time.gmtime(seconds))


def call_at(chat, seconds_ago, usage=CENTS_30):
    """The call is recorded up to eight seconds later."""
    chat.clock = time.time() - seconds_ago
    return chat.add_call(usage)


def test_a_working_chat_has_the_rate_of_its_last_hour_and_an_idle_one_none(home):
    chat = Pi(home, clock=time.time() - 9000).start()
    call_at(call_at(chat, 8000), 1820)
    assert (status(chat)["working"], status(chat)["usdPerHour"]) == (False, None)
    child = chat.spawn()
    call_at(child, 20)
    found = status(chat, "--segments", "burn")
    assert found["working"]
    assert found["usdPerHour"] == pytest.approx(1.20, rel=0.01)  # Two calls in half an hour.
    assert found["text"] in ("$1.19/h", "$1.20/h", "$1.21/h")


def test_a_chat_that_waits_for_a_tool_is_working_for_five_minutes(home):
    assert status(call_at(Pi(home).start(), 200))["working"]
    assert not status(call_at(Pi(home).start(), 320))["working"]


def test_the_cache_segment_says_when_it_runs_out_and_what_a_rewrite_costs(home):
    usage = Usage(10, 10, cache_read=70_000, cache_write=10_000)  # 80,000 tokens at $3.75 a million.
    chat = call_at(Pi(home).start(), 60, usage)
    called_at = json.loads(run_costline(home, "trends", chat.path, "--json").stdout)["calls"][0]["time"] / 1000
    assert status(chat, "--segments", "cache")["text"] == f"cache until {clock(called_at + 300)}, ~$0.30 to rewrite"
    cold = call_at(Pi(home).start(), 400, usage)
    assert status(cold, "--segments", "cache")["text"] == "cache expired, ~$0.30 to rewrite"
    assert status(call_at(Pi(home).start(), 60), "--segments", "cache")["segments"] == []


def test_a_plan_window_says_when_it_will_be_full(home):
    chat, now = Claude(home).start().add_call(), int(time.time())
    for seconds_ago, percent in ((1800, 56), (0, 78)):  # The last 22% take another half hour.
        reading = PlanReading(None, 300, percent, (now + 7200) * 1000, (now - seconds_ago) * 1000)
        replace_plan_readings(Services(), "claude", None, [reading])
    found = status(chat, "--segments", "windows")
    (window,) = found["windows"]
    assert window["fullAt"] == (now + 1800) * 1000
    assert window["outlook"] == f"78% of 5h, full at {clock(now + 1800)} at this pace, resets {clock(now + 7200)}"
    assert found["text"] == f"78%/5h full at {clock(now + 1800)}"


def test_a_narrow_status_keeps_the_inclusive_cost_and_a_reached_cap_and_cuts_no_figure(home):
    chat = Pi(home).start().add_call(CENTS_30)
    chat.spawn().add_call(CENTS_30)
    run_costline(home, "install", "pi")
    run_costline(home, "budget", "0.5", chat.path)
    expected = {
        80: "$0.30 · incl $0.60 · 1 subagent · budget $0.60/$0.50",
        45: "$0.30 · incl $0.60 · budget $0.60/$0.50",
        31: "incl $0.60 · budget $0.60/$0.50",
        30: "incl $0.60",
        9: "",
    }
    segments = "--segments", "direct,inclusive,subagents,budget"
    assert {width: status(chat, *segments, "--width", width)["text"] for width in expected} == expected


def test_each_client_chooses_its_own_segments(home):
    chat = Pi(home, clock=time.time()).start().add_call(CENTS_30)
    with Sidecar(home) as server:
        usual = server.subscribe(chat.path, ["status"])
        params = {**by_file(chat), "segments": ["today", "model"]}
        own = server.request("costline/subscribe", {**params, "topics": ["status"]})["subscription"]
        server.expect(lambda: (own, "status") in server.latest)
        chat.add_call(CENTS_30)
        pushed(server, own, lambda status: status["text"] == "today $0.60 · claude-sonnet-4-6")
        pushed(server, usual, lambda status: status["text"].startswith("$0.60 · ctx"))
        assert server.request("costline/status", {**params, "width": 20})["text"] == "today $0.60"
        assert "gossip" in server.error("costline/status", {**params, "segments": ["gossip"]}).message

from contextlib import closing
from decimal import Decimal
from threading import Event

import pytest

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import write
from tests.clients.agents.terminal import wait_for
from tests.clients.opencode.programs import Kilo, OpenCode1, OpenCode2


@pytest.fixture(params=[OpenCode1, OpenCode2, Kilo], ids=lambda kind: kind.__name__)
def agent(request, home):
    with closing(request.param(home)) as rig:
        rig.costline("install", rig.name)
        yield rig


def test_a_chat_with_a_subagent_equals_the_bill_and_a_cap_stops_both(agent):
    terminal, model = agent.start(), agent.model
    terminal.enter(model.script("chat", agent.delegating(model.script("child", Reply(30))), Reply(text="All checked.")))
    terminal.expect("All checked.", "incl $0.54")
    assert model.billed() == Decimal("0.54")
    counted = agent.counted()
    assert (counted["inclusive"]["usd"], counted["subagents"]) == (float(model.billed() + agent.title_usd), 1)

    terminal.enter("/cost")
    terminal.expect("direct $0.24 · inclusive $0.54 · 1 subagent", "general: Check")

    def has_selected_the_subagent():
        before = terminal.screen("-e")
        terminal.press("Down")
        wait_for(lambda: terminal.screen("-e") != before, terminal.screen)
        return "enter open" in terminal.words()

    wait_for(has_selected_the_subagent, terminal.screen)
    terminal.press("Enter")
    terminal.expect("subagent cost")
    terminal.press("q")
    terminal.expect_gone("subagent cost")
    terminal.press("Tab")
    terminal.expect("call 2/2")
    terminal.press("Left")
    terminal.expect("call 1/2")
    terminal.press("q")
    terminal.expect_gone("call 1/2")

    # The subagent would go on reading. Its second call passes the cap, and neither it nor the chat asks again.
    terminal.enter("/budget 1,50")
    terminal.expect("budget $0.54/$1.50")
    task = model.script("eager", *(agent.reading(60) for _ in range(5)))
    terminal.enter(model.script("capped", agent.delegating(task), Reply(text="Never said.")))
    terminal.expect("budget $1.86/$1.50", "have spent $1.86 of the $1.50 budget")
    assert model.tags()[3:] == ["capped", "eager", "eager"]

    terminal.enter("/budget 2.45")
    terminal.expect("budget $1.86/$2.45")
    terminal.enter(model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.", "incl $1.98", "(81%).")
    assert agent.counted()["inclusive"]["usd"] == float(model.billed() + agent.title_usd)
    assert "/budget 1,50" not in model.everything_sent()


def test_a_daily_cap_stops_a_run_with_no_terminal(agent):
    agent.settings("[budget]\nday = 0.50\n")
    done = agent.run(agent.model.script("chat", *(agent.reading(30) for _ in range(5))))
    assert "Today's chats have spent $0.60 of the $0.50 daily budget" in done.stdout + done.stderr
    assert (done.returncode, agent.model.tags()) == (1, ["chat", "chat"])
    assert "not enforced" not in agent.costline("status")


@pytest.mark.parametrize("agent", [OpenCode1], indirect=True)
def test_a_server_that_does_not_answer_lets_no_call_past_the_cap_and_a_run_says_if_there_is_none(agent):
    agent.settings("[budget]\nchat = 0.25\n")
    first, stalled = agent.reading(30), Event()
    first.hold = stalled
    terminal = agent.in_terminal("run", agent.model.script("chat", first))
    wait_for(agent.model.tags, terminal.screen)
    [server] = agent.servers(terminal)
    server.suspend()
    try:
        stalled.set()
        terminal.expect("spent $0.30 of the $0.25 budget")
    finally:
        server.resume()
    assert agent.model.tags() == ["chat"]

    command = {"command": [str(agent.home / "removed" / "costline")]}
    write(agent.home / ".config/opencode/plugins/costline/costline-server.json", command)
    assert agent.run(agent.model.script("next")).stderr.count("No cap is checked") == 1

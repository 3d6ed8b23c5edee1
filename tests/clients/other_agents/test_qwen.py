from decimal import Decimal

from tests.clients.agents.model import Reply

AGENT = "qwen"


def test_a_cap_holds_a_subagent_and_stops_the_chat_and_the_commands_are_free(agent):
    model, terminal = agent.model, agent.start("--yolo")
    terminal.press("/budg")
    terminal.expect("Show or set a cap")  # An extension's commands load a moment after the start.
    terminal.press("C-u")
    agent.enter(terminal, "/budget 0.3")
    terminal.expect("budget —/$0.30")

    task = model.script("child", agent.reading(24), Reply(24, "Nothing wrong."))
    agent.enter(terminal, model.script("chat", agent.delegating(task)))
    terminal.expect("~$0.12 · incl ~$0.36 · 1 subagent", "budget ~$0.36/$0.30")
    agent.wait_until_held(terminal)
    assert model.tags() == ["chat", "child"]

    # The subagent goes on and passes the new cap, which ends the chat's turn.
    agent.costline("budget", "0.5")
    terminal.expect("spent ~$0.60 of the $0.50 budget")
    terminal.expect_gone("esc to cancel")
    agent.enter(terminal, "/cost")
    terminal.expect("direct ~$0.12 · inclusive ~$0.60 · 1 subagent")

    # The call that passes the cap cannot start a subagent.
    agent.enter(terminal, "/budget 0.7")
    terminal.expect("budget ~$0.60/$0.70")
    agent.enter(terminal, model.script("next", agent.delegating(model.script("refused"))))
    terminal.expect("spent ~$0.72 of the $0.70 budget")
    terminal.close()
    assert model.tags() == ["chat", "child", "child", "next"]
    assert agent.spent() == model.billed() == Decimal("0.72")
    assert "costline:" not in agent.conversations()

from decimal import Decimal

from tests.clients.agents.model import Reply

AGENT = "gemini"


def test_a_cap_stops_a_subagent_and_the_chat_and_the_commands_are_free(agent):
    model, terminal = agent.model, agent.start("--yolo")
    agent.enter(terminal, "/budget 1")
    terminal.expect("budget —/$1.00")

    task = model.script("child", agent.reading(99), agent.finishing(12))
    agent.enter(terminal, model.script("chat", agent.delegating(task)))
    terminal.expect("spent ~$1.11 of the $1.00 budget", "/budget off")
    terminal.expect_gone("esc to cancel")
    assert model.tags() == ["chat", "child"]

    agent.enter(terminal, model.script("refused"))
    terminal.expect("blocked: costline: This chat and its subagents have spent")
    agent.enter(terminal, "/cost")
    terminal.expect("direct ~$0.12 · inclusive ~$1.11 · 1 subagent")
    agent.enter(terminal, "/budget 5")
    terminal.expect("budget ~$1.11/$5.00")

    task = model.script("second", agent.finishing(30))
    agent.enter(terminal, model.script("next", agent.delegating(task), Reply(text="Went on.")))
    terminal.expect("Went on.")
    agent.enter(terminal, "/quit")
    terminal.expect("Goodbye")
    terminal.close()
    assert model.tags() == ["chat", "child", "next", "second", "next"]
    assert agent.spent() == model.billed() == Decimal("1.65")
    assert not any(words in agent.conversations() for words in ("costline", "#refused"))

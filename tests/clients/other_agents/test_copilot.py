from decimal import Decimal

from tests.clients.agents.model import Reply

AGENT = "copilot"


def test_a_cap_holds_a_nested_subagent_and_refuses_prompts_and_the_commands_are_free(agent):
    model, terminal = agent.model, agent.start("--allow-all")
    agent.enter(terminal, "costline budget 0.4")
    terminal.expect("budget —/$0.40")

    inner = model.script("grandchild", agent.reading(24), Reply(text="Nothing wrong."))
    task = model.script("child", agent.delegating(inner), Reply(text="Checked."))
    agent.enter(terminal, model.script("chat", agent.delegating(task), Reply(24, "All checked.")))
    terminal.expect("~$0.12 · incl ~$0.48 · 2 subagents", "budget ~$0.48/$0.40")
    agent.wait_until_held(terminal)
    assert model.tags() == ["chat", "child", "grandchild"]

    agent.costline("budget", "0.8")
    terminal.expect("(90%)", "All checked.", "budget ~$0.96/$0.80")
    agent.enter(terminal, model.script("refused"))
    terminal.expect("spent ~$0.96 of the $0.80 budget")
    agent.enter(terminal, "costline cost")
    terminal.expect("direct ~$0.36 · inclusive ~$0.96 · 2 subagents")

    # The chat itself is held too, and says why.
    agent.enter(terminal, "costline budget 1")
    terminal.expect("budget ~$0.96/$1.00")
    agent.enter(terminal, model.script("next", agent.reading(12)))
    terminal.expect("spent ~$1.08 of the $1.00 budget", "Paused")
    terminal.close()
    assert model.tags() == ["chat", "child", "grandchild", "grandchild", "child", "chat", "next"]
    assert agent.spent() == model.billed() == Decimal("1.08")
    assert not any(words in agent.conversations() for words in ("costline", "#refused"))

from decimal import Decimal

from tests.clients.agents.model import Reply


def test_a_subagent_that_passes_the_cap_stops_the_chat_until_the_cap_is_raised(codex):
    assert "not yet trusted" in codex.costline("doctor")
    terminal = codex.start()
    terminal.enter("costline budget 1")
    terminal.expect("budget —/$1.00")
    assert "not yet trusted" not in codex.costline("doctor")

    task = {"task_name": "check", "message": codex.model.script("child", Reply(99)), "fork_turns": "none"}
    spawn, wait = Reply(tool="collaboration.spawn_agent", arguments=task), Reply(tool="collaboration.wait_agent")
    terminal.enter(codex.model.script("chat", spawn, wait, Reply(text="All checked.")))
    terminal.expect("All checked.")
    terminal.expect_gone("esc to interrupt")
    assert (codex.model.billed("chat"), codex.model.billed()) == (Decimal("0.36"), Decimal("1.35"))

    terminal.enter(codex.model.script("refused"))
    terminal.expect("spent ~$1.35 of the $1.00 budget")
    terminal.expect_gone("esc to interrupt")
    terminal.enter("costline budget 1,50")
    terminal.expect("budget ~$1.35/$1.50")
    terminal.expect_gone("esc to interrupt")
    terminal.enter(codex.model.script("next", Reply(30, "Went on.")))
    terminal.expect("Went on.", "of the $1.50 budget (90%)")

    # Another process obeys the same cap, and the terminal's command lifts it.
    codex.wait_until_counted("1.65")
    terminal.close()
    resume = "exec", "--skip-git-repo-check", "resume", "--last"
    codex.run(*resume, codex.model.script("refused"))
    codex.costline("budget", "off")
    assert "Lifted." in codex.run(*resume, codex.model.script("last", Reply(text="Lifted."))).stdout
    assert sorted(codex.model.tags()) == ["chat", "chat", "chat", "child", "last", "next"]
    assert not any(words in codex.model.everything_sent() for words in ("costline:", "costline budget", "#refused"))

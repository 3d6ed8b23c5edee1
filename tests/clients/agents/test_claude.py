from decimal import Decimal
from threading import Event

from tests.clients.agents.model import Reply


def test_a_subagent_that_passes_the_cap_stops_the_chat_until_the_cap_is_raised(claude):
    terminal = claude.start()
    terminal.enter("/costline:budget $1")
    terminal.expect("budget —/$1.00")

    first, second = Event(), Event()
    replies = claude.reading(60, hold=first), claude.reading(30, hold=second), *[claude.reading(12)] * 9
    task = claude.model.script("child", *replies)
    terminal.enter(claude.model.script("chat", claude.delegating(task), Reply(text="It is running.")))
    terminal.expect("It is running.")
    claude.wait_until_counted("0.24")
    first.set()
    # Only the timer can move the status line now.
    terminal.expect("~$0.24 · incl ~$0.84 · 1 subagent")
    second.set()
    terminal.expect("spent ~$1.14 of the $1.00 budget", "`/costline:budget off`", "budget ~$1.14/$1.00")
    assert claude.model.billed() == Decimal("1.14")

    terminal.enter(refused := claude.model.script("refused"))
    terminal.expect(f"Original prompt: {refused}", f"❯ {refused}")
    terminal.press("C-u")
    terminal.expect_gone(f"❯ {refused}")
    terminal.enter("/costline:cost")
    terminal.expect("direct ~$0.24 · inclusive ~$1.14 · 1 subagent")
    terminal.enter("/costline:trends")
    terminal.expect("~$0.24 this branch", "window 200k")
    terminal.enter("/costline:budget 2,50")
    terminal.expect("budget ~$1.14/$2.50 (46%")
    assert sorted(claude.model.tags()) == ["chat", "chat", "child", "child"]

    terminal.enter(claude.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.", "budget ~$1.26/$2.50")
    assert "costline:" not in claude.model.everything_sent()


def test_a_running_turn_is_warned_once_and_stops_at_the_cap(claude):
    claude.settings("[budget]\nchat = 1\n")
    terminal = claude.start()
    terminal.enter(claude.model.script("first", Reply(84, "First done.")))
    terminal.expect("First done.", "budget ~$0.84/$1.00")
    terminal.enter(claude.model.script("chat", *[claude.reading(12)] * 9))
    terminal.expect("hook stopped Claude", "spent ~$1.08 of the $1.00 budget. Raise it")
    assert claude.model.tags() == ["first", "chat", "chat"]
    assert (terminal.words().count("budget (84%)"), terminal.words().count("(96%)")) == (1, 0)

    terminal.enter("/costline:budget off")
    terminal.expect("This chat has no cap.")
    terminal.enter(claude.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.")
    assert "costline:" not in claude.model.everything_sent()


def test_claude_code_accepts_the_plugin_and_is_free_of_it_after_uninstall(claude):
    validated = claude.run("plugin", "validate", claude.home / ".claude" / "skills" / "costline")
    assert validated.returncode == 0, validated.stdout
    assert "costline" in claude.run("plugin", "list").stdout
    claude.costline("uninstall", "claude")
    assert "costline" not in claude.run("plugin", "list").stdout

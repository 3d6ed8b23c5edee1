import re
from decimal import Decimal
from threading import Event

from tests.clients.agents.model import Reply
from tests.clients.agents.terminal import wait_for

WORKERS = ("one", "two", "three")
EXEC = "exec", "--skip-git-repo-check"


def test_a_runaway_of_three_subagents_is_held_at_the_cap_and_finishes_once_it_is_raised(codex):
    assert "not yet trusted" in codex.costline("doctor")
    terminal = codex.start()
    terminal.enter("costline budget 1")
    terminal.expect("budget —/$1.00")
    assert "not yet trusted" not in codex.costline("doctor")

    spawned = Event()
    steps = codex.working(12, hold=spawned), *[codex.working(12)] * 3
    spawns = [codex.delegating(codex.model.script(name, *steps, Reply()), name) for name in WORKERS]
    terminal.enter(codex.model.script("chat", *spawns, codex.waiting(), Reply(text="All checked.")))
    wait_for(lambda: codex.model.tags().count("chat") == 4)
    spawned.set()
    wait_for(lambda: len(codex.waiting_hooks()) == 3, terminal.screen)
    assert 1 <= codex.model.billed() < Decimal("1.00") + 3 * Decimal("0.12")

    # Only subagents wait, and Codex itself shows nothing of that.
    terminal.expect(f"spent ~${codex.model.billed():.2f} of the $1.00 budget", "Paused")
    [lift] = re.findall(r"`costline (budget off \S+)`", terminal.words())
    codex.costline(*lift.split())
    terminal.expect("All checked.")
    terminal.expect_gone("Paused")
    wait_for(lambda: [codex.model.tags().count(name) for name in WORKERS] == [5, 5, 5])
    assert not any(words in codex.model.everything_sent() for words in ("costline:", "costline budget"))


def test_a_turn_is_warned_and_then_held_and_the_cap_can_be_raised_in_the_chat(codex):
    codex.settings("[budget]\nchat = 0.5\n")
    terminal = codex.start()
    terminal.enter(codex.model.script("chat", codex.working(42), *[codex.working(12)] * 9))
    terminal.expect("of the $0.50 budget (84%)", "costline pauses here at a cap")
    wait_for(codex.waiting_hooks)
    terminal.press("Escape")
    terminal.expect("spent ~$0.54 of the $0.50 budget")
    terminal.expect_gone("esc to interrupt")
    assert (codex.model.billed(), codex.waiting_hooks()) == (Decimal("0.54"), [])

    terminal.enter("costline budget +2")
    terminal.expect("budget ~$0.54/$2.50")
    terminal.expect_gone("esc to interrupt")
    terminal.enter(codex.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.")


def test_a_prompt_refused_after_a_subagent_finished_sends_nothing(codex):
    codex.settings("[budget]\nchat = 0.5\n")
    terminal, idle = codex.start(), Event()
    task = codex.model.script("child", Reply(60, hold=idle))
    terminal.enter(codex.model.script("chat", codex.delegating(task), Reply(text="It is running."), codex.working(12)))
    terminal.expect("It is running.")
    terminal.expect_gone("esc to interrupt")
    idle.set()
    terminal.expect("Completed")
    terminal.enter(codex.model.script("refused"))
    terminal.expect("spent ~$0.84 of the $0.50 budget")
    [hook] = wait_for(codex.waiting_hooks, terminal.screen)
    assert codex.model.billed() == Decimal("0.84")

    # A waiting hook ends with its Codex, even if that is killed.
    hook.parent().kill()
    wait_for(lambda: not codex.waiting_hooks())


def test_a_scripted_run_says_why_it_waits_or_is_refused_and_its_last_reply_is_saved(codex):
    codex.start().close()
    codex.settings("[budget]\nchat = 0.5\n")
    terminal = codex.in_terminal(*EXEC, codex.model.script("chat", codex.working(60), Reply(text="Went on.")))
    terminal.expect("spent ~$0.60 of the $0.50 budget", "Paused")
    codex.costline("budget", "0.65")
    terminal.expect("Went on.", "tokens used")

    refused = codex.run(*EXEC, "resume", "--last", codex.model.script("refused"))
    assert "spent ~$0.72 of the $0.65 budget" in refused.stderr
    codex.run(*EXEC, codex.model.script("other", Reply(30)))
    for path in (codex.home / ".codex/sessions").rglob("*.jsonl"):
        path.unlink()
    assert (codex.total(), codex.model.tags()) == (1.02, ["chat", "chat", "other"])


def test_an_ephemeral_chat_and_its_subagent_are_counted_and_held(codex):
    codex.start().close()
    codex.settings("[budget]\nchat = 0.8\n")
    waits = Event()
    task = codex.model.script("child", codex.working(60, hold=waits), Reply())
    prompt = codex.model.script("chat", codex.delegating(task), codex.waiting(), Reply(text="Went on."))
    terminal = codex.in_terminal(*EXEC, "--ephemeral", prompt)
    wait_for(lambda: codex.model.tags().count("chat") == 2 and codex.total() == 0.24, terminal.screen)
    waits.set()
    terminal.expect("spent ~$0.84 of the $0.80 budget", "Paused")
    assert codex.total() == 0.84
    codex.costline("budget", "5")
    terminal.expect("Went on.", "tokens used")
    assert codex.total() == float(codex.model.billed())


def test_the_footer_shows_the_cost_and_offers_the_model_nothing(codex):
    codex.costline("install", "codex", "--statusline")
    codex.settings("[budget]\nchat = 2\n")
    terminal = codex.start()
    terminal.enter(codex.model.script("chat", Reply(30)))
    terminal.expect("GPT-6.2-Sol · ~$0.30", "budget ~$0.30/$2.00")
    assert "not enforced" not in terminal.words()
    assert "costline" not in codex.model.everything_sent().replace(str(codex.home), "")

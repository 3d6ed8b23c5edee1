from threading import Event

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import write
from tests.clients.agents.terminal import wait_for


def endless_task(pi):
    return pi.model.script("child", pi.reading(30), pi.reading(60), *[pi.reading(12)] * 9)


def test_a_subagent_that_passes_the_cap_stops_the_chat_until_the_cap_is_raised(pi):
    terminal = pi.start("--budget", "$1")
    terminal.enter(pi.model.script("chat", pi.delegating(endless_task(pi))))
    terminal.expect("spent $1.02 of the $1.00 budget", "`/budget off`", "budget $1.02/$1.00", "Operation aborted")
    assert pi.model.tags() == ["chat", "child", "child"]

    terminal.enter(pi.model.script("refused"))
    wait_for(lambda: terminal.words().count("Raise it with") == 2, terminal.screen)
    terminal.enter("/budget 2,50")
    terminal.expect("budget $1.02/$2.50")
    terminal.enter(pi.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.", "budget $1.14/$2.50")
    assert pi.model.tags() == ["chat", "child", "child", "next"]
    assert "costline:" not in pi.model.everything_sent()

    terminal.enter("/reload")
    terminal.expect("Reloaded", "budget $1.14/$2.50")


def test_a_background_subagent_stops_at_the_cap_and_cannot_wake_the_chat(pi):
    idle = Event()
    task = pi.model.script("child", pi.reading(90, hold=idle), *[pi.reading(12)] * 9)
    pi.settings("[budget]\nchat = 1\n")
    terminal = pi.start()
    terminal.enter(pi.model.script("chat", pi.delegating(task, background=True), Reply(text="It is running.")))
    terminal.expect("It is running.")
    idle.set()
    terminal.expect("spent $1.14 of the $1.00 budget", "Operation aborted")
    assert sorted(pi.model.tags()) == ["chat", "chat", "child"]


def test_the_warning_at_80_percent_is_not_repeated_on_resume(pi):
    pi.env["COSTLINE_BUDGET"] = "1"
    first = pi.run("--print", pi.model.script("one", pi.reading(72), pi.reading(12), Reply(12)))
    assert first.stderr.count("spent $0.84 of the $1.00 budget (84%)") == 1
    assert first.stderr.count("costline:") == 1
    resumed = pi.run("--continue", "--print", pi.model.script("two"))
    assert (resumed.returncode, resumed.stderr) == (0, "")

    refused = pi.run("--continue", "--print", pi.model.script("three"))
    assert refused.returncode == 1
    assert "spent $1.08 of the $1.00 budget" in refused.stderr
    assert pi.model.tags() == ["one", "one", "one", "two"]


def test_the_daily_cap_stops_a_new_chat_and_is_raised_from_inside_it(pi):
    pi.run("--print", pi.model.script("earlier", Reply(60)))
    pi.settings("[budget]\nday = 0.5\n")
    terminal = pi.start()
    terminal.enter(pi.model.script("refused"))
    terminal.expect("spent $0.60 of the $0.50 daily budget", "`/budget day off`")
    terminal.enter("/budget day 40")
    terminal.expect("today $0.60/$40.00")
    terminal.enter(pi.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.")
    assert pi.model.tags() == ["earlier", "next"]


def test_a_mistyped_flag_sends_nothing(pi):
    done = pi.run("--budget", "two", "--print", pi.model.script("refused"))
    assert (done.returncode, pi.model.tags()) == (1, [])
    assert "--budget: expected a cap in dollars" in done.stderr


def test_a_killed_server_is_replaced_and_the_cap_still_holds(pi):
    terminal = pi.start("--budget", "0.25")
    terminal.enter(pi.model.script("chat", Reply(30)))
    terminal.expect("budget $0.30/$0.25")
    [first] = pi.servers(terminal)
    first.kill()
    wait_for(lambda: set(pi.servers(terminal)) - {first})
    terminal.enter(pi.model.script("refused"))
    terminal.expect("spent $0.30 of the $0.25 budget", "budget $0.30/$0.25")
    assert pi.model.tags() == ["chat"]


def test_pi_carries_on_and_says_so_when_costline_is_gone(pi):
    command = {"command": [str(pi.home / "removed" / "costline")]}
    write(pi.home / ".pi/agent/extensions/costline/costline-server.json", command)
    terminal = pi.start("--budget", "0.01")
    terminal.enter(pi.model.script("chat", Reply(text="Went on.")))
    terminal.expect("Went on.", "ENOENT. No cap is checked", "costline —")
    assert terminal.words().count("No cap is checked") == 1

import json
from decimal import Decimal
from threading import Event

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import write
from tests.clients.agents.terminal import wait_for

WORKERS = ("one", "two", "three")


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


def test_a_runaway_of_three_subagents_stops_at_the_cap_and_finishes_once_it_is_raised(pi):
    pi.settings("[budget]\nchat = 1.2\n")
    terminal, idle = pi.start(), Event()
    steps = pi.reading(12, hold=idle), *[pi.reading(12)] * 4
    tasks = [pi.model.script(name, *steps, Reply(text=f"Found {name}.")) for name in WORKERS]
    spawns = [pi.delegating(task, background=True) for task in tasks]
    terminal.enter(pi.model.script("chat", *spawns, Reply(text="They are running.")))
    terminal.expect("They are running.")
    idle.set()

    def runs():
        return [json.loads(path.read_bytes()) for path in (pi.home / "tmp").glob("*/async-subagent-runs/*/status.json")]

    wait_for(lambda: sum(run["state"] not in ("queued", "running") for run in runs()) == 3, terminal.screen)
    terminal.expect("Raise it with")
    assert Decimal("1.20") <= pi.model.billed() < Decimal("1.20") + 3 * Decimal("0.12")

    terminal.enter("/budget +9")
    terminal.expect("/$10.20")
    resumes = [{"action": "resume", "id": run["runId"], "message": "Go on"} for run in runs()]
    terminal.enter(pi.model.script("next", *(Reply(tool="subagent", arguments=each) for each in resumes)))
    wait_for(lambda: all(f"Found {name}." in pi.model.everything_sent() for name in WORKERS), terminal.screen)
    assert [pi.model.tags().count(name) for name in WORKERS] == [6, 6, 6]


def test_chats_in_a_relative_session_folder_count_in_reports_and_in_the_daily_cap(pi):
    write(pi.project / ".pi/settings.json", {"sessionDir": ".sessions"})
    pi.run("--approve", "--print", pi.model.script("uncapped", Reply(30)))
    pi.costline("budget", "--day", "0.50")
    runs = [pi.run("--approve", "--print", pi.model.script("loop", Reply(30))) for _ in range(2)]

    assert list((pi.project / ".sessions").glob("*.jsonl"))
    assert ([run.returncode for run in runs], pi.total()) == ([0, 1], 0.6)
    assert "spent $0.60 of the $0.50 daily budget" in runs[1].stderr


def test_print_mode_saves_its_last_reply_and_its_subagents_with_no_cap(pi):
    task = pi.model.script("child", Reply(30))
    pi.run("--print", pi.model.script("chat", pi.delegating(task), Reply(60)))
    for path in (pi.home / ".pi/agent/sessions").rglob("*.json*"):
        path.unlink()
    assert pi.total() == 1.02


def test_deleting_an_open_chats_file_loses_no_call(pi):
    terminal = pi.start("--budget", "1")
    terminal.enter(pi.model.script("first", Reply(90, "First done.")))
    terminal.expect("First done.", "budget $0.90/$1.00")
    [path] = (pi.home / ".pi/agent/sessions").rglob("*.jsonl")
    path.unlink()
    terminal.enter(pi.model.script("second", Reply(30, "Second done.")))
    terminal.expect("Second done.", "$1.20/$1.00")
    terminal.enter(pi.model.script("refused"))
    terminal.expect("Raise it with")
    assert (pi.total(), pi.model.tags()) == (1.2, ["first", "second"])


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

import json
import re
from decimal import Decimal
from threading import Event

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import write
from tests.clients.agents.terminal import wait_for

WORKERS = ("one", "two", "three")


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


def test_a_runaway_of_three_subagents_stops_at_the_cap_and_finishes_once_it_is_raised(claude):
    claude.settings("[budget]\nchat = 1.2\n")
    terminal, idle = claude.start(), Event()
    steps = claude.reading(12, hold=idle), *[claude.reading(12)] * 4
    spawns = [claude.delegating(claude.model.script(name, *steps, Reply(text=f"Found {name}."))) for name in WORKERS]
    terminal.enter(claude.model.script("chat", *spawns, Reply(text="They are running.")))
    terminal.expect("They are running.")
    idle.set()
    wait_for(lambda: terminal.words().count("Operation stopped by hook") == 3, terminal.screen)
    assert Decimal("1.20") <= claude.model.billed() < Decimal("1.20") + 3 * Decimal("0.12")
    assert terminal.words().count("Raise it with") == 1

    terminal.enter("/costline:budget +9")
    terminal.expect("/$10.20")
    subagents = sorted(set(re.findall(r"agentId: (\w+)", claude.model.everything_sent())))
    messages = [{"to": each, "summary": "Go on", "message": "Go on"} for each in subagents]
    terminal.enter(claude.model.script("next", *(Reply(tool="SendMessage", arguments=each) for each in messages)))
    wait_for(lambda: all(f"Found {name}." in claude.model.everything_sent() for name in WORKERS), terminal.screen)
    assert [claude.model.tags().count(name) for name in WORKERS] == [6, 6, 6]


def test_the_result_of_a_subagent_whose_last_reply_crosses_the_cap_reaches_the_model(claude):
    claude.settings("[budget]\nchat = 1\n")
    terminal, idle = claude.start(), Event()
    task = claude.model.script("child", Reply(90, "The cart is off by one.", hold=idle))
    terminal.enter(claude.model.script("chat", claude.delegating(task), Reply(text="It is running.")))
    terminal.expect("It is running.")
    idle.set()
    terminal.expect("spent ~$1.14 of the $1.00 budget")
    terminal.enter("/costline:budget 2")
    terminal.expect("/$2.00")
    assert "off by one" not in claude.model.everything_sent()

    terminal.enter(claude.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.")
    assert "The cart is off by one." in json.dumps(claude.model.requests[-1].body)
    assert "costline:" not in claude.model.everything_sent()


def test_print_mode_in_a_loop_stops_at_the_daily_cap(claude):
    claude.costline("budget", "--day", "2")
    answers = [claude.run("-p", claude.model.script("loop", Reply(75))).stdout for _ in range(4)]
    assert claude.model.billed() == Decimal("2.25")
    assert "spent ~$2.25 of the $2.00 daily budget" in answers[3]

    claude.costline("budget", "--day", "2.50")
    stopped = claude.run("-p", claude.model.script("turn", *[claude.reading(30)] * 9))
    assert claude.model.billed() == Decimal("2.55")
    assert "spent ~$2.55 of the $2.50 daily budget" in stopped.stderr


def test_the_call_that_passes_the_cap_starts_no_subagent_and_compact_is_refused(claude):
    claude.settings("[budget]\nchat = 0.1\n")
    done = claude.run("-p", claude.model.script("chat", claude.delegating(claude.model.script("child"))))
    assert "spent ~$0.12 of the $0.10 budget" in done.stderr
    assert "spent ~$0.12 of the $0.10 budget" in claude.run("-p", "--continue", "/compact").stdout
    assert claude.model.tags() == ["chat"]


def test_a_workflows_next_subagent_waits_until_the_cap_is_raised(claude):
    claude.settings("[budget]\nchat = 1\n")
    terminal, idle = claude.start("--allowedTools", "Workflow"), Event()
    tasks = claude.model.script("one", Reply(90, hold=idle)), claude.model.script("two")
    script = 'export const meta = {name: "check", description: "Check"};'
    script += "".join(f'await agent("{task}");' for task in tasks)
    workflow = Reply(tool="Workflow", arguments={"script": script})
    terminal.enter(claude.model.script("chat", workflow, Reply(text="It is running.")))
    terminal.expect("It is running.")
    idle.set()
    terminal.expect("spent ~$1.14 of the $1.00 budget", "Paused")
    assert "two" not in claude.model.tags()
    claude.costline("budget", "5")
    wait_for(lambda: "two" in claude.model.tags(), terminal.screen)


def test_a_turn_waits_after_a_compaction_that_passes_the_cap(claude):
    claude.settings("[budget]\nchat = 1.5\n")
    claude.env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = "30"
    replies = claude.reading(12), claude.reading(12), claude.reading(105), Reply(30, "<summary>Read.</summary>")
    terminal = claude.in_terminal("-p", claude.model.script("chat", *replies))
    terminal.expect("spent ~$1.59 of the $1.50 budget", "Paused")
    assert claude.model.billed() == Decimal("1.59")


def test_a_run_that_stores_no_transcript_says_that_no_cap_sees_it(claude):
    claude.costline("budget", "--day", "2")
    assert "No cap sees" in claude.run("-p", "--no-session-persistence", claude.model.script("chat")).stderr


def test_an_open_chat_whose_file_is_swept_keeps_its_calls_with_no_cap_and_no_status_line(claude):
    path = claude.home / ".claude/settings.json"
    write(path, {key: value for key, value in json.loads(path.read_bytes()).items() if key != "statusLine"})
    terminal = claude.start()
    terminal.enter(claude.model.script("first", Reply(90, "First done.")))
    terminal.expect("First done.")
    terminal.expect_gone("esc to interrupt")
    [transcript] = (claude.home / ".claude/projects").glob("*/*.jsonl")
    transcript.unlink()

    terminal.enter(claude.model.script("second", Reply(30, "Second done.")))
    terminal.expect("Second done.")
    terminal.expect_gone("esc to interrupt")
    terminal.enter("/costline:budget 1")
    terminal.expect("budget ~$1.20/$1.00 (reached")
    terminal.enter(claude.model.script("refused"))
    terminal.expect("spent ~$1.20 of the $1.00 budget")
    assert (claude.total(), claude.model.tags()) == (1.2, ["first", "second"])


def test_a_project_that_switches_the_plugin_off_is_named_where_the_cap_is_shown(claude):
    claude.settings("[budget]\nchat = 0.1\n")
    write(claude.project / ".claude/settings.json", {"enabledPlugins": {"costline@skills-dir": False}})
    terminal = claude.start()
    terminal.enter(claude.model.script("chat", claude.reading(12), Reply(text="Went on.")))
    terminal.expect("Went on.", "budget ~$0.24/$0.10 · not enforced")
    assert "enabledPlugins" in claude.costline("doctor")


def test_claude_code_accepts_the_plugin_and_is_free_of_it_after_uninstall(claude):
    validated = claude.run("plugin", "validate", claude.home / ".claude" / "skills" / "costline")
    assert validated.returncode == 0, validated.stdout
    assert "costline" in claude.run("plugin", "list").stdout
    claude.costline("uninstall", "claude")
    assert "costline" not in claude.run("plugin", "list").stdout

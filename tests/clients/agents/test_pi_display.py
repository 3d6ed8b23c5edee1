import json
import os
import subprocess
import sysconfig
from decimal import Decimal
from pathlib import Path
from threading import Event

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import write
from tests.clients.agents.terminal import wait_for
from tests.support.sidecar import PATIENCE


def chat_with_a_subagent(pi):
    """The chat makes two calls for 12 and 15 cents, and its subagent two for 30 and 45."""
    task = pi.model.script("child", pi.reading(30), Reply(45))
    return pi.model.script("chat", pi.delegating(task), Reply(15, "All checked."))


def test_the_status_segment_and_the_cost_pane_equal_what_was_billed(pi):
    terminal = pi.start()
    terminal.enter(chat_with_a_subagent(pi))
    terminal.expect("All checked.", "incl $1.02")
    assert (pi.model.billed("chat"), pi.model.billed()) == (Decimal("0.27"), Decimal("1.02"))

    terminal.enter("/cost")
    terminal.expect("direct $0.27 · inclusive $1.02 · 1 subagent")
    terminal.press("Down", "Enter")
    terminal.expect("subagent cost", "direct $0.75")
    terminal.press("Tab")
    terminal.expect("subagent trends", "$0.75 this branch")
    terminal.press("q")
    terminal.expect("direct $0.27")
    terminal.press("Escape")
    terminal.expect_gone("direct $0.27")

    terminal.enter(pi.model.script("next", Reply(text="Went on.")))
    terminal.expect("Went on.", "incl $1.14")
    assert not any(words in pi.model.everything_sent() for words in ("costline:", "incl $", "inclusive $"))


def test_the_status_segment_moves_while_only_a_background_subagent_spends(pi):
    second, third = Event(), Event()
    task = pi.model.script("child", pi.reading(30), pi.reading(45, hold=second), Reply(hold=third))
    terminal = pi.start()
    terminal.enter(pi.model.script("chat", pi.delegating(task, background=True), Reply(15, "It is running.")))
    terminal.expect("It is running.", "incl $0.57")
    second.set()
    terminal.expect("incl $1.02")
    assert pi.model.tags().count("chat") == 2
    third.set()
    wait_for(lambda: pi.model.tags().count("chat") == 3)


def test_the_overlay_takes_every_key_and_follows_new_calls_and_sizes(pi):
    later = Event()
    terminal = pi.start()
    terminal.enter(pi.model.script("one", *[pi.reading(12)] * 11, Reply(text="First done.")))
    terminal.expect("First done.")
    terminal.enter(pi.model.script("two", pi.reading(12), Reply(hold=later)))
    wait_for(lambda: pi.model.tags().count("two") == 2)
    terminal.enter("/trends")
    terminal.expect("call 13/13 · prompt 2", "window 1M", "Effort medium")
    later.set()
    terminal.expect("call 14/14")

    steps = [("Left", 13), ("h", 12), ("[", 1), ("]", 13), ("H", 3), ("Right", 4), ("l", 5), ("Home", 1), ("L", 11)]
    for key, call in [*steps, ("S-Left", 1), ("S-Right", 11), ("End", 14), ("g", 1), ("G", 14)]:
        terminal.press(key)
        terminal.expect(f"call {call}/14")
    terminal.resize(60, 16)
    wait_for(lambda: "call 14/14" in terminal.screen().splitlines()[1], terminal.screen)
    terminal.press("q")
    terminal.expect_gone("call 14/14")
    terminal.enter("/trends")
    terminal.expect("call 14/14")


def test_the_widget_is_off_until_asked_for_and_follows_the_session(pi):
    terminal = pi.start()
    terminal.enter(pi.model.script("one", Reply(30, "First done.")))
    terminal.expect("First done.")
    terminal.enter(pi.model.script("two", Reply(45, "Second done.")))
    terminal.expect("Second done.")
    assert "2 prompts" not in terminal.words()
    terminal.press("M-g")
    terminal.expect("medium · cost", "$0.75 · new", "2 calls · 2 prompts")
    terminal.press("BTab")  # Pi's key for the next level of effort.
    terminal.expect("high · cost")

    terminal.enter("/tree")
    terminal.expect("Session Tree")
    terminal.press("Up", "Up", "Enter")
    terminal.expect("No summary")
    terminal.press("Enter")
    terminal.expect("$0.75 · new", "1 call · 1 prompt")

    terminal.enter("/new")
    terminal.expect("No calls")
    terminal.enter(pi.model.script("three", Reply(60, "Third done.")))
    terminal.expect("Third done.", "$0.60 · new")
    terminal.enter("/reload")
    terminal.expect("Reloaded", "$0.60 · new")
    wait_for(lambda: len(pi.servers(terminal)) == 1)
    terminal.enter("/trends widget")
    terminal.expect_gone("$0.60 · new")


def test_a_clone_does_not_pay_again_and_a_resumed_chat_has_its_figure_back(pi):
    pi.run("--print", chat_with_a_subagent(pi))
    terminal = pi.start("--continue", "--budget", "9")
    terminal.expect("incl $1.02 · budget $1.02/$9.00")
    terminal.enter("/clone")
    terminal.expect("budget —/$9.00")
    terminal.enter(pi.model.script("clone", Reply(30)))
    terminal.expect("budget $0.30/$9.00")
    assert "incl" not in terminal.screen().splitlines()[-1]


def test_the_projects_settings_override_the_users(pi):
    pi.settings('[pi]\nwidget = true\nshortcut = "alt+j"\n')
    write(pi.project / ".costline.toml", '[pi]\nplacement = "aboveEditor"\nshortcut = "alt+k"\n')
    terminal = pi.start()
    terminal.expect("No calls")
    assert terminal.screen().index("No calls") < terminal.screen().index("─────")
    terminal.press("M-k")
    terminal.expect_gone("No calls")


def test_pi_install_of_the_folder_works_with_the_settings_of_pi_trends(pi):
    pi.costline("uninstall", "pi")
    pi.env["PATH"] += os.pathsep + sysconfig.get_path("scripts")
    assert pi.run("install", str(Path(__file__).parents[3] / "clients/pi")).returncode == 0
    write(pi.home / ".pi/agent/pi-trends.json", {"widget": True})
    write(pi.project / ".pi/pi-trends.json", {"shortcut": "alt+j"})
    terminal = pi.start()
    terminal.enter(chat_with_a_subagent(pi))
    terminal.expect("All checked.", "$0.27 direct, $1.02 incl", "incl $1.02")
    terminal.press("M-j")
    terminal.expect_gone("$0.27 direct")
    assert "Not enforced" not in pi.costline("budget", "5")


def test_modes_without_a_terminal_get_the_plain_report(pi):
    pi.run("--print", chat_with_a_subagent(pi))
    assert "direct $0.27 · inclusive $1.02 · 1 subagent" in pi.run("--continue", "--print", "/cost").stdout

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    command = ["timeout", str(PATIENCE), pi.program, "--continue", "--mode", "rpc"]
    with subprocess.Popen(command, cwd=pi.project, env=pi.env, **pipes) as process:
        print(json.dumps({"type": "prompt", "message": "/trends"}), file=process.stdin, flush=True)
        shown = {}
        for event in map(json.loads, process.stdout):
            if event.get("statusKey") == "costline" or event.get("method") == "notify":
                shown[event["method"]] = event.get("statusText") or event.get("message")
            if len(shown) == 2:
                break
        process.communicate()
    assert shown["setStatus"] == "incl $1.02"
    assert "$0.27 this branch" in shown["notify"]
    assert pi.model.tags() == ["chat", "child", "child", "chat"]

"""Every kind of Pi session is held to its chat's cap, and counts once."""

import json
from decimal import Decimal
from pathlib import Path
from threading import Event

import pytest

from tests.clients.agents.model import Reply
from tests.clients.agents.rig import MODULES, write
from tests.clients.agents.terminal import wait_for

TINTINWEB = MODULES / "@tintinweb/pi-subagents/src/index.ts"
EXAMPLE = MODULES / "@earendil-works/pi-coding-agent/examples/extensions/subagent/index.ts"
UNKNOWN = Path(__file__).with_name("own_subagents.js")


def endless_task(pi, tag="child"):
    return pi.model.script(tag, *[pi.reading(30)] * 9)


def tintinweb_agent(task, kind="checker", background=False):
    arguments = {"prompt": task, "description": "Check", "subagent_type": kind, "run_in_background": background}
    return Reply(tool="Agent", arguments=arguments)


def assert_all_counts_once(pi, subagents):
    chat = json.loads(pi.costline("status", "--json"))
    billed = float(pi.model.billed())
    assert (chat["inclusive"]["usd"], pi.total(), chat["subagents"]) == (billed, billed, subagents)
    assert "≥" not in chat["inclusive"]["text"]


def test_tintinwebs_subagents_stop_at_the_cap_at_any_depth_with_or_without_extensions_and_a_file(pi):
    pi.use_extension(TINTINWEB)
    pi.define_agent("checker", "allowed_subagents: all")
    pi.define_agent("bare", "extensions: false")
    nesting = pi.model.script("child", tintinweb_agent(endless_task(pi, "nested"), "bare"), *[pi.reading(12)] * 9)
    done = pi.run("--budget", "1", "--print", pi.model.script("chat", tintinweb_agent(nesting)))

    assert pi.model.tags() == ["chat", "child", "nested", "nested", "nested"]
    assert (done.returncode, done.stderr.count("spent $1.14 of the $1.00 budget")) == (1, 1)
    assert_all_counts_once(pi, subagents=2)


def test_the_example_extensions_processes_stop_within_a_call_each(pi):
    pi.use_extension(EXAMPLE)
    pi.define_agent("checker")
    tasks = [{"agent": "checker", "task": endless_task(pi, tag)} for tag in ("one", "two")]
    pi.run("--budget", "1", "--print", pi.model.script("chat", Reply(tool="subagent", arguments={"tasks": tasks})))

    assert pi.model.billed() in (Decimal("1.02"), Decimal("1.32"))
    assert_all_counts_once(pi, subagents=2)
    usage_files = list((pi.home / ".pi").rglob("costline-usage/*"))
    assert [b"cart" in path.read_bytes() for path in usage_files] == [False, False]


@pytest.mark.parametrize("how", ["in process", "spawned"])
def test_an_unknown_extensions_subagent_that_loads_no_extension_stops_at_the_cap(pi, how):
    pi.use_extension(UNKNOWN)
    delegating = Reply(tool="helper", arguments={"task": endless_task(pi), "how": how})
    pi.run("--budget", "1", "--print", pi.model.script("chat", delegating))

    assert pi.model.tags() == ["chat", "child", "child", "child"]
    assert_all_counts_once(pi, subagents=1)


def test_a_cap_that_is_set_while_subagents_run_stops_them(pi):
    pi.define_agent("bare", "extensions:")
    terminal, capped = pi.start(), Event()
    one, two = (pi.model.script(tag, pi.reading(30, hold=capped), *[pi.reading(12)] * 9) for tag in ("one", "two"))
    in_background = Reply(tool="subagent", arguments={"agent": "bare", "task": one, "async": True})
    terminal.enter(pi.model.script("chat", in_background, pi.delegating(two)))
    wait_for(lambda: len(pi.model.tags()) == 4, terminal.screen)
    pi.costline("budget", "0.50")
    capped.set()

    terminal.expect("Raise it with")
    [status] = (pi.home / "tmp").glob("*/async-subagent-runs/*/status.json")
    wait_for(lambda: json.loads(status.read_bytes())["state"] != "running", terminal.screen)
    assert sorted(pi.model.tags()) == ["chat", "chat", "one", "two"]


def test_a_subagent_does_not_compact_at_the_cap(pi):
    settings = pi.home / ".pi/agent/settings.json"
    # Only the subagent's reply, of 94,000 tokens, leaves less of the window than this.
    compaction = {"reserveTokens": 950_000, "keepRecentTokens": 1}
    write(settings, json.loads(settings.read_bytes()) | {"compaction": compaction})
    task = pi.model.script("child", pi.reading(12), pi.reading(105))
    pi.run("--budget", "1", "--print", pi.model.script("chat", pi.delegating(task)))
    assert [request.tag for request in pi.model.requests] == ["chat", "child", "child"]


def test_a_chat_with_no_session_file_counts_against_its_own_cap_and_the_days(pi):
    done = pi.run("--no-session", "--budget", "1", "--print", pi.model.script("chat", pi.delegating(endless_task(pi))))
    assert pi.model.tags() == ["chat", "child", "child", "child"]
    assert "spent $1.02 of the $1.00 budget" in done.stderr

    pi.costline("budget", "--day", "1.20")
    done = pi.run("--no-session", "--print", endless_task(pi, "next"))
    assert "spent $1.32 of the $1.20 daily budget" in done.stderr
    assert pi.total() == 1.32


def test_a_clone_of_a_chat_with_no_session_file_does_not_repeat_its_calls(pi):
    terminal = pi.start("--no-session")
    terminal.enter(pi.model.script("first", Reply(30, "First done.")))
    terminal.expect("First done.")
    terminal.enter("/clone")
    terminal.expect("Cloned")
    terminal.enter(pi.model.script("second", Reply(60, "Second done.")))
    terminal.expect("Second done.")
    wait_for(lambda: pi.total() == 0.9, terminal.screen)


def test_a_server_that_does_not_answer_lets_no_call_past_the_cap(pi):
    terminal, stalled = pi.start(), Event()
    terminal.enter(pi.model.script("chat", pi.reading(30, hold=stalled), *[pi.reading(30)] * 9))
    wait_for(pi.model.tags, terminal.screen)
    [server] = pi.servers(terminal)
    server.suspend()
    try:
        pi.costline("budget", "0.50")
        stalled.set()
        terminal.expect("spent $0.60 of the $0.50 budget", "`/budget off`")
    finally:
        server.resume()
    assert pi.model.tags() == ["chat", "chat"]


def test_a_subagent_that_another_vendors_program_runs_is_named_as_beyond_the_cap(pi):
    pi.define_agent("outsider", "async: true\nrunner:\n  type: external-cli\n  command: cat\n  promptDelivery: stdin")
    terminal = pi.start("--budget", "5")
    terminal.enter(pi.model.script("chat", Reply(tool="subagent", arguments={"agent": "outsider", "task": "Check"})))
    terminal.expect('the subagent "outsider" runs outside Pi')

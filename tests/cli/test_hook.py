import io
import json
import re
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from costline.cli import hook as hook_command
from costline.cli import late_records
from tests.support.homes import Claude, Codex, Pi, Usage
from tests.support.looking import report
from tests.support.recordings import append
from tests.support.sidecar import COMMAND, PATIENCE, environment, run_costline

SAMPLES = Path(__file__).parents[1] / "recordings" / "claude" / "_samples"
ONE_DOLLAR = {"COSTLINE_BUDGET": "1"}

either_agent = pytest.mark.parametrize("kind", [Claude, Codex], ids=lambda kind: kind.agent)


def forty_two_cents(chat):
    return Usage(output=420_000_000 // chat.nanodollars.output)


def spend(chat, calls):
    for _ in range(calls):
        chat.add_call(forty_two_cents(chat))
    return chat


def over_a_dollar(kind, home, **options):
    """The chat spends $0.42 and its subagent $0.84."""
    chat = spend(kind(home, **options).start(), 1)
    spend(chat.spawn(), 2)
    return chat


def event(chat, name="UserPromptSubmit", **fields):
    place = {"session_id": chat.id, "transcript_path": str(chat.path), "cwd": chat.cwd}
    return {"hook_event_name": name, "prompt": "Go on", **place, **fields}


def hook(chat, name="UserPromptSubmit", env=None, **fields):
    done = run_costline(chat.home, "hook", chat.agent, stdin=event(chat, name, **fields), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


def command(chat, name, arguments="", env=None):
    """Type one of costline's commands in the agent, and get its answer."""
    if chat.agent == "codex":
        reply = hook(chat, prompt=f"costline {name} {arguments}", env=env)
    else:
        assert hook(chat, prompt=f"/costline:{name} {arguments}", env=env) == {}
        reply = hook(chat, "UserPromptExpansion", env, command_name=f"costline:{name}", command_args=arguments)
    assert reply["decision"] == "block"
    return reply["reason"]


def hook_in_process(given, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(given).encode())))
    assert hook_command.run(["claude"]) == 0
    return json.loads(capsys.readouterr().out or "{}")


def configure(home, text):
    append(home / ".config" / "costline" / "config.toml", text.encode())


@either_agent
def test_with_no_cap_nothing_is_said_and_the_chat_is_saved(home, kind):
    chat = over_a_dollar(kind, home)
    assert hook(chat) == {}
    for session in chat.tree():
        session.path.unlink()
    assert report()["total"]["usd"] == 1.26


@either_agent
def test_a_subagents_spend_refuses_the_next_prompt(home, kind):
    reply = hook(over_a_dollar(kind, home), env=ONE_DOLLAR)
    assert reply == {"decision": "block", "reason": reply["reason"]}
    assert "spent ~$1.26 of the $1.00 budget" in reply["reason"]


@either_agent
@pytest.mark.parametrize("settings", [f"[budget]\n{scope} = 1" for scope in ("chat", "day", "week", "month")])
@pytest.mark.parametrize("which", [0, 1], ids=["raise", "lift"])
def test_each_command_in_a_refusal_works_inside_the_agent(home, kind, settings, which):
    configure(home, settings)
    chat = over_a_dollar(kind, home, clock=time.time())
    suggested = re.findall(r"`\S*costline.budget (.*?)`", hook(chat)["reason"])
    command(chat, "budget", suggested[which])
    assert hook(chat) == {}


@either_agent
def test_the_warning_comes_once_and_stops_nothing(home, kind):
    chat = spend(kind(home).start(), 1)
    assert hook(chat, env=ONE_DOLLAR) == {}
    spend(chat, 1)
    warning = "costline: This chat and its subagents have spent ~$0.84 of the $1.00 budget (84%)."
    assert hook(chat, env=ONE_DOLLAR) == {"systemMessage": warning}
    assert hook(chat, env=ONE_DOLLAR) == {}


@either_agent
def test_a_cap_set_before_the_chat_has_a_file_holds(home, kind):
    chat = kind(home)
    assert command(chat, "budget", "$0,80") == "budget —/$0.80 (set by a command)"
    assert hook(chat) == {}
    assert "of the $0.80 budget" in hook(spend(chat.start(), 2))["reason"]


@either_agent
def test_a_projects_cap_holds_after_the_chat_has_left_its_folder(home, kind):
    append(home / "shop" / ".costline.toml", b"[budget]\nchat = 1\n")
    assert hook(over_a_dollar(kind, home, cwd=home / "shop"), cwd=str(home))["decision"] == "block"


@either_agent
def test_reports_are_answered_at_the_cap(home, kind):
    chat = over_a_dollar(kind, home)
    assert "direct ~$0.42 · inclusive ~$1.26 · 1 subagent" in command(chat, "cost", env=ONE_DOLLAR)
    assert "~$0.42 this branch" in command(chat, "trends", env=ONE_DOLLAR)


@either_agent
def test_a_bad_amount_is_explained_and_leaves_the_cap(home, kind):
    chat = over_a_dollar(kind, home)
    command(chat, "budget", "1")
    assert "write 2500 or 2.500" in command(chat, "budget", "2,500")
    assert "of the $1.00 budget" in hook(chat)["reason"]


@either_agent
def test_broken_settings_are_named_and_a_cap_can_still_be_set(home, kind):
    configure(home, "[budget]\nchta = 1")
    chat = over_a_dollar(kind, home)
    reply = hook(chat)
    assert list(reply) == ["systemMessage"]
    assert "chta" in reply["systemMessage"]
    assert "~$1.26/$5.00" in command(chat, "budget", "5")


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "costline budget is broken, so mend it"},
        {"prompt": "costline budget off\nand then deploy"},
        {"prompt": "costline budget off", "agent_id": "a-subagent"},
    ],
)
def test_in_codex_only_the_users_bare_command_lifts_a_cap(home, fields):
    chat = over_a_dollar(Codex, home)
    assert "Either also works here" in hook(chat, env=ONE_DOLLAR, **fields)["reason"]
    assert hook(chat, env=ONE_DOLLAR)["decision"] == "block"


def test_a_codex_chat_with_no_file_is_still_held_to_the_daily_cap(home):
    configure(home, "[budget]\nday = 1")
    over_a_dollar(Claude, home, clock=time.time())
    assert "daily budget" in hook(Codex(home), transcript_path=None)["reason"]


def test_an_ephemeral_codex_chat_is_named_as_unseen_while_the_hook_that_counts_it_is_missing(home):
    chat = Codex(home)
    assert "costline install codex" in hook(chat, env=ONE_DOLLAR, transcript_path=None)["systemMessage"]
    run_costline(home, "install", "codex")
    assert hook(Codex(home), env=ONE_DOLLAR, transcript_path=None) == {}


@pytest.mark.parametrize(("settings", "times"), [(None, 1), ('service_tier = "fast"\n', 2), ("not = toml =", 1)])
def test_an_ephemeral_codex_chat_is_priced_at_the_tier_in_codexs_settings(settings, times, home):
    chat = Codex(home)
    if settings:
        append(home / ".codex/config.toml", settings.encode())
    call = {"model": chat.model, "response_id": "resp_1", "token_usage": {"input_tokens": 100_000}}

    hook(chat, "PostModelRequest", transcript_path=None, **call)

    assert report()["total"]["usd"] == pytest.approx(times * 100_000 * chat.nanodollars.input / 1e9)


def test_a_running_claude_turn_is_stopped_with_no_words_for_the_model(home):
    reply = hook(over_a_dollar(Claude, home), "PostToolBatch", ONE_DOLLAR)
    assert reply == {"continue": False, "systemMessage": reply["systemMessage"]}


def test_a_claude_subagent_leaves_the_warning_for_the_chat(home):
    chat = spend(Claude(home).start(), 2)
    assert hook(chat, "PostToolBatch", ONE_DOLLAR, agent_id="a1") == {}
    assert "(84%)" in hook(chat, "PostToolBatch", ONE_DOLLAR)["systemMessage"]


@pytest.fixture
def clock(monkeypatch):
    """Time passes only while the hook sleeps. `at` has what happens meanwhile, by the second."""
    clock = SimpleNamespace(now=0.0, at={})

    def sleep(seconds):
        clock.now += seconds
        for second in [second for second in clock.at if second <= clock.now]:
            clock.at.pop(second)()

    monkeypatch.setattr(late_records, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: clock.now))
    return clock


def batch_after(call, chat, **fields):
    tool_calls = [{"tool_use_id": re.findall(r"toolu_[\w-]+", call.decode())[0]}]
    return event(chat, "PostToolBatch", tool_calls=tool_calls, **fields)


@pytest.mark.parametrize("delay", [0.1, 8])
def test_far_from_the_cap_the_hook_waits_for_a_call_that_is_not_yet_on_disk(home, monkeypatch, capsys, clock, delay):
    chat = spend(Claude(home).start(), 1)
    late = chat.call(Usage(output=2_000_000))
    clock.at[delay] = lambda: append(chat.path, late)
    monkeypatch.setenv("COSTLINE_BUDGET", "30")
    assert "spent ~$30.42" in hook_in_process(batch_after(late, chat), monkeypatch, capsys)["systemMessage"]


def test_the_hook_waits_for_a_subagents_file_that_is_not_there_yet(home, monkeypatch, capsys, clock):
    chat = Claude(home).start()
    child = spend(chat.spawn(), 3)
    late = child.path.read_bytes()
    child.path.unlink()
    clock.at[2] = lambda: append(child.path, late)
    monkeypatch.setenv("COSTLINE_BUDGET", "1")
    given = batch_after(late, chat, agent_id=child.id, agent_type="general-purpose")
    assert hook_in_process(given, monkeypatch, capsys)["continue"] is False


def test_a_record_that_never_comes_is_waited_for_once_and_named_until_one_is_on_time(home, monkeypatch, capsys, clock):
    chat = spend(Claude(home).start(), 1)
    late = chat.call()
    command(chat, "budget", "100")
    assert "No cap sees" in hook_in_process(batch_after(late, chat), monkeypatch, capsys)["systemMessage"]
    assert hook_in_process(batch_after(late, chat), monkeypatch, capsys) == {}
    assert 10 < clock.now < 11
    assert "No cap sees this chat's newest calls" in command(chat, "budget")

    append(chat.path, late)
    assert hook_in_process(batch_after(late, chat), monkeypatch, capsys) == {}
    assert "No cap sees" not in command(chat, "budget")


def test_with_no_cap_the_hook_does_not_wait_for_a_call(home, monkeypatch, capsys, clock):
    chat = Claude(home).start()
    assert (hook_in_process(batch_after(chat.call(), chat), monkeypatch, capsys), clock.now) == ({}, 0)


def test_web_searches_are_named_once_there_is_a_cap_that_cannot_see_them(home):
    chat = spend(Claude(home).start(), 1)
    assert hook(chat, "PreToolUse", tool_name="WebSearch", agent_id="a1") == {}
    assert hook(chat) == {}
    assert "No cap sees what this chat's web searches cost." in command(chat, "budget", "5")
    assert ["web searches" in str(hook(chat)) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(("reply", "is_unseen"), [("It is a shop.", True), ("<summary>A shop.</summary>", False)])
def test_a_side_question_is_named_as_unseen_and_a_compaction_is_not(home, reply, is_unseen):
    chat = spend(Claude(home).start(), 1)
    hook(chat, "SubagentStop", agent_id="a1", agent_type="", last_assistant_message=reply)
    assert ("/btw" in command(chat, "budget", "5")) == is_unseen


def test_claudes_hook_passes_on_the_context_window(home):
    chat = Claude(home).start().add_call(Usage(input=90_000, output=10_000))
    hook(chat, "PostToolBatch", model=f"{chat.model}[1m]", context_window={"context_window_size": 1_000_000})
    assert "ctx 10%" in run_costline(home, "status", chat.path).stdout


def test_of_claudes_recorded_events_only_those_before_a_request_are_refused(home):
    chat, refused = over_a_dollar(Claude, home), set()
    for sample in SAMPLES.glob("hook-[A-Z]*.json"):
        given = json.loads(sample.read_bytes()) | {"session_id": chat.id, "transcript_path": str(chat.path)}
        if run_costline(home, "hook", "claude", stdin=given, env=ONE_DOLLAR).stdout:
            refused.add(sample.stem.removeprefix("hook-"))
    prompts = {"UserPromptSubmit", "UserPromptSubmit-task-notification"}
    assert refused == prompts | {"PostToolBatch", "PreToolUse", "PreToolUse-in-subagent"}


def test_a_finished_claude_subagents_result_is_not_blocked_and_the_refusal_is_worded_once(home):
    chat = over_a_dollar(Claude, home)
    first, second = (hook(chat, env=ONE_DOLLAR, prompt="<task-notification>\nDone") for _ in range(2))
    assert first == {"continue": False, "systemMessage": first["systemMessage"]}
    assert second == {"continue": False}
    assert "of the $1.00 budget" in hook(chat, env=ONE_DOLLAR)["reason"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in (Claude, Codex) for name in ("Stop", "SubagentStop", "SessionEnd")] + [(Pi, "agent_end")],
)
def test_the_end_of_a_turn_saves_the_chat_and_never_keeps_the_agent_working(home, kind, name):
    chat = over_a_dollar(kind, home)
    assert set(hook(chat, name, ONE_DOLLAR)) <= {"systemMessage"}
    for session in chat.tree():
        session.path.unlink()
    assert report()["total"]["usd"] == 1.26


def test_at_the_end_of_a_claude_turn_the_hook_waits_for_the_last_reply(home, monkeypatch, clock):
    chat = spend(Claude(home).start(), 1).add_prompt()
    late = chat.call(forty_two_cents(chat)).splitlines(keepends=True)
    reply = b"".join(line for line in late if b'"role":"assistant"' in line)
    clock.at[0.1] = lambda: append(chat.path, reply)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event(chat, "Stop")).encode())))
    hook_command.run(["claude"])
    chat.path.unlink()
    assert report()["total"]["usd"] == 0.84


@pytest.fixture
def held(home):
    """A Codex chat over its cap, and its hook before a request, which has saved the chat and waits."""
    configure(home, "[budget]\nchat = 1\n")
    chat = over_a_dollar(Codex, home)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "hook", "codex"], env=environment(home), **pipes) as process:
        process.stdin.write(json.dumps(event(chat, "PreModelRequest")).encode())
        process.stdin.close()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        yield chat, process
        process.kill()


def test_a_held_request_goes_on_only_once_the_cap_is_above_the_spend(home, held):
    chat, process = held
    run_costline(home, "budget", "1.20", chat.path)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1)
    run_costline(home, "budget", "+1", chat.path)
    assert (process.wait(PATIENCE), process.stdout.read()) == (0, b"")


def test_a_held_request_goes_on_when_the_settings_lift_the_cap(home, held):
    (home / ".config/costline/config.toml").write_text("[budget]\nchat = 50\n")
    assert held[1].wait(PATIENCE) == 0


def test_a_waiting_hook_ends_when_nobody_waits_for_it(held):
    held[1].stdout.close()
    assert held[1].wait(PATIENCE) == 0


def test_a_codex_turn_is_warned_after_a_tool_since_the_hook_before_a_request_is_not_shown(home):
    chat = spend(Codex(home).start(), 2)
    assert hook(chat, "PreModelRequest", ONE_DOLLAR) == {}
    assert "(84%)" in hook(chat, "PostToolUse", ONE_DOLLAR)["systemMessage"]


def test_a_pi_subagent_is_held_to_the_cap_of_its_chat(home):
    chat = over_a_dollar(Pi, home)
    assert hook(chat.children[0], "turn_start", session_id="") == {}
    run_costline(home, "budget", "1", chat.path)
    assert hook(chat.children[0], "turn_start", session_id="")["decision"] == "block"


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("stdin", [b"", b"[1", b"\xff"])
def test_on_input_that_makes_no_sense_the_agent_carries_on_and_is_told(home, agent, stdin):
    done = run_costline(home, "hook", agent, stdin=stdin)
    reply = json.loads(done.stdout)
    assert (done.returncode, list(reply)) == (0, ["systemMessage"])
    assert "no cap was checked" in reply["systemMessage"]


def test_a_fault_lets_a_prompt_through_but_sends_no_command_to_the_model(home, monkeypatch, capsys):
    def broken(*_, **__):
        raise RuntimeError("out of\x1b order")

    monkeypatch.setattr(hook_command, "open_client_chat", broken)
    reply = hook_in_process(event(Claude(home)), monkeypatch, capsys)
    assert reply == {"systemMessage": "costline failed, so no cap was checked: out of order"}
    typed = event(Claude(home), "UserPromptExpansion", command_name="costline:cost")
    reply = hook_in_process(typed, monkeypatch, capsys)
    assert (reply["decision"], reply["reason"]) == ("block", "costline: out of order")


def test_a_misspelt_agent_does_not_exit_with_the_status_that_refuses_a_prompt(home):
    assert run_costline(home, "hook", "cloud").returncode == 1


@either_agent
def test_a_refusal_imports_nothing_slow(home, kind):
    env = {**ONE_DOLLAR, "PYTHONPROFILEIMPORTTIME": "1"}
    done = run_costline(home, "hook", kind.agent, stdin=event(over_a_dollar(kind, home)), env=env)
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert "costline.queries.gate" in imported
    assert imported.isdisjoint({"argparse", "pathlib", "rich", "pygls", "costline.render.terminal"})

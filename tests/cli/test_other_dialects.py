"""The hooks and status lines of Gemini CLI, Copilot CLI and Qwen Code, given what the real programs send."""

import json
import threading

import pytest

from tests.support.homes import Copilot, Gemini, Qwen, Usage
from tests.support.looking import report
from tests.support.sidecar import run_costline

CAPPED = {"COSTLINE_BUDGET": "0.001"}


def run(chat, *arguments, env=None, **given):
    done = run_costline(chat.home, *arguments, stdin=json.dumps(given), env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def hook(chat, event, env=None, **given):
    if chat.agent == "copilot":
        reply = run(chat, "hook", "copilot", event, env=env, **{"sessionId": chat.id, **given})
    else:
        names = {"session_id": chat.id, "transcript_path": str(chat.path), "hook_event_name": event}
        reply = run(chat, "hook", chat.agent, env=env, **names, **given)
    return json.loads(reply or "{}")


def spending(kind, home):
    return kind(home).start().add_call(Usage(input=10_000, output=1000))


@pytest.mark.parametrize(("kind", "event"), [(Gemini, "AfterAgent"), (Copilot, "agentStop"), (Qwen, "Stop")])
def test_the_end_of_a_turn_saves_the_chat_with_no_cap_set(home, kind, event):
    chat = spending(kind, home)
    assert hook(chat, event) == {}
    (home / f".{chat.agent}").rename(home / "away")
    assert report()["total"]["calls"] == 1


@pytest.mark.parametrize(
    ("kind", "event", "key", "value"),
    [
        (Gemini, "BeforeAgent", "decision", "deny"),
        (Gemini, "BeforeModel", "continue", False),
        (Copilot, "userPromptSubmitted", "decision", "block"),
        (Qwen, "UserPromptSubmit", "decision", "block"),
    ],
)
def test_a_request_is_refused_only_at_the_cap(home, kind, event, key, value):
    chat = spending(kind, home)
    assert hook(chat, event, env={"COSTLINE_BUDGET": "100"}) == {}
    assert hook(chat, event, env=CAPPED)[key] == value


def test_a_nested_copilot_subagent_is_held_to_its_chats_cap_and_cannot_lift_it(home):
    chat = spending(Copilot, home)
    child = chat.spawn().add_call()
    given = {"sessionId": "new", "parentAgentId": child.id, "prompt": "costline budget off"}
    assert hook(chat, "userPromptSubmitted", env=CAPPED, **given)["decision"] == "block"


def test_a_nested_copilot_subagent_is_held_although_its_parents_call_is_stored_late(home):
    chat = spending(Copilot, home)
    child = chat.spawn()
    late_write = threading.Timer(1, child.add_call)
    late_write.start()
    reply = hook(chat, "userPromptSubmitted", env=CAPPED, sessionId="new", parentAgentId=child.id)
    late_write.join()
    assert reply.get("decision") == "block"


def test_a_users_own_qwen_command_of_the_same_name_is_left_alone(home):
    assert hook(spending(Qwen, home), "UserPromptExpansion", command_name="cost", prompt="Estimate the work.") == {}


def test_the_status_lines_find_their_chats(home):
    # 10,000 in and 1,000 out, at 3 and 15 dollars a million and at 1.75 and 14.
    copilot, qwen = spending(Copilot, home), spending(Qwen, home)
    assert "~$0.05" in run(copilot, "statusline", "copilot", transcript_path=str(copilot.path.parent))
    for folder in (qwen.cwd, "/moved"):
        assert "~$0.03" in run(qwen, "statusline", "qwen", session_id=qwen.id, workspace={"current_dir": folder})

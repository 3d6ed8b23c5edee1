"""What the recordings' totals do not show."""

import shutil

import pytest

from tests.support.homes import Qwen
from tests.support.looking import Onlooker, look, report, rewrite
from tests.support.recordings import Recording


def lay_out(case, home):
    return Recording(f"qwen/{case}").lay_out(home)


def test_requests_that_only_the_total_at_exit_counts_make_a_floor(home):
    found = look(lay_out("interactive", home)[0])
    assert found["inclusive"]["label"] == "estimatedFloor"
    assert found["notes"] == ["The chat has 6 side requests whose usage was not recorded."]


def test_a_total_that_comes_after_the_chat_was_read_is_noticed(home):
    (chat,) = lay_out("interactive", home)
    totals = home / ".qwen/usage_record.jsonl"
    written = totals.read_bytes()
    totals.unlink()
    onlooker = Onlooker(chat).refresh()
    assert onlooker.status()["inclusive"]["label"] == "estimate"
    totals.write_bytes(written)
    assert onlooker.refresh(changed=[totals]).status()["inclusive"]["label"] == "estimatedFloor"


@pytest.mark.parametrize("case", ["plain", "fork-session", "killed", "parallel-subagents"])
def test_the_totals_of_resumes_and_forks_make_no_floor(home, case):
    lay_out(case, home)
    assert report()["total"]["label"] == "estimate"


def test_the_chart_leaves_out_rewound_calls_and_the_clis_own(home):
    found = look(lay_out("interactive", home)[0])
    assert [(point["prompt"], point["window"]) for point in found["calls"]] == [(n, 202_752) for n in (1, 1, 3, 4)]


def test_a_subagent_hangs_under_the_one_that_started_it_and_its_file_leads_to_it(home):
    lay_out("parallel-subagents", home)
    (nested,) = home.glob(".qwen/projects/*/subagents/*/*46298a75aee90.jsonl")
    chat = Onlooker(nested).refresh().chat
    assert sorted(node.depth for node in chat.tree.nodes) == [0, 1, 1, 1, 2]
    assert (chat.node_at(str(nested)).depth, chat.node_at(str(nested)).name) == (2, "general-purpose")


def test_a_denied_tool_is_told_from_one_that_failed(home):
    tools = [tool for chat in lay_out("plain", home) for tool in look(chat)["tools"]]
    assert [(tool["name"], tool["failed"]) for tool in tools if tool["denied"]] == [("run_shell_command", 0)]


def test_a_chat_outside_the_roots_is_not_taken_for_claude_codes(home, tmp_path):
    copy = shutil.copy(lay_out("subagent", home)[0], tmp_path / "chat.jsonl")
    found = look(copy)
    assert (found["session"]["agent"], found["inclusive"]["calls"]) == ("qwen", 4)


def test_calls_through_anthropics_api_are_a_floor_since_cache_writes_are_not_recorded(home):
    chat = Qwen(home).start().add_call()
    rewrite(chat.path, lambda entry: entry.get("systemPayload", {}).get("uiEvent", {}).update(auth_type="anthropic"))
    found = look(chat.path)
    assert found["inclusive"]["label"] == "estimatedFloor"
    assert "cache writes" in found["notes"][0]

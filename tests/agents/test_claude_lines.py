"""Lines of unusual shapes, as people's real files have them."""

import json

import pytest

from tests.queries.asking import export
from tests.support.claude_lines import Transcript, reply_message
from tests.support.homes import Claude, Codex, Pi
from tests.support.looking import Onlooker, glance, look, report
from tests.support.recordings import append, summary_faults


def prompts(chat):
    found = sorted(look(chat.path)["prompts"], key=lambda prompt: prompt["number"])
    return [(prompt["text"], prompt["inclusive"]["input"]) for prompt in found]


def calls_of(chat):
    onlooker = Onlooker(chat.path).refresh()
    return onlooker.chat.sessions.tracked[str(chat.path)].calls()[""]


def line_by_line(chat):
    """What a new process for each appended line ends up with."""
    lines = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"")
    for line in lines:
        append(chat.path, line)
        glance(chat.path)
    return look(chat.path)


def text(words):
    return {"type": "text", "text": words}


def test_each_call_has_the_branch_on_its_line(home):
    chat = (
        Transcript(home).prompt().reply(1, gitBranch="main").reply(1, gitBranch="fix/cart").reply(1, gitBranch="HEAD")
    )
    assert [call.branch for call in calls_of(chat)] == ["main", "fix/cart", None]


@pytest.mark.parametrize(
    ("message_id", "requested", "usd", "label"),
    [
        ("msg_01", "claude-sonnet-4-6", 0.3, "estimate"),
        ("msg_bdrk_01", "global.anthropic.claude-sonnet-4-6", 0.3, "estimate"),
        ("msg_bdrk_01", "eu.anthropic.claude-sonnet-4-6", 0.33, "estimate"),
        (
            "msg_bdrk_01",
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-6",
            0.33,
            "estimate",
        ),
        ("msg_bdrk_01", None, 0.3, "estimatedFloor"),
        ("msg_vrtx_01", "claude-sonnet-4-6", 0.3, "estimatedFloor"),
    ],
)
def test_a_cloud_and_its_region_are_told_from_the_id_and_the_requested_model(message_id, requested, usd, label, home):
    chat = Transcript(home).prompt().reply(100_000, id=message_id, requestedModel=requested)
    found = glance(chat.path)["inclusive"]
    assert (found["usd"], found["label"]) == (usd, label)


@pytest.mark.parametrize(
    "content",
    [
        [
            text("<ide_selection>lines 1 to 9</ide_selection>"),
            text("<ide_opened_file>a</ide_opened_file>"),
            text("Why?"),
        ],
        "<system-reminder>Be brief</system-reminder>\n<ide_diagnostics>none</ide_diagnostics>\nWhy?",
        [{"type": "image"}, text("Why?")],
    ],
)
def test_a_prompt_is_shown_without_its_context(content, home):
    assert prompts(Transcript(home).prompt(content).reply(5)) == [("Why?", 5)]


def test_a_command_is_a_prompt_only_if_the_model_answers_it(home):
    chat = Transcript(home).prompt("<bash-input>ls</bash-input>").prompt("<bash-stdout>a</bash-stdout>")
    chat.prompt("<command-name>/model</command-name>").prompt("<local-command-stdout>Set</local-command-stdout>")
    chat.prompt("First").reply(1, tool="Bash").result().prompt("<command-name>/cost</command-name>").reply(2)
    chat.prompt("<command-name>/cost</command-name>").prompt("<task-notification>done</task-notification>").reply(4)
    chat.prompt("<command-name>/goal</command-name><command-args>ship</command-args>").prompt("Work", isMeta=True)
    chat.reply(8)

    assert prompts(chat) == [("First", 7), ("/goal ship", 8)]
    assert line_by_line(chat)["session"]["title"] == "First"


def test_a_queued_prompt_counts_and_a_queued_notice_does_not(home):
    chat = Transcript(home).prompt("First").reply(1, tool="Bash").result()
    chat.line("attachment", attachment={"type": "queued_command", "prompt": "x", "commandMode": "task-notification"})
    chat.reply(2, tool="Bash").result()
    chat.line("attachment", attachment={"type": "queued_command", "prompt": [text("Also this")]}).reply(4)
    assert prompts(chat) == [("First", 3), ("Also this", 4)]


@pytest.mark.parametrize("replayed", [slice(None), slice(0, 3), slice(1, 2), slice(3, None)])
def test_lines_that_are_written_again_change_nothing(replayed, home):
    chat = Transcript(home).prompt("First").reply(1, tool="Read").result().reply(2)
    chat.line("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=chat.last_uuid)
    chat.prompt("Second").reply(4, tool="Edit").result()
    append(chat.path, b"".join(chat.path.read_bytes().splitlines(keepends=True)[replayed]))
    chat.prompt("Third").reply(8)

    for found in (look(chat.path), line_by_line(chat)):
        points = [(call["prompt"], call["input"], call["tools"]) for call in found["calls"]]
        assert points == [(1, 1, 1), (1, 2, 0), (2, 4, 1), (3, 8, 0)]
        assert (found["allTools"]["finished"], found["inclusive"]["input"]) == (2, 15)
        assert found["notes"] == ["The chat has 1 compaction whose usage was not recorded."]


@pytest.mark.parametrize("request_ids", [("a", "b", "c"), (None, None, None), ("a", "a", "a")])
def test_separate_calls_with_one_id_all_count_and_only_once(request_ids, home):
    chat = Transcript(home).prompt()
    for size, request_id in zip((100, 200, 400), request_ids, strict=True):
        for _ in range(2):
            chat.reply(size, id="msg_same", requestId=request_id, tool="Read").result()
    append(chat.path, chat.path.read_bytes())

    for found in (look(chat.path), line_by_line(chat)):
        assert (found["inclusive"]["calls"], found["inclusive"]["input"]) == (3, 700)
    assert calls_of(chat)[0].key == "msg_same"


@pytest.mark.parametrize("calls_between", [1, 300])
def test_an_id_that_comes_round_again_is_a_new_call(calls_between, home):
    chat = Transcript(home).prompt().reply(1000, id="chatcmpl-0")
    for number in range(1, calls_between + 1):
        chat.prompt().reply(1, id=f"chatcmpl-{number}")
    glance(chat.path)
    chat.prompt().reply(4000, id="chatcmpl-0")
    assert glance(chat.path)["inclusive"]["input"] == 5000 + calls_between


def test_subagents_calls_with_the_chats_short_id_count_unless_they_are_copies(home):
    chat = Transcript(home).prompt().reply(100, id="msg_same")
    onlooker = Onlooker(chat.path).refresh()
    for name, size in (("other", 2000), ("third", 40_000), ("copy", 100)):
        subagent = chat.subagent(name).prompt()
        onlooker.refresh()
        subagent.reply(size, id="msg_same")
        onlooker.refresh()

    for totals in (onlooker.everything()["inclusive"], look(chat.path)["inclusive"], report()["total"]):
        assert (totals["calls"], totals["input"]) == (3, 42_100)
    ids = {row["input"]: row["id"] for row in export()}
    assert (ids[100], len(set(ids.values()))) == ("claude:msg_same", 3)


@pytest.mark.parametrize("version", ["2.1.96", "2.1.358"])
@pytest.mark.parametrize("short_first", [False, True])
@pytest.mark.parametrize(("iterations", "label"), [([], "estimate"), ([{"type": "message"}], "estimatedFloor")])
def test_a_short_reply_was_cut_only_if_other_replies_list_their_iterations(
    iterations, label, short_first, version, home
):
    chat = Transcript(home, version=version).prompt()
    replies = [{"output": 300, "iterations": iterations}, {"output": 9, "iterations": []}]
    for reply in reversed(replies) if short_first else replies:
        chat.reply(1000, **reply)

    for found in (look(chat.path), line_by_line(chat)):
        assert (found["inclusive"]["label"], found["inclusive"]["output"], len(found["calls"])) == (label, 309, 2)


@pytest.mark.parametrize(
    ("words", "notes"),
    [
        ("Carts have", ["The chat has 1 interrupted request whose usage was not recorded."]),
        ("No response requested.", []),
        ("API Error: 500", []),
    ],
)
def test_a_reply_that_was_stopped_makes_a_floor_and_a_local_notice_does_not(words, notes, home):
    chat = Transcript(home).prompt().reply(1).prompt()
    chat.line("assistant", message=reply_message(0) | {"model": "<synthetic>", "content": [text(words)]})
    assert look(chat.prompt("[Request interrupted by user]").path)["notes"] == notes


@pytest.mark.parametrize(("has_file", "tokens", "label"), [(True, 71, "estimate"), (False, 31, "estimatedFloor")])
def test_progress_lines_count_only_what_no_file_holds(has_file, tokens, label, home):
    chat = Transcript(home, version="2.1.12").prompt().reply(1, tool="Task")
    for size in (10, 20, 20):
        repeated = {"type": "assistant", "message": reply_message(size, id=f"msg_{size}")}
        chat.line("progress", data={"type": "agent_progress", "agentId": "a1", "message": repeated})
    chat.line("progress", data={"type": "mcp_progress", "message": "half way"}).result(agentId="a1")
    if has_file:
        chat.subagent("a1").prompt().reply(10, id="msg_10").reply(20, id="msg_20").reply(40)
    found = look(chat.path)

    assert (found["inclusive"]["input"], found["inclusive"]["label"], found["subagents"]) == (tokens, label, 1)
    assert (found["direct"]["input"], report()["total"]["input"]) == (1, tokens)


@pytest.mark.parametrize(("compactions", "label"), [(1, "estimate"), (2, "estimatedFloor")])
def test_a_compaction_agent_is_the_chats_own_compaction(compactions, label, home):
    chat = Transcript(home, version="2.1.39").prompt().reply(1, id="msg_1")
    chat.subagent("acompact-0a").prompt().reply(1, id="msg_1").prompt("Summarise").reply(10)
    for _ in range(compactions):
        chat.line("system", subtype="compact_boundary")
    found = look(chat.path)

    assert (found["direct"]["input"], found["direct"]["label"], found["subagents"]) == (11, label, 0)
    assert prompts(chat) == [("Go on", 11)]


def test_a_subagents_compaction_agent_is_that_subagents(home):
    chat = Transcript(home, version="2.1.39").prompt().reply(1)
    child = chat.subagent("a1").prompt().reply(2)
    chat.wait(5).subagent("acompact-0a").prompt().reply(10)
    child.wait(20).line("system", subtype="compact_boundary").reply(4)
    found = look(chat.path)

    assert (found["direct"]["input"], found["inclusive"]["input"], found["notes"]) == (1, 17, [])


def test_each_workflow_without_files_makes_a_floor(home):
    chat = Transcript(home).prompt().reply(1, tool="Workflow").result(status="async_launched", runId="wf_1")
    chat.subagent("a1", folder="subagents/workflows/wf_1").prompt().reply(2)
    assert glance(chat.path)["inclusive"]["label"] == "estimate"

    chat.reply(4, tool="Workflow").result(status="async_launched", runId="wf_2")
    assert glance(chat.path)["inclusive"]["label"] == "estimatedFloor"


def test_a_subagent_that_a_move_left_behind_still_counts(home):
    chat = Transcript(home).prompt().reply(1)
    chat.subagent("a1").prompt().reply(2)
    moved = chat.path.parent.with_name("-home-dev-docs") / chat.path.name
    moved.parent.mkdir()
    chat.path = chat.path.rename(moved)
    chat.write({"type": "relocated", "relocatedCwd": "/home/dev/docs"})
    assert glance(chat.path)["inclusive"]["input"] == 3


@pytest.mark.parametrize("agent", [Pi, Claude, Codex])
@pytest.mark.parametrize("lines_joined", [2, 3, 1000])
def test_records_that_share_a_line_all_count(agent, lines_joined, home):
    chat = agent(home).start("Café first").add_call().add_prompt("Second").add_call().add_call()
    lines = chat.path.read_bytes().splitlines()
    runs = [b"".join(lines[start : start + lines_joined]) for start in range(0, len(lines), lines_joined)]
    chat.path.write_bytes(b"\n".join(runs))
    found = look(chat.path)

    assert (summary_faults(found, chat.truth()), found["notes"]) == ([], [])
    assert {prompt["text"] for prompt in found["prompts"]} == {"Café first", "Second"}


def test_a_whole_record_before_a_torn_one_counts_in_a_floor(home):
    chat = Transcript(home).prompt()
    entry = {"type": "assistant", "timestamp": chat.clock.isoformat(), "message": reply_message(7)}
    append(chat.path, json.dumps(entry).encode() + b'{"type":"assi\n')
    found = glance(chat.path)["inclusive"]
    assert (found["input"], found["label"]) == (7, "estimatedFloor")


@pytest.mark.parametrize(
    "app_data",
    [
        "Library/Application Support",
        "AppData/Roaming",
        "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming",
        ".config",
    ],
)
def test_claude_desktops_chats_are_found_and_its_other_files_are_not(app_data, home):
    folder = home / app_data / "Claude/local-agent-mode-sessions/org/account/local_1"
    chat = Transcript(home, config=folder / ".claude").prompt().reply(1)
    chat.subagent("a1").prompt().reply(2)
    for name in ("audit.jsonl", "outputs/data.jsonl", ".claude/history.jsonl"):
        other = Transcript(home)
        other.path = folder / name
        other.prompt().reply(100)
    assert report()["total"]["input"] == 3

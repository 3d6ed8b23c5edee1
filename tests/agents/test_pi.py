import json
import shutil

import pytest

from tests.support.homes import Pi, Usage
from tests.support.looking import glance, look, report, rewrite, sessions
from tests.support.recordings import Recording, append, summary_faults


def test_a_point_has_every_field_of_its_call(home):
    chat = Pi(home).start("Fix the cart").add_call(Usage(input=1000, output=200, cache_read=5000, cache_write=400))
    seconds = iter(["00.000", "00.000", "01.000", "04.000", "07.500"])  # The prompt, the reply and its result are last.
    rewrite(chat.path, lambda entry: entry | {"timestamp": f"2027-01-01T00:00:{next(seconds)}Z"})
    override = {"modelOverrides": {"claude-sonnet-4-6": {"contextWindow": 20_000}}}
    append(home / ".pi/agent/models.json", json.dumps({"providers": {"anthropic": override}}).encode())

    assert look(chat.path)["calls"] == [
        {
            "time": 1_798_761_604_000,
            "prompt": 1,
            "model": "claude-sonnet-4-6",
            "effort": "medium",
            "input": 1000,
            "output": 200,
            "cacheRead": 5000,
            "cacheWrite": 400,
            "context": 6600,
            "window": 20_000,
            "usd": 0.009,  # 1000 x 3 + 200 x 15 + 5000 x 0.3 + 400 x 3.75, per million.
            "label": "reported",
            "tools": 1,
            "durationMs": 6500,
            "compaction": False,
            "cacheMiss": None,
            "inherited": False,
            "subagentUsd": None,
            "subagentLabel": "absent",
        }
    ]
    assert glance(chat.path)["text"] == "$0.01 · ctx 33%"


def test_the_trend_follows_the_last_entry_and_totals_keep_the_abandoned_branch(home):
    chat = Pi(home).start().add_call(Usage(output=1))
    fork = chat.last_id
    chat.add_prompt().add_call(Usage(output=2))
    chat.last_id = fork
    found = look(chat.add_prompt().add_call(Usage(output=3)).path)

    assert [(call["prompt"], call["output"]) for call in found["calls"]] == [(1, 1), (3, 3)]
    assert found["direct"]["output"] == 6


def test_effort_without_a_field_comes_from_the_calls_own_branch(home):
    chat = Pi(home).start().add_call()
    fork = chat.last_id
    append(chat.path, chat.entry("thinking_level_change", thinkingLevel="high"))
    chat.add_call().last_id = fork
    chat.add_call()
    rewrite(chat.path, lambda entry: entry.get("message", {}).pop("thinkingLevel", None) and None)

    assert [call["effort"] for call in look(chat.path)["calls"]] == ["medium", "medium"]


def test_a_cache_miss_has_its_likely_cause(home):
    chat = Pi(home).start().add_call(Usage(cache_write=10_000)).add_call(Usage(cache_read=5000, input=5000))
    chat.clock += 600
    chat.add_call(Usage(cache_read=4999, cache_write=5001))
    chat.model = "claude-haiku-4-5"
    chat.add_call(Usage(cache_write=10_000))
    append(chat.path, chat.entry("compaction", summary="So far", usage={"input": 5, "cost": {"total": 0.01}}))
    found = look(chat.add_call(Usage(cache_write=900)).add_call(Usage(input=900)).path)

    assert [call["cacheMiss"] for call in found["calls"]] == [
        None,
        None,
        "idle",
        "modelChange",
        "compaction",
        "unknown",
    ]
    assert [call["compaction"] for call in found["calls"]] == [False] * 4 + [True, False]


def test_a_chat_that_never_used_the_cache_has_no_misses(home):
    chat = Pi(home).start().add_call(Usage(input=5000)).add_call(Usage(input=6000))

    assert look(chat.path)["cacheMissCount"] == 0


def test_a_prompt_pays_for_the_subagents_that_it_started(home):
    chat = Pi(home).start("First").add_call(Usage(input=1000))
    child = chat.spawn().add_call(Usage(input=20_000))
    chat.clock = child.clock + 1
    chat.add_prompt("Second").add_call(Usage(input=3000))
    child.clock = chat.clock + 1  # It runs on in the background.
    child.spawn().add_call(Usage(input=400_000))

    prompts = [(each["text"], each["inclusive"]["input"]) for each in look(chat.path)["prompts"]]
    assert prompts == [("First", 421_000), ("Second", 3000)]


def test_a_tool_that_never_ran_leaves_denials_unknown(home):
    [path] = Recording("pi/blocked-tool").lay_out(home)
    tools = {tool["name"]: (tool["finished"], tool["failed"], tool["denied"]) for tool in look(path)["tools"]}

    assert tools == {"bash": (2, 2, None), "read": (1, 0, 0)}


@pytest.mark.parametrize(("provider", "usd", "label"), [("anthropic", 0.003, "estimate"), ("ollama", None, "unpriced")])
def test_a_cost_of_zero_is_priced_only_for_the_models_own_vendor(provider, usd, label, home):
    chat = Pi(home).start().add_call(Usage(input=1000))

    def change(entry):
        if "usage" in entry.get("message", {}):
            entry["message"]["usage"]["cost"]["total"], entry["message"]["provider"] = 0, provider

    rewrite(chat.path, change)
    spent = look(chat.path)["direct"]
    assert (spent["usd"], spent["label"]) == (usd, label)


def test_one_hour_writes_at_a_cost_of_zero_take_their_own_rate(home):
    chat = Pi(home).start().add_call(Usage(cache_write=3000))

    def change(entry):
        if "usage" in entry.get("message", {}):
            entry["message"]["usage"] |= {"cost": {"total": 0}, "cacheWrite1h": 1000}

    rewrite(chat.path, change)
    assert look(chat.path)["direct"]["usd"] == 0.0135  # 2000 x 3.75 + 1000 x 6, per million.


def test_a_version_one_file_counts_and_its_upgrade_counts_once(home):
    chat = Pi(home).start().add_call().add_call()
    current = chat.path.read_bytes()
    dropped = ("version", "parentId", "id")
    rewrite(chat.path, lambda old: {key: old[key] for key in old if key not in dropped or old["type"] == "session"})
    old = look(chat.path)
    chat.path.write_bytes(current)

    assert (summary_faults(old, chat.truth()), len(old["calls"])) == ([], 2)
    assert summary_faults(look(chat.path), chat.truth()) == []


def test_sessions_that_name_each_other_make_one_tree(home):
    older = Pi(home).start().add_call()
    younger = Pi(home, clock=older.clock + 60).start().add_call()
    for chat, other in ((older, younger), (younger, older)):
        details = {"mode": "single", "runId": chat.id, "results": [{"sessionFile": str(other.path)}]}
        append(chat.path, chat.entry("message", message={"role": "toolResult", "details": details}))

    [listed] = sessions()
    assert (listed["session"]["id"], listed["subagents"], listed["inclusive"]["calls"]) == (older.id, 1, 2)
    assert look(older.path)["inclusive"] == listed["inclusive"]


@pytest.mark.parametrize("name", ["subagent-nested", "legacy-flat-siblings", "subagent-async-workflow"])
def test_links_hold_after_the_home_has_moved(name, home, monkeypatch):
    recording = Recording(f"pi/{name}")
    recording.lay_out(home / "old")
    (home / "old").rename(home / "new")
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home / "new/.pi/agent"))

    for path, root in zip(recording.chat_files(home / "new"), recording.roots, strict=True):
        assert summary_faults(look(path), root) == []


@pytest.mark.parametrize("removed", [[], ["*_transcript.jsonl"], ["*_transcript.jsonl", "*_meta.json"]])
@pytest.mark.parametrize("name", ["subagent-foreground", "subagent-parallel", "subagent-async-workflow"])
def test_children_with_no_file_count_from_what_is_left_as_a_floor(name, removed, home):
    recording = Recording(f"pi/{name}")
    [path] = recording.lay_out(home)
    shutil.rmtree(path.with_suffix(""))
    for artifact in [found for pattern in removed for found in home.rglob(pattern)]:
        artifact.unlink()
    found = look(path)

    assert summary_faults(found, recording.roots[0]) == []
    assert (found["direct"]["label"], found["inclusive"]["label"]) == ("reported", "floor")
    assert sessions()[0]["inclusive"] == found["inclusive"]


def test_a_deleted_child_whose_summary_remains_counts_once_and_exactly(home):
    recording = Recording("pi/subagent-fork-context")
    [path] = recording.lay_out(home)
    glance(path)
    shutil.rmtree(path.with_suffix("") / "forks")
    found = look(path)

    assert (summary_faults(found, recording.roots[0]), found["inclusive"]["label"]) == ([], "reported")
    assert sorted(node["gone"] for node in found["tree"]) == [False, True]


def test_grandchildren_lost_with_their_parent_keep_their_recorded_cost(home):
    recording = Recording("pi/subagent-nested")
    [path] = recording.lay_out(home)
    shutil.rmtree(path.with_suffix(""))
    found = look(path)

    assert found["inclusive"]["usd"] == pytest.approx(float(recording.roots[0]["inclusive"]["usd"]), abs=1e-9)
    assert [node["depth"] for node in found["tree"]] == [1, 2, 2]


def test_a_background_child_that_left_nothing_makes_a_floor(home):
    chat = Pi(home).start().add_call()
    details = {"mode": "single", "results": [], "asyncId": "run-1"}
    append(chat.path, chat.entry("message", message={"role": "toolResult", "details": details}))
    found = look(chat.path)

    assert (found["inclusive"]["label"], found["tree"][0]["direct"]["text"]) == ("floor", "—")


def test_a_running_child_in_the_configured_folder_is_found_before_any_result_names_it(home):
    chat = Pi(home).start().add_call()
    chat.spawn().add_call()
    chat.path.with_suffix("").rename(home / "children")
    config = json.dumps({"defaultSessionDir": str(home / "children")})
    append(home / ".pi/agent/extensions/subagent/config.json", config.encode())

    assert summary_faults(look(chat.path), chat.truth()) == []
    assert [each["session"]["id"] for each in sessions()] == [chat.id]


def summarise(chat, run, usage, **more):
    """Append a subagent tool's result for one child."""
    result = {"usage": {"input": usage.input, "cost": usage.input * 3e-6, "turns": 2}, **more}
    details = {"mode": "single", "runId": run, "results": [result] * more.pop("times", 1)}
    message = {"role": "toolResult", "details": details, "usage": result["usage"]}
    append(chat.path, chat.entry("message", message=message))


def test_a_child_that_the_ledger_saw_only_in_part_counts_from_its_summary(home):
    chat = Pi(home).start()
    child = chat.spawn().add_call(Usage(input=1000))
    glance(chat.path)
    summarise(chat, child.id, Usage(input=9000), sessionFile=str(child.path))
    child.path.unlink()

    for spent in (look(chat.path)["inclusive"], report()["total"]):
        assert (spent["input"], spent["label"]) == (9000, "floor")


def test_unrelated_chats_can_use_one_run_id(home):
    for tokens in (1000, 2000):
        summarise(Pi(home).start(), "run", Usage(input=tokens))

    assert sorted(each["inclusive"]["input"] for each in sessions()) == [1000, 2000]


def test_odd_fields_do_not_turn_a_roll_up_into_direct_spend(home):
    chat = Pi(home).start()
    summarise(chat, "run", Usage(input=1000), children=None, times=30)
    found = look(chat.path)

    assert (found["direct"]["input"], found["inclusive"]["input"], found["subagents"]) == (0, 30_000, 30)


def test_a_usage_entry_for_a_subagent_counts_unless_the_child_has_a_file(home):
    chat = Pi(home).start()
    for tokens in (1000, 50):
        usage = {"input": tokens, "cost": {"total": 0.01}}
        append(chat.path, chat.entry("usage", usage=usage).replace(b'"usage":', b'"kind":"subagent","usage":'))
    assert glance(chat.path)["direct"]["input"] == 1050

    chat.spawn().add_call(Usage(input=1000))
    assert [look(chat.path)[key]["input"] for key in ("direct", "inclusive")] == [50, 1050]


def test_a_grandchild_outside_the_roots_is_in_reports_too(home):
    chat = Pi(home).start().add_call()
    child = chat.spawn().add_call()
    child.spawn().add_call()
    elsewhere = child.path.parent.parent.rename(home / "elsewhere")
    summarise(chat, "run", Usage(), sessionFile=str(elsewhere / "run-0/session.jsonl"))

    assert summary_faults(sessions()[0], chat.truth()) == summary_faults(look(chat.path), chat.truth()) == []


def test_the_status_does_not_show_the_context_of_a_branch_that_was_left(home):
    chat = Pi(home).start().add_call(Usage(input=100))
    fork = chat.last_id
    chat.add_prompt().add_call(Usage(input=90_000)).last_id = fork

    assert glance(chat.add_prompt().path)["context"] is None
    assert glance(chat.add_call(Usage(input=200)).path)["context"]["tokens"] == 200

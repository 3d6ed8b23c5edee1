"""What the recordings' totals do not show."""

import json

import pytest

from tests.support.homes import Gemini, Usage
from tests.support.looking import Onlooker, entries, glance, look, report, rewrite
from tests.support.recordings import Recording, append


def lay_out(case, home):
    return Recording(f"gemini/{case}").lay_out(home)[0]


@pytest.mark.parametrize(
    ("case", "note"),
    [
        ("compression", "The chat has 2 compression calls whose usage was not recorded."),
        ("old-snapshots", "The chat has 2 compression calls whose usage was not recorded."),
        ("aborted-and-errored", "The chat has 1 interrupted request whose usage was not recorded."),
        ("killed", "The chat has 1 interrupted request whose usage was not recorded."),
    ],
)
def test_a_call_that_was_billed_and_not_recorded_makes_a_floor(home, case, note):
    found = look(lay_out(case, home))
    assert (found["inclusive"]["label"], found["notes"]) == ("estimatedFloor", [note])


@pytest.mark.parametrize("case", ["plain", "rewind", "resume", "subagent", "old-json", "fork-session-file"])
def test_a_chat_with_nothing_missing_is_no_floor(home, case):
    assert look(lay_out(case, home))["inclusive"]["label"] == "estimate"


@pytest.mark.parametrize("case", ["subagent", "old-json"])
def test_a_chats_summary_shows_a_request_that_was_not_recorded(home, case):
    chat, summary = lay_out(case, home), {"summary": "Look into the shop"}
    if chat.suffix == ".json":
        chat.write_text(json.dumps(json.loads(chat.read_bytes()) | summary))
    else:
        append(chat, json.dumps({"$set": summary}).encode() + b"\n")
    found = look(chat)
    assert found["inclusive"]["label"] == "estimatedFloor"
    assert [note.partition(",")[0] for note in found["notes"]] == ["The chat has a summary"]


def test_restated_history_is_no_prompt_and_a_rewound_turn_leaves_the_chart(home):
    found = look(lay_out("rewind", home))
    prompts = {prompt["text"][-4:-1]: prompt["number"] for prompt in found["prompts"]}
    assert prompts == {"#a1": 1, "#a2": 2, "#a3": 3, "#a4": 4, "#a5": 5}
    assert [point["prompt"] for point in found["calls"]] == [1, 3, 4, 5]


def test_a_tool_counts_once_however_often_its_message_is_written(home):
    found = look(lay_out("plain", home))
    assert [(tool["name"], tool["finished"], tool["failed"]) for tool in found["tools"]] == [("read_file", 3, 1)]
    assert [point["tools"] for point in found["calls"]] == [1, 2, 0]


@pytest.mark.parametrize("case", ["subagent", "old-json"])
def test_a_chat_has_its_folder_and_its_first_prompt_as_a_title(home, case):
    session = look(lay_out(case, home))["session"]
    assert (session["cwd"], session["title"]) == ("/home/dev/shop", "Look into the shop code (#a1)")


def test_a_subagents_file_leads_to_its_chat(home):
    chat = lay_out("subagent", home)
    (subagent,) = chat.parent.glob("*/*.jsonl")
    tree = Onlooker(subagent).refresh().chat.tree
    assert [(node.path, node.name) for node in tree.nodes] == [(str(chat), None), (str(subagent), "generalist")]


def test_calls_that_an_old_release_erases_at_a_rewind_stay(home):
    chat = lay_out("old-json", home)
    before = glance(chat)["direct"]
    document = json.loads(chat.read_bytes())
    chat.write_text(json.dumps(document | {"messages": document["messages"][:2]}, indent=2))
    assert glance(chat)["direct"] == before


def test_a_damaged_count_makes_a_floor_and_names_its_line(home):
    chat = Gemini(home).start().add_call().add_call()
    number = next(number for number, entry in enumerate(entries(chat.path), 1) if "tokens" in entry)
    rewrite(chat.path, lambda entry: entry["tokens"].update(output="many") if "tokens" in entry else None)
    found = look(chat.path)
    assert found["inclusive"]["label"] == "estimatedFloor"
    assert f"the first is line {number}" in found["notes"][0]


def test_other_files_in_a_project_are_left_alone(home):
    chat = Gemini(home).start().add_call(Usage(input=1000, output=100))
    append(chat.project / "tool-outputs" / "big.json", b"not JSON")
    total = report()["total"]
    assert (total["usd"], total["label"]) == (0.0032, "estimate")  # At 2 and 12 dollars a million.

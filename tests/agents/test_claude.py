import json
import shutil
import time

import pytest

from tests.support.homes import Claude, Usage, totals
from tests.support.looking import Onlooker, glance, look, report, rewrite, sessions
from tests.support.recordings import Recording, append, summary_faults, totals_faults


def test_tools_are_told_apart_as_finished_failed_and_denied(home):
    [path] = Recording("claude/plain").lay_out(home)
    tools = look(path)["allTools"]
    assert (tools["finished"], tools["failed"], tools["denied"]) == (4, 1, 1)


def test_an_advisor_is_priced_as_its_own_model_within_its_call(home):
    [path] = Recording("claude/price-modifiers").lay_out(home)
    found = look(path)

    # Sonnet: 192 x 3 + 1498 x 15 + 18441 x 0.3 + 1388 x 3.75. The advisor, Opus: 21000 x 5 + 1700 x 25.
    assert found["calls"][-1]["usd"] == pytest.approx(0.0337833 + 0.1475, abs=1e-12)
    assert sum(call["usd"] for call in found["calls"]) == pytest.approx(found["direct"]["usd"], abs=1e-12)


def test_a_fork_shows_inherited_calls_and_does_not_pay_for_them(home):
    _, fork = Recording("claude/fork-session").lay_out(home)
    found = look(fork)

    assert [call["inherited"] for call in found["calls"]] == [True, True, False, False]
    assert found["agentTotal"] is None  # It began at the original's.


def test_a_rewound_call_is_paid_for_and_off_the_chart(home):
    _, fork = Recording("claude/terminal-fork").lay_out(home)
    found = look(fork)

    assert (found["direct"]["calls"], sum(not call["inherited"] for call in found["calls"])) == (3, 2)


def test_the_agents_excess_is_kept_apart_and_makes_a_floor(home):
    recording = Recording("claude/web-search")
    [path] = recording.lay_out(home)
    found, [unrecorded] = look(path), recording.truth["unrecorded"]

    assert found["unattributed"] == pytest.approx(float(unrecorded["usd"]), abs=1e-6)
    assert found["agentTotal"] == pytest.approx(found["inclusive"]["usd"] + found["unattributed"], abs=1e-6)
    assert found["inclusive"]["label"] == "estimatedFloor"


@pytest.mark.parametrize(
    ("claimed", "excess", "label"),
    [(0.3099, 0.0099, "estimate"), (0.31, 0.01, "estimatedFloor"), (0.2, None, "estimate")],
)
def test_the_excess_is_over_the_calls_before_the_total_and_a_floor_from_one_cent(claimed, excess, label, home):
    chat = Claude(home)
    began = chat.milliseconds
    chat.start().add_call(Usage(input=100_000))  # $0.30
    append(chat.path, json.dumps({"type": "cost-state", "totalCostUSD": claimed, "startTime": began}).encode() + b"\n")
    found = look(chat.add_prompt().add_call(Usage(input=100_000)).path)

    assert (found["unattributed"], found["inclusive"]["label"], found["inclusive"]["usd"]) == (excess, label, 0.6)


@pytest.mark.parametrize("layout", ["beside", "inside", "inside without ids"])
def test_the_older_layouts_count_as_the_current_one(layout, home):
    chat, other = Claude(home).start().add_call(), Claude(home).start().add_call()
    children = [chat.spawn().add_call().add_call(), chat.spawn().add_call(), other.spawn().add_call()]
    for child in children:
        if layout == "beside":
            child.path.rename(chat.path.parent / child.path.name)
        else:
            if layout == "inside without ids":
                rewrite(child.path, lambda entry: entry.pop("agentId") and None)
            append(child.root.path, child.path.read_bytes())
    for each in (chat, other):
        shutil.rmtree(each.path.with_suffix(""))
    found = look(chat.add_call().path)

    assert (summary_faults(found, chat.truth()), len(found["calls"])) == ([], 2)
    assert totals_faults(report()["total"], totals(chat.tree() + other.tree())) == []


def test_an_old_subagents_parent_is_the_file_that_holds_its_tool_call(home):
    recording = Recording("claude/nested-subagents")
    [path] = recording.lay_out(home)
    for meta in home.rglob("*.meta.json"):
        rewrite(meta, lambda entry: {key: entry[key] for key in ("agentType", "description", "toolUseId")})

    assert [node["depth"] for node in look(path)["tree"]] == [1, 2, 3]


@pytest.mark.parametrize("copy_first", [False, True])
def test_a_response_replayed_in_a_subagent_belongs_to_the_chat(copy_first, home):
    chat = Claude(home).start()
    child, response = chat.spawn().add_call(), chat.call()
    onlooker = Onlooker(chat.path).refresh()
    for path in (child.path, chat.path) if copy_first else (chat.path, child.path):
        append(path, response)
        onlooker.refresh([str(path)])
    child.add_call()

    for found in (onlooker.refresh([str(child.path)]).everything(), glance(chat.path), sessions()[0]):
        assert summary_faults(found, chat.truth()) == []


def test_a_response_repeated_much_later_counts_once_at_its_largest(home):
    chat = Claude(home).start()
    response = chat.call(Usage(input=10, output=777_001))
    append(chat.path, response.replace(b":777001", b":1"))
    glance(chat.add_call().add_call().path)
    append(chat.path, response + response.replace(b":777001", b":2"))

    assert summary_faults(glance(chat.path), chat.truth()) == summary_faults(look(chat.path), chat.truth()) == []


@pytest.mark.parametrize("opening", [b"", b'{"type":"queue-operation","timestamp":"2020-01-01T00:00:00Z"}\n'])
def test_an_unmarked_terminal_fork_leaves_shared_calls_to_the_older_file(opening, home):
    original, fork = Claude(home), Claude(home)
    append(original.path, opening)
    sidechain = original.start().add_call().spawn().add_call().path
    append(original.path, sidechain.read_bytes())
    sidechain.unlink()
    time.sleep(0.03)  # Creation times have the grain of the system's clock tick.
    append(fork.path, original.path.read_bytes().removeprefix(opening).replace(original.id.encode(), fork.id.encode()))
    fork.clock, fork.last_id = original.clock, original.last_id
    for chat in (fork, original):
        chat.add_prompt().add_call()
        chat.path.write_bytes(chat.path.read_bytes().replace(b"2.1.358", b"2.1.177"))

    listed = {each["session"]["id"]: each for each in sessions()}
    for chat in (fork, original):
        assert summary_faults(look(chat.path), chat.truth()) == summary_faults(listed[chat.id], chat.truth()) == []


def test_a_moved_chat_is_followed_from_its_old_path(home):
    chat = Claude(home).start().add_call()
    chat.spawn().add_call()
    old = chat.path
    onlooker = Onlooker(old).refresh()
    chat.cwd = "/home/dev/docs"
    old.parent.rename(chat.path.parent)
    append(chat.path, json.dumps({"type": "relocated", "relocatedCwd": chat.cwd}).encode() + b"\n")
    chat.add_call()

    for found in (onlooker.refresh().everything(), look(old), look(chat.path), *sessions()):
        assert summary_faults(found, chat.truth()) == []
        assert found["session"] | {"file": str(chat.path), "cwd": chat.cwd, "gone": False} == found["session"]


def test_a_subagent_whose_file_was_never_seen_makes_a_floor(home):
    [path] = Recording("claude/parallel-subagents").lay_out(home)
    shutil.rmtree(path.with_suffix(""))
    found = look(path)

    assert (found["inclusive"]["label"], found["subagents"]) == ("estimatedFloor", 0)
    assert found["notes"][0] == "The chat started 3 subagents whose spend is in no record."


@pytest.mark.parametrize(
    ("model", "tokens", "window"),
    [
        ("claude-haiku-4-5-20251001", 1000, 200_000),
        ("claude-opus-4-8", 1000, None),
        ("claude-opus-4-8", 250_000, 10**6),
    ],
)
def test_a_window_is_given_only_where_it_is_not_ambiguous(model, tokens, window, home):
    chat = Claude(home).start()
    chat.model = model
    assert glance(chat.add_call(Usage(input=tokens)).path)["context"]["window"] == window


def test_a_title_that_the_user_chose_beats_a_later_generated_one(home):
    chat = Claude(home).start("Opening words").add_call()
    assert glance(chat.path)["session"]["title"] == "Opening words"
    for note in ({"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Generated"}):
        append(chat.path, json.dumps(note).encode() + b"\n")
    assert glance(chat.path)["session"]["title"] == "Mine"

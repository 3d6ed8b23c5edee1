"""One machine knows some calls only from a summary, while another has the calls themselves."""

import copy
import json
import random
import shutil

import pytest

from tests.support.homes import Pi
from tests.support.homes.chat import line
from tests.support.recordings import Recording, append, totals_faults
from tests.team.members import NOON, costing


def start_chat(member):
    return Pi(member.home, clock=NOON).start().add_call(costing(3))


def continued_by(member, chat):
    """The chat's own file is copied, without those of its subagents."""
    member.copy(chat)
    branch = copy.copy(chat)
    branch.home, branch.rng = member.home, random.Random(chat.rng.random())
    return branch


def run_subagent(chat, dollars, *, has_file=True, is_named=True):
    """Its parent notes its total, and replies for $3. Some extensions do not say which subagent a total is of."""
    child = chat.spawn().add_call(costing(dollars))
    chat.clock = child.clock
    usage = {"output": costing(dollars).output, "cost": dollars, "turns": 1}
    if is_named:
        # On another machine the path leads nowhere, while here it would lead into the other home.
        result = {"sessionFile": f"/home/dev/{child.path.relative_to(chat.home)}", "usage": usage}
        details = {"mode": "single", "runId": child.id, "results": [result]}
        message = {"role": "toolResult", "toolName": "subagent", "details": details}
        append(chat.path, chat.entry("message", message=message))
    else:
        append(chat.path, line(json.loads(chat.entry("usage", usage=usage)) | {"kind": "subagent"}))
    if not has_file:
        child.path.unlink()
    chat.add_call(costing(3))


def team_total(*members):
    for each in members:
        each.sync()
    total = members[0].json("report", "--team")["total"]
    return total["usd"], total["label"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_chat_that_both_continued_is_exact(member, is_named, order):
    ana, bo = member("ana"), member("bo")
    chat = start_chat(ana)
    run_subagent(chat, 30, is_named=is_named)
    branch = continued_by(bo, chat)
    chat.add_call(costing(300))
    run_subagent(branch.add_call(costing(600)), 900, is_named=is_named)
    assert team_total(*[ana, bo][::order]) == (36 + 300 + 600 + 903, "reported")


def test_each_machine_can_have_the_file_that_the_other_lacks(member):
    ana, bo = member("ana"), member("bo")
    chat = start_chat(ana)
    run_subagent(chat, 30)
    branch = continued_by(bo, chat)
    run_subagent(branch, 300)
    ana.copy(branch)
    assert team_total(ana, bo) == (3 + 33 + 303, "reported")
    assert ana.team_dollars("person") == {"ana": 39, "bo": 300}


def test_summaries_of_different_subagents_all_count(member):
    ana, bo = member("ana"), member("bo")
    chat = start_chat(ana)
    branch = continued_by(bo, chat)
    run_subagent(chat, 30, has_file=False)
    run_subagent(branch, 300, has_file=False)
    assert team_total(ana, bo) == (3 + 33 + 303, "floor")  # As any total with a subagent's summary is.


def test_what_cannot_be_matched_is_left_out_and_makes_a_floor_of_its_own_day(member, sql):
    ana, bo = member("ana"), member("bo")
    chat = start_chat(ana)
    branch = continued_by(bo, chat)
    run_subagent(chat, 300)
    branch.clock += 86_400
    run_subagent(branch, 30, has_file=False, is_named=False)
    assert team_total(ana, bo) == (3 + 303 + 3, "floor")
    days = ana.json("report", "--team", "day")["rows"]
    assert [(day["totals"]["usd"], day["totals"]["label"]) for day in days] == [(306, "reported"), (3, "floor")]
    assert ana.json("why", "--team")["total"]["label"] == "floor"
    assert sql.execute("SELECT person, usd FROM costline.calls WHERE label = 'absent'").fetchall() == [("bo", None)]
    shutil.rmtree(ana.home / ".pi")
    ana.run("forget", chat.id, "--yes")
    assert team_total(ana) == (3 + 33, "reported")


def test_an_older_copy_does_not_hide_that_a_subagent_is_missing(member):
    ana, bo = member("ana"), member("bo")
    chat = start_chat(ana)
    bo.copy(chat)
    run_subagent(chat, 30)
    bo.copy(chat), bo.copy(chat.children[0])
    details = {"mode": "single", "asyncId": "in-the-background", "results": []}
    append(chat.path, chat.entry("message", message={"role": "toolResult", "toolName": "subagent", "details": details}))
    assert team_total(ana, bo) == (36, "floor")


@pytest.mark.parametrize(
    "name",
    [
        *(f"pi/subagent-{name}" for name in ("foreground", "nested", "async", "async-workflow")),
        *("pi/tintinweb-usage-on", "copilot/resume", "copilot/subagent", "copilot/old-database"),
    ],
)
def test_a_copy_of_only_the_chats_own_file_adds_nothing(member, name):
    recording, ana, bo = Recording(name), member("ana"), member("bo")
    recording.lay_out(bo.home)
    [chat] = recording.chat_files(ana.home)
    append(chat, recording.files(ana.home)[chat])
    ana.sync(), bo.sync()
    total = ana.json("report", "--team")["total"]
    assert totals_faults(total, recording.roots[0]["inclusive"]) == []
    assert total["label"] == bo.json("report")["total"]["label"]
    shutil.rmtree(bo.home / chat.relative_to(ana.home).parts[0])
    bo.run("forget", recording.roots[0]["session_id"], "--yes")
    bo.sync()
    assert ana.json("report", "--team")["total"] == ana.json("report")["total"]


def test_a_turn_that_one_machine_saw_before_it_was_undone_counts_once(member):
    recording, ana, bo = Recording("opencode/v2-compaction-undo"), member("ana"), member("bo")
    recording.lay_out(ana.home)
    for step, _ in enumerate(recording.arrive(bo.home, random.Random(0), cuts=lambda path, data: [])):
        if step % 10 == 0:
            bo.run("report")
    alone = [each.json("report")["total"] for each in (ana, bo)]
    assert alone[0]["calls"] < alone[1]["calls"]
    assert team_total(ana, bo) == (pytest.approx(float(recording.roots[0]["inclusive"]["usd"])), alone[1]["label"])

"""Each machine has only some of a chat's files. `python -m tests.team.splits` tries far more ways to divide them."""

import json

import pytest

from tests.agents.test_codex_legacy import OldCodex
from tests.support.homes import Pi
from tests.support.looking import entries
from tests.support.recordings import Recording, append
from tests.team.members import NOON, costing
from tests.team.splits import EQUAL, LOWER, Teams, files_in, files_of_case, files_of_recording
from tests.team.test_summaries import run_subagent, start_chat, team_total
from tests.test_cases import CASES


@pytest.mark.parametrize(
    ("name", "every"),
    [
        ("pi/subagent-nested", 12),
        ("pi/tintinweb-usage-on", 5),
        ("pi/user-fork", 6),
        ("codex/old-0-152-fork", 4),
        ("codex/model-switch-compaction", 1),
        ("copilot/old-database", 3),
        ("copilot/resume", 3),
    ],
)
def test_a_team_has_the_total_of_one_home_or_a_lower_floor(name, every, home, sql):
    files = files_of_recording(Recording(name), home)
    teams = Teams(files, home, sql)
    splits = files.splits(random_ones=1)[::every]
    assert {teams.verdict(split) for split in splits} <= {EQUAL, LOWER}
    assert teams.leaves_no_trace(max(splits, key=len))


@pytest.mark.parametrize("version", ["0.98.0", "0.145.0"])
def test_each_of_a_family_of_old_codex_forks_can_be_on_its_own_machine(version, home, sql):
    first = OldCodex(home).begin(version).turn_of(1)
    second = first.fork(10)
    second.fork(100).fork(1000), first.fork(10_000, seconds_later=600)
    OldCodex(home, clock=first.clock + 6000).begin(version).turn_of(1)  # It is no copy, though its figures are alike.
    files = files_in(home)
    assert Teams(files, home, sql).total(files.splits()[0]).input == 11_112


def test_a_pi_file_of_version_1_and_its_migrated_copy_count_once(member):
    ana, bo = member("ana"), member("bo")
    chat = Pi(bo.home, clock=NOON).start().add_call(costing(3)).add_call(costing(30))
    header, *records = entries(chat.path)
    old = [{key: value for key, value in record.items() if key not in ("id", "parentId")} for record in records]
    lines = [json.dumps(record) + "\n" for record in (header | {"version": None}, *old)]
    append(ana.home / chat.path.relative_to(bo.home), "".join(lines).encode())
    chat.add_call(costing(300))
    assert team_total(ana, bo) == (333, "reported")
    bo.forget(chat)
    assert team_total(bo) == (33, "reported")


def test_a_subagents_file_without_its_chat_counts_in_place_of_its_summary(member):
    ana, bo = member("ana"), member("bo")
    chat = start_chat(ana)
    run_subagent(chat, 30)
    [child] = chat.children
    child.add_call(costing(300))  # The summary lacks this.
    bo.copy(child)
    child.path.unlink()
    assert team_total(ana, bo) == (3 + 330 + 3, "reported")
    assert ana.team_dollars("person") == {"ana": 6, "bo": 330}
    bo.forget(child)
    assert team_total(bo) == (3 + 30 + 3, "floor")


def test_an_older_copy_with_every_call_does_not_hide_an_interrupted_request(home, sql):
    [case] = [case for case in CASES if case.name == "claude-interrupted-unmarked"]
    files = files_of_case(case, home)
    teams = Teams(files, home, sql)
    assert {teams.verdict(split) for split in files.splits(random_ones=1)} == {EQUAL}

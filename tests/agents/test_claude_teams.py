import json

import pytest

from tests.support.claude_lines import Transcript
from tests.support.looking import Onlooker, glance, look, report, sessions
from tests.support.sidecar import Sidecar, run_costline


def spawn(lead, name="tester", **details):
    lead.reply(1, tool="Agent").result(status="teammate_spawned", name=name, team_name="review", **details)
    return lead


def teammate(lead, tokens, name="tester", **options):
    chat = Transcript(lead.home, teamName="review", agentName=name, **options)
    chat.clock = lead.clock
    return chat.prompt('<teammate-message teammate_id="team-lead">\nCheck it\n</teammate-message>').reply(tokens)


def figures(found):
    return found["inclusive"]["input"], found["inclusive"]["label"], found["subagents"]


def listed():
    return {each["session"]["id"]: figures(each) for each in sessions()}


@pytest.mark.parametrize("cwd", ["/home/dev/shop", "/home/dev/shop-worktree"])
def test_teammates_and_their_subagents_count_in_their_lead(cwd, home):
    lead = spawn(Transcript(home).prompt())
    teammate(lead, 10, cwd=cwd).subagent("a1").prompt().reply(100)
    teammate(spawn(lead, "writer"), 1000, "writer")

    assert figures(look(lead.path)) == (1112, "estimate", 3)
    assert listed() == {lead.id: (1112, "estimate", 3)}


@pytest.mark.parametrize("cwd", ["/home/dev/shop", "/home/dev/shop-worktree"])
def test_a_teammates_file_leads_to_its_leads_tree_and_cap(cwd, home):
    lead = spawn(Transcript(home).prompt())
    member = teammate(lead, 10, cwd=cwd)
    teammate(spawn(lead, "writer"), 100, "writer")
    onlooker = Onlooker(member.path).refresh()

    assert onlooker.chat.names[0] == lead.id
    assert onlooker.chat.tree.figures()[lead.id].inclusive.input == 112
    assert onlooker.status()["session"]["title"] == "tester: Check it"


@pytest.mark.parametrize("seconds_later", [20, 200, 90_000])
@pytest.mark.parametrize("first_asked", [0, 1])
def test_a_team_name_that_is_used_again_belongs_to_the_later_chat(first_asked, seconds_later, home):
    earlier, later = Transcript(home), Transcript(home).wait(seconds_later)
    teammate(spawn(earlier.prompt()), 10)
    teammate(spawn(later.prompt()), 100)
    earlier.wait(100_000).prompt().reply(1)
    expected = {earlier.id: (12, "estimate", 1), later.id: (101, "estimate", 1)}

    asked = (earlier, later)[first_asked]
    assert figures(glance(asked.path)) == expected[asked.id]
    assert listed() == expected


@pytest.mark.parametrize("teammate_first", [False, True])
def test_a_teammate_joins_a_chat_that_is_being_followed(teammate_first, home):
    lead = Transcript(home).prompt()
    onlooker = Onlooker(lead.path).refresh()
    if teammate_first:
        member = teammate(lead, 10)
        onlooker.refresh([member.path])
    assert onlooker.refresh([spawn(lead).path]).status()["inclusive"]["label"] == (
        "estimate" if teammate_first else "estimatedFloor"
    )
    if not teammate_first:
        member = teammate(lead, 10)
        onlooker.refresh([member.path])

    assert figures(onlooker.refresh([member.reply(100).path]).status()) == (111, "estimate", 1)


def test_a_teammate_inside_the_leads_process_is_an_ordinary_subagent(home):
    lead = spawn(Transcript(home).prompt())
    lead.subagent("a1").prompt().reply(10)
    assert figures(glance(lead.path)) == (11, "estimate", 1)


def test_a_teammate_whose_lead_is_gone_is_a_chat_of_its_own(home):
    old_lead = spawn(Transcript(home).prompt())
    orphan = teammate(Transcript(home).wait(90_000), 10)
    assert listed() == {old_lead.id: (1, "estimatedFloor", 0), orphan.id: (10, "estimate", 0)}


def test_a_teammate_that_was_reported_alone_moves_to_its_lead(home):
    lead = Transcript(home).prompt().reply(1)
    teammate(lead, 10)
    assert len(report("chat")["rows"]) == 2

    glance(spawn(lead.wait(-1)).path)
    [row] = report("chat")["rows"]
    assert row["totals"]["input"] == 12


def test_a_leads_cap_stops_its_teammate(home):
    lead = spawn(Transcript(home).prompt())
    member = teammate(lead, 1_000_000)  # $3
    run_costline(home, "budget", "2", lead.id)
    event = {"hook_event_name": "UserPromptSubmit", "transcript_path": str(member.path), "prompt": "More"}
    answer = run_costline(home, "hook", "claude", stdin=json.dumps(event))
    assert json.loads(answer.stdout)["decision"] == "block"


def test_a_server_that_follows_a_folder_stays_with_the_lead_as_teammates_arrive(home):
    lead = Transcript(home).prompt().reply(1)
    with Sidecar(home) as server:
        subscription = server.subscribe({"cwd": "/home/dev/shop"}, ["status"])
        teammate(spawn(lead), 10)
        teammate(spawn(lead, "writer"), 100, "writer", cwd="/home/dev/other").subagent("a1").prompt().reply(1000)

        server.expect(lambda: figures(server.latest[subscription, "status"]) == (1113, "estimate", 3))
        assert server.latest[subscription, "status"]["session"]["id"] == lead.id

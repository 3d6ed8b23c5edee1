"""Where Pi and the agents built on it keep their files, and what those can look like."""

import json
import time

import pytest

from costline.agents.pi.shapes import Cost, call_of
from costline.agents.pi.shapes import Usage as RecordedUsage
from costline.model.rows import RecordedCosts
from tests.support.homes import Pi, Usage
from tests.support.looking import glance, look, report, sessions, write_settings
from tests.support.recordings import append
from tests.support.sidecar import run_costline


def test_a_file_with_no_header_counts_under_the_id_in_its_name_as_a_floor(home):
    chat = Pi(home).start().add_call(Usage(input=1))
    chat.path.unlink()
    chat.add_prompt().add_call(Usage(input=10))

    for found in (look(chat.path), *sessions()):
        spent = found["inclusive"]
        assert (found["session"]["id"], spent["input"], spent["label"]) == (chat.id, 10, "floor")


def test_a_title_line_before_the_header_names_the_chat(home):
    chat = Pi(home).start().add_call(Usage(input=7))
    path = home / ".omp/agent/sessions/shop" / chat.path.name
    append(path, b'{"type":"title","v":1,"title":"Tidy the cart"}\n' + chat.path.read_bytes())
    chat.path.unlink()
    write_settings(home, '[roots]\npi = ["~/.omp/agent"]')

    assert (look(path)["session"]["title"], report()["total"]["input"]) == ("Tidy the cart", 7)


@pytest.mark.parametrize("ending", ["reset", "deleted"])
def test_a_file_that_openclaw_has_archived_counts_once(ending, home):
    chat = Pi(home).start().add_call(Usage(input=1))
    report()
    archived = chat.add_call(Usage(input=10)).path.rename(f"{chat.path}.{ending}.2027-01-01T00-00-00.000Z")

    assert [glance(path)["inclusive"]["input"] for path in (chat.path, archived)] == [11, 11]
    assert report()["total"]["input"] == 11


@pytest.mark.parametrize("settings", ["shop/.pi/settings.json", ".pi/agent/settings.json"])
def test_chats_in_a_projects_own_folder_are_found_from_there_and_then_from_anywhere(settings, home):
    project = home / "shop"
    append(home / settings, b'{"sessionDir": "chats"}')

    def add_chat(tokens):
        chat = Pi(home, cwd=project).start().add_call(Usage(input=tokens))
        append(project / "chats" / chat.path.name, chat.path.read_bytes())
        chat.path.unlink()

    def run(*command, cwd):
        return json.loads(run_costline(home, *command, "--json", cwd=cwd).stdout)

    add_chat(1)
    assert run("status", str(project), cwd=home)["inclusive"]["input"] == 1
    assert run("report", "daily", cwd=project)["total"]["input"] == 1
    add_chat(10)
    assert run("report", "daily", cwd=home)["total"]["input"] == 11


def test_a_projects_own_folder_is_found_from_its_earlier_chats(home):
    project = home / "shop"
    Pi(home, cwd=project).start().add_call(Usage(input=1))
    moved = Pi(home, cwd=project).start().add_call(Usage(input=10))
    append(project / ".pi/settings.json", b'{"sessionDir": ".pi"}')
    moved.path.rename(project / ".pi" / moved.path.name)

    assert report()["total"]["input"] == 11


def test_the_models_file_may_have_comments_and_trailing_commas(home):
    models = """{ // Mine, with a "quote
      "providers": {"anthropic": {"baseUrl": "http://localhost/a,]",
        "modelOverrides": {"claude-sonnet-4-6": {"contextWindow": 5000,}}, /* small */ }}}"""
    append(home / ".pi/agent/models.json", models.encode())

    assert glance(Pi(home).start().add_call().path)["context"]["window"] == 5000


@pytest.mark.parametrize(("after", "typed"), [("\n\nthe cart", "/skill:review the cart"), ("", "/skill:review")])
def test_an_expanded_skill_shows_what_was_typed(after, typed, home):
    chat = Pi(home).start(f'<skill name="review" location="/s/SKILL.md">\nRead it all.\n</skill>{after}').add_call()

    assert look(chat.path)["session"]["title"] == typed


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (Cost(0.1, 0.2, 0.3, 0.4, total=1), RecordedCosts(10**11, 2 * 10**11, 3 * 10**11, 4 * 10**11)),
        (Cost(total=1), None),
        (Cost(input=2, total=1), None),
        (Cost(input=-1, output=2, total=1), None),
    ],
)
def test_costs_by_kind_of_token_are_kept_if_they_split_the_total(cost, expected):
    call = call_of(RecordedUsage(input=1, cost=cost), "key", time=0, provider=None, model=None)

    assert (call.picodollars, call.recorded_costs) == (10**12, expected)


def test_a_long_chain_of_flat_subagents_is_one_chat_from_either_end(home):
    chain = [Pi(home).start().add_call(Usage(input=1))]
    for number in range(30):
        child = Pi(home, clock=chain[-1].clock + 1)
        header = {"type": "session", "id": child.id, "timestamp": child.tick(), "parentSession": str(chain[-1].path)}
        name = child.entry("session_info", name=f"subagent-worker-run{number}-1")
        append(child.path, json.dumps(header).encode() + b"\n" + name)
        chain.append(child.add_call(Usage(input=1)))

    assert glance(chain[-1].path)["inclusive"]["input"] == 1
    assert glance(chain[0].path)["inclusive"]["input"] == 31


def test_a_chat_in_a_projects_own_folder_counts_against_the_days_cap(home):
    project = home / "shop"
    append(project / ".pi/settings.json", b'{"sessionDir": "chats"}')
    elsewhere = Pi(home, cwd=project, clock=time.time() - 300).start().add_call(Usage(input=1_000_000))
    append(project / "chats" / elsewhere.path.name, elsewhere.path.read_bytes())
    elsewhere.path.unlink()
    chat = Pi(home, clock=time.time() - 300).start().add_call(Usage(input=1000))
    # Noon where the command runs, so that all the calls are today's.
    env = {"TZ": f"NOON{time.gmtime().tm_hour - 12:+d}"}
    run_costline(home, "budget", "--day", "2", cwd=project, env=env)

    [budget] = json.loads(run_costline(home, "status", str(chat.path), "--json", cwd=project, env=env).stdout)[
        "budgets"
    ]
    assert budget["spent"]["usd"] == pytest.approx(3.003)

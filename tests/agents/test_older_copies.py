"""A file is shorter than it once was, and a fork or a summary shows what it lacks. Sums show which calls count."""

import pytest

from tests.agents.test_claude_forks import STYLES, fork_of
from tests.agents.test_codex_legacy import OldCodex
from tests.agents.test_pi import summarise
from tests.agents.test_pi_forks import fork
from tests.agents.test_pi_tintinweb import MILLION, add_result, figures, start_child
from tests.support.claude_lines import Transcript
from tests.support.homes import Pi, Usage
from tests.support.looking import Onlooker, glance, report
from tests.support.recordings import append


def spent(totals):
    return totals["input"], totals["label"]


def cut_back(path, older):
    """Returns what the file then lacks."""
    rest = path.read_bytes().removeprefix(older)
    path.write_bytes(older)
    return rest


def test_a_pi_fork_completes_an_older_copy_until_that_catches_up(home):
    source = Pi(home).start().add_call(Usage(input=1))
    older = source.path.read_bytes()
    fork(source.add_call(Usage(input=10)), 100)
    rest = cut_back(source.path, older)
    onlooker = Onlooker(source.path, detailed=False).refresh()
    assert spent(onlooker.status()["inclusive"]) == (11, "floor")
    assert spent(report()["total"]) == (111, "floor")

    append(source.path, rest)
    assert spent(onlooker.refresh([source.path]).status()["inclusive"]) == (11, "reported")
    assert spent(report()["total"]) == (111, "reported")
    onlooker.services.close()


def test_a_fork_completes_an_older_copy_that_was_continued(home):
    source = Pi(home).start().add_call(Usage(input=1))
    older, last_id = source.path.read_bytes(), source.last_id
    fork(source.add_call(Usage(input=10)), 100)
    cut_back(source.path, older)
    source.clock, source.last_id = source.clock + 86_400, last_id
    source.add_call(Usage(input=1000)).add_call(Usage(input=10_000))

    assert spent(report()["total"]) == (11_111, "floor")


@pytest.mark.parametrize("style", STYLES)
def test_a_claude_fork_completes_an_older_copy(style, home):
    source = Transcript(home).prompt().reply(1)
    older = source.path.read_bytes()
    fork_of(source.prompt().reply(10), style).prompt().reply(100)
    cut_back(source.path, older)

    assert spent(report()["total"]) == (111, "estimatedFloor")
    if style != "queue-operation":  # That does not name its source, so the call counts under a stand-in.
        assert spent(glance(source.path)["inclusive"]) == (11, "estimatedFloor")


def test_a_fork_completes_an_older_copy_that_has_more_calls_on_another_branch(home):
    source = Pi(home).start()
    start, branch_point = source.path.read_bytes(), source.last_id
    older = source.add_call(Usage(input=1)).add_call(Usage(input=10)).path.read_bytes()
    source.path.write_bytes(start)
    source.last_id = branch_point
    fork(source.add_call(Usage(input=100)), 1000)
    source.path.write_bytes(older)

    assert spent(report()["total"]) == (1111, "floor")


@pytest.mark.parametrize("is_first_gone", [False, True])
@pytest.mark.parametrize("calls_left", [0, 1, 2])
@pytest.mark.parametrize("agent", ["pi", "claude", "codex"])
def test_a_fork_that_is_cut_short_does_not_pay_for_its_own_source(agent, calls_left, is_first_gone, home):
    if agent == "pi":
        first = Pi(home).start().add_call(Usage(input=1)).add_call(Usage(input=10))
        fork(second := fork(first, 100), 1000)
    elif agent == "claude":
        first = Transcript(home).prompt().reply(1).prompt().reply(10)
        second = fork_of(first, "forkedFrom").prompt().reply(100)
        fork_of(second, "forkedFrom").prompt().reply(1000)
    else:
        first = OldCodex(home).begin("0.145.0").turn_of(1).turn_of(10)
        (second := first.fork(100)).fork(1000)
    lines = second.path.read_bytes().splitlines(keepends=True)
    calls = [place for place, line in enumerate(lines) if b'usage"' in line]
    second.path.write_bytes(b"".join(lines[: calls[calls_left]]))
    if is_first_gone:
        first.path.unlink()
    else:
        assert glance(second.path)["inclusive"]["input"] == 100

    assert report()["total"]["input"] == 1111


def test_a_codex_fork_completes_an_older_copy(home):
    source = OldCodex(home).begin("0.145.0").turn_of(1)
    older = source.path.read_bytes()
    source.turn_of(10).fork(100)
    cut_back(source.path, older)

    assert spent(glance(source.path)["inclusive"]) == (11, "estimatedFloor")
    assert spent(report()["total"]) == (111, "estimatedFloor")


@pytest.mark.parametrize("has_fork", [False, True])
def test_a_summary_completes_a_childs_file_until_that_catches_up(has_fork, home):
    chat = Pi(home).start()
    child = chat.spawn().add_call(Usage(input=1000))
    older = child.path.read_bytes()
    chat.clock = child.add_call(Usage(input=8000)).clock
    if has_fork:
        fork(child, 0)
    rest = cut_back(child.path, older)
    onlooker = Onlooker(chat.path, detailed=False).refresh()
    summarise(chat, child.id, Usage(input=9000), sessionFile=str(child.path))
    assert spent(onlooker.refresh([chat.path]).status()["inclusive"]) == (9000, "floor")
    assert spent(report()["total"]) == (9000, "floor")

    append(child.path, rest)
    for totals in (onlooker.refresh([child.path]).status()["inclusive"], report()["total"]):
        assert (*spent(totals), totals["usd"]) == (9000, "reported", pytest.approx(0.027))
    onlooker.services.close()


def test_a_usage_entry_is_not_added_to_an_older_copy_of_its_childs_file(home):
    chat = Pi(home).start()
    child = chat.spawn().add_call(Usage(input=1000))
    chat.clock = child.clock + 60
    usage = {"input": 9000, "cost": {"total": 0.027}}
    append(chat.path, chat.entry("usage", usage=usage).replace(b'"usage":', b'"kind":"subagent","usage":'))
    assert spent(report()["total"]) == (9000, "floor")

    child.add_call(Usage(input=8000))
    assert spent(report()["total"]) == (9000, "reported")


def test_a_child_whose_file_has_gone_does_not_repeat_its_nested_child(home):
    chat = Pi(home).start()
    child = start_child(chat, "aaaaaaaa-1").add_call(MILLION)
    chat.clock = start_child(child, "bbbbbbbb-2").add_call(MILLION).clock
    add_result(chat, agentId="aaaaaaaa-1", cost=6)
    assert figures(chat) == (6, "reported", 2)
    child.path.unlink()

    assert figures(chat) == (6, "reported", 2)

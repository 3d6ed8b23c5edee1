"""What the cost pane says where a list is cut or a figure is missing. A million input tokens cost $3."""

import pytest

from tests.queries.asking import why
from tests.support.homes import Pi, Usage
from tests.support.looking import Onlooker, look
from tests.support.recordings import Recording


def test_a_cut_list_of_cache_misses_keeps_the_most_expensive_and_gives_the_rest_a_figure(home):
    chat = Pi(home).start().add_call(Usage(cache_write=1000))
    for tens_of_thousands in (*range(13, 26), *range(1, 13)):
        chat.add_call(Usage(input=10_000 * tens_of_thousands))
    view = Onlooker(chat.path).refresh().view
    found = view.cost()

    assert [miss.tokens // 10_000 for miss in found.cache_misses] == [*range(13, 26), *range(6, 13)]
    assert found.other_misses_usd == pytest.approx(0.03 * sum(range(1, 6)))
    assert "and 5 more · $0.45" in found.text
    assert "and 15 more · $3.60" in view.trends().text


def test_why_gives_a_figure_to_the_prompts_that_it_leaves_out(home):
    chat = Pi(home).start()
    for tens_of_thousands in range(1, 9):
        chat.add_prompt().add_call(Usage(input=10_000 * tens_of_thousands))

    assert "the others · $0.18" in why()["text"]


def test_a_fork_that_has_only_inherited_calls_says_so(home):
    _, fork, *later_forks = Recording("pi/user-fork").lay_out(home)
    for path in later_forks:
        path.unlink()  # They would show that the fork went on.
    inherited = sum(call["inherited"] for call in look(fork)["calls"])
    lines = fork.read_bytes().splitlines(keepends=True)
    replies = [number for number, line in enumerate(lines) if b'"role":"assistant"' in line]
    unused = home / fork.name
    unused.write_bytes(b"".join(lines[: replies[inherited]]))
    found = look(unused)

    assert (found["inclusive"]["label"], found["inheritedCalls"]) == ("absent", inherited)
    assert "no calls of its own" in found["text"]

import pytest

from tests.support.claude_lines import Transcript
from tests.support.looking import look

MINUTE = 60


def causes(chat):
    return [miss["cause"] for miss in look(chat.path)["cacheMisses"]]


@pytest.mark.parametrize(
    ("for_an_hour", "pause", "cause"),
    [(0, 4, "unknown"), (0, 6, "idle"), (40_000, 25, "unknown"), (40_000, 61, "idle")],
)
def test_a_pause_is_the_cause_only_if_it_outlasts_the_cache(for_an_hour, pause, cause, home):
    chat = Transcript(home).prompt().reply(write=40_000, write_1h=for_an_hour).prompt().reply(read=40_000)
    chat.wait(pause * MINUTE).prompt().reply(write=41_000)
    assert causes(chat) == [cause]


def test_a_slow_reply_is_not_idleness(home):
    chat = Transcript(home).prompt().reply(write=40_000).prompt().wait(9 * MINUTE).reply(write=41_000)
    assert causes(chat) == ["unknown"]


def test_a_change_of_effort_is_named(home):
    chat = Transcript(home).prompt().reply(write=40_000, effort="low").prompt().reply(write=41_000, effort="high")
    assert causes(chat) == ["effortChange"]


def test_a_shorter_prompt_that_is_read_from_the_cache_is_no_miss(home):
    chat = Transcript(home).prompt().reply(write=150_000).prompt().reply(read=18_000, write=2_000)
    assert causes(chat) == []


def test_a_model_that_has_no_cache_misses_only_on_the_change_to_it(home):
    chat = Transcript(home).prompt().reply(write=40_000)
    for _ in range(3):
        chat.prompt().reply(input=41_000, model="acme-coder-9")
    assert causes(chat) == ["modelChange"]

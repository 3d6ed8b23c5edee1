"""Codex goes on appending to a file that was emptied, and writes no new header."""

from tests.agents.test_codex_legacy import OldCodex
from tests.support.homes import Codex, Usage
from tests.support.looking import glance, report
from tests.support.recordings import append


def test_a_turn_goes_on_at_its_tier_and_a_repeated_token_event_is_no_call(home):
    chat = Codex(home).start()
    settings = {"type": "thread_settings_applied", "thread_settings": {"service_tier": "priority"}}
    append(chat.path, chat.entry("event_msg", settings))
    chat.add_call(Usage(input=100_000))
    one_call = report()["total"]["usd"]
    last_token_event = chat.path.read_bytes().splitlines(keepends=True)[-1]

    chat.path.write_bytes(last_token_event)
    chat.add_call(Usage(input=100_000))

    total = report()["total"]
    assert one_call > 0.175  # The standard rate is $1.75 for a million.
    assert (total["calls"], total["usd"], total["label"]) == (2, 2 * one_call, "estimate")


def test_a_file_with_only_token_events_becomes_a_floor(home):
    chat = OldCodex(home).begin("0.145.0").turn_of(1)
    report()
    chat.path.write_bytes(b"")
    chat.event(total=1, last=1).turn_of(10)

    found = glance(chat.path)["inclusive"]
    assert (found["input"], found["label"]) == (1, "estimatedFloor")

import shutil

import pytest

from tests.support.claude_lines import Transcript
from tests.support.looking import entries, glance, look, report, sessions
from tests.support.recordings import Recording

STYLES = ["requestSessionId", "forkedFrom", "queue-operation"]


def fork_of(source, style):
    fork = Transcript(source.home)
    fork.clock, fork.last_uuid = source.wait(3600).clock, source.last_uuid
    if style == "queue-operation":
        fork.write({"type": "queue-operation", "timestamp": fork.wait(1).clock.isoformat()})
    for entry in entries(source.path):
        if style == "forkedFrom":
            entry["forkedFrom"] = {"sessionId": source.id}
        elif style == "requestSessionId" and entry["type"] == "assistant":
            entry.setdefault("requestSessionId", source.id)
        if "uuid" in entry:
            fork.write(entry | {"sessionId": fork.id})
    return fork


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("gone", ["", "a", "b", "ab", "abd"])
def test_copied_history_counts_once_whichever_chats_are_gone(gone, style, home):
    """b and d are forks of a, and c is a fork of b."""
    a = Transcript(home).prompt().reply(1).prompt().reply(2)
    b = fork_of(a, style).prompt().reply(10)
    c = fork_of(b, style).prompt().reply(100)
    d = fork_of(a.wait(60).prompt().reply(4), style).prompt().reply(1000)
    for name in gone:
        {"a": a, "b": b, "d": d}[name].path.unlink()

    assert glance(c.path)["inclusive"]["input"] == 100
    assert report()["total"]["input"] == (113 if "d" in gone else 1117)
    for listed in sessions():
        assert glance(listed["session"]["file"])["inclusive"] == listed["inclusive"]


def test_a_report_follows_a_source_that_turns_up_late(home):
    source = Transcript(home).prompt().reply(1)
    fork = fork_of(source, "requestSessionId").prompt().reply(10)
    hidden = source.prompt().reply(100).path.rename(home / "elsewhere")
    glance(fork.path)
    assert report()["total"]["input"] == 11

    hidden.rename(source.path)
    glance(source.path)
    assert report()["total"]["input"] == 111


def test_a_fork_says_whose_calls_it_shows_and_the_source_is_a_floor(home):
    source = Transcript(home).prompt().reply(1)
    fork = fork_of(source, "forkedFrom").prompt().reply(10)
    source.path.unlink()

    [note] = look(fork.path)["notes"]
    assert source.id in note
    assert glance(source.path)["session"]["title"] == "Go on"
    labels = {each["session"]["id"]: each["inclusive"]["label"] for each in sessions()}
    assert labels == {source.id: "estimatedFloor", fork.id: "estimate"}


def test_the_copied_subagents_of_a_missing_source_count_too(home):
    source = Transcript(home).prompt().reply(1)
    child = source.subagent("a1").prompt().reply(10)
    fork = fork_of(source, "forkedFrom").prompt().reply(100)
    shutil.move(source.path.with_suffix(""), fork.path.with_suffix(""))
    source.path.unlink()

    assert not child.path.exists()
    assert (glance(fork.path)["inclusive"]["input"], report()["total"]["input"]) == (100, 111)


@pytest.mark.parametrize("name", ["fork-session", "old-fork-session"])
def test_a_recorded_fork_holds_all_its_sources_calls(name, home):
    source, _ = Recording(f"claude/{name}").lay_out(home)
    source.unlink()
    shutil.rmtree(source.with_suffix(""))
    lines = [entry for path in (home / ".claude").rglob("*.jsonl") for entry in entries(path)]
    replies = [line["message"] for line in lines if line["type"] == "assistant"]
    # A fork that is made after a compaction holds some copies whose counts are all zero.
    assert report()["total"]["calls"] == len({reply["id"] for reply in replies if reply["usage"]["output_tokens"]})


def test_a_source_that_left_only_its_subagents_does_not_repeat_its_own_source(home):
    a = Transcript(home).prompt().reply(1)
    b = fork_of(a, "requestSessionId").prompt().reply(10)
    b.subagent("a1").prompt().reply(100)
    fork_of(b, "requestSessionId").prompt().reply(1000)
    b.path.unlink()

    assert report()["total"]["input"] == 1111
    assert glance(b.path)["inclusive"]["input"] == 110

"""Files from before usage records. Input tokens are chosen so that a sum shows which calls are in it."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.homes import Codex
from tests.support.looking import entries, glance, look, report, sessions
from tests.support.recordings import Recording, append
from tests.support.sidecar import run_costline


class OldCodex(Codex):
    def begin(self, version, source=None):
        self.ordinal, self.version, self.total = -1, version, source.total if source else 0
        header = {"id": self.id, "timestamp": self.tick(), "cwd": self.cwd, "cli_version": version, "source": "cli"}
        append(self.path, self.entry("session_meta", header | {"forked_from_id": source and source.id}))
        for copied in entries(source.path) if source else ():
            append(self.path, self.entry(copied["type"], copied["payload"], seconds=0))
        return self

    def turn_of(self, tokens):
        self.tick(10)
        if self.version != "0.98.0":
            append(self.path, self.entry("event_msg", {"type": "task_started", "turn_id": self.uuid7()}))
        append(self.path, self.entry("turn_context", {"model": self.model}))
        append(self.path, self.entry("event_msg", {"type": "user_message", "message": "Go on"}))
        self.total += tokens
        return self.event(self.total, tokens)

    def event(self, total, last):
        info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}}
        append(self.path, self.entry("event_msg", {"type": "token_count", "info": info}, seconds=1))
        return self

    def fork(self, tokens, seconds_later=60):
        return OldCodex(self.home, clock=self.clock + seconds_later).begin(self.version, self).turn_of(tokens)


@pytest.mark.parametrize("version", ["0.98.0", "0.145.0"])
@pytest.mark.parametrize("gone", [[0], [1], [0, 1]])
def test_history_of_missing_threads_counts_once_and_each_fork_agrees_with_the_report(version, gone, home):
    first = OldCodex(home).begin(version).turn_of(1)
    second = first.fork(10)
    chats = [first, second, second.fork(100), first.fork(1000, seconds_later=600)]
    for number in gone:
        chats[number].path.unlink()

    alone = {chat.id: glance(chat.path)["inclusive"]["input"] for chat in reversed(chats) if chat.path.exists()}
    listed = {chat["session"]["id"]: chat["inclusive"]["input"] for chat in sessions()}
    assert sum(listed.values()) == report()["total"]["input"] == 1111
    assert alone.items() <= listed.items()


def test_many_forks_of_a_missing_thread_each_pay_for_what_no_older_one_has(home):
    source = OldCodex(home).begin("0.98.0").turn_of(1)
    early = [source.fork(1000 + number, seconds_later=60 + 2 * number) for number in range(40)]
    source.turn_of(10)
    late = [source.fork(2000 + number, seconds_later=600 + 2 * number) for number in range(40)]
    source.path.unlink()

    expected = {fork.id: 1000 + number for number, fork in enumerate(early)}
    expected |= {fork.id: 2000 + number for number, fork in enumerate(late)}
    expected[early[0].id] += 1
    expected[late[0].id] += 10
    assert {chat["session"]["id"]: chat["inclusive"]["input"] for chat in sessions()} == expected


@pytest.mark.parametrize("is_first_gone", [False, True])
def test_each_fork_in_a_long_chain_with_branches_pays_for_its_own_call(is_first_gone, home):
    chain, expected = [OldCodex(home).begin("0.98.0").turn_of(1)], {}
    for number in range(1, 30):
        if number % 7 == 0:
            branch = chain[-1].fork(5000 + number, seconds_later=20)
            expected |= {branch.id: 5000 + number, branch.fork(6000 + number, seconds_later=20).id: 6000 + number}
        chain.append(chain[-1].fork(100 + number))
        expected[chain[-1].id] = 100 + number
    if is_first_gone:
        chain[0].path.unlink()
        expected[chain[1].id] += 1
    else:
        expected[chain[0].id] = 1

    assert glance(chain[-1].path)["inclusive"]["input"] == 129
    assert {chat["session"]["id"]: chat["inclusive"]["input"] for chat in sessions()} == expected


def test_forks_that_name_each_other_pay_for_each_call_once(home):
    first = OldCodex(home).begin("0.98.0").turn_of(1)
    second = first.fork(10)
    first.path.write_text(first.path.read_text().replace('"forked_from_id":null', f'"forked_from_id":"{second.id}"'))

    assert report()["total"]["input"] == 11


@pytest.mark.parametrize("version", ["0.98.0", "0.145.0"])
def test_a_fork_names_its_missing_source_which_can_turn_up_later(version, home):
    source = OldCodex(home).begin(version).turn_of(1)
    fork = source.fork(10)
    hidden = source.path.rename(home / "hidden")
    assert any(source.id in note for note in look(fork.path)["notes"])
    assert report()["total"]["input"] == 11

    hidden.rename(source.path)
    assert {chat["session"]["id"]: chat["inclusive"]["input"] for chat in sessions()} == {source.id: 1, fork.id: 10}


def test_a_stand_in_can_be_looked_at_and_has_its_calls_on_their_own_day(home):
    source = OldCodex(home, clock=datetime(2026, 12, 1, 12, tzinfo=UTC).timestamp()).begin("0.145.0").turn_of(1)
    source.fork(10, seconds_later=5 * 86_400)
    source.path.unlink()

    assert sorted(row["totals"]["input"] for row in report()["rows"]) == [1, 10]
    assert json.loads(run_costline(home, "cost", source.id, "--json").stdout)["inclusive"]["input"] == 1


def test_forked_subagents_of_a_missing_chat_come_under_its_stand_in(home):
    recording = Recording("codex/old-0-145-replay")
    recording.lay_out(home)[0].unlink()
    [stand_in] = [chat for chat in sessions() if chat["session"]["id"] == recording.roots[0]["session_id"]]

    assert stand_in["subagents"] == recording.roots[0]["subagents"]
    assert 0 < stand_in["direct"]["input"] <= recording.roots[0]["direct"]["input"]


def test_repeats_from_interleaved_totals_count_once(home):
    chat = OldCodex(home).begin("0.145.0").turn_of(1)
    for total, last in [(11, 10), (100, 100), (11, 10), (1, 1), (1100, 1000), (100, 100)]:
        chat.event(total, last)

    assert glance(chat.path)["inclusive"]["input"] == 1111


def test_the_oldest_releases_can_begin_a_total_again_with_the_same_figures(home):
    chat = OldCodex(home).begin("0.63.0").turn_of(1).turn_of(10).event(1, 1)

    assert glance(chat.path)["inclusive"]["input"] == 12

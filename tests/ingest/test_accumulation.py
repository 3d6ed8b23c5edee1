"""Whatever happens to a source, a billed call that was seen stays in its chat and counts once."""

import json
import os
import random
import shutil
import time

import pytest

from costline.agents.claude.agent import ClaudeAgent
from tests.support.homes import Claude, Codex, Pi, Usage, totals
from tests.support.looking import Onlooker, entries, glance, look, report, sessions, write_settings
from tests.support.recordings import append, summary_faults, totals_faults

each_agent = pytest.mark.parametrize("kind", [Pi, Claude, Codex], ids=lambda kind: kind.agent)


def assert_whole(chat):
    """In every view, and with no call or tool result doubled."""
    found = look(chat.path)
    assert summary_faults(found, chat.truth()) == summary_faults(glance(chat.path), chat.truth()) == []
    assert totals_faults(report()["total"], totals(chat.tree())) == []
    assert sum(prompt["inclusive"]["calls"] for prompt in found["prompts"]) == found["inclusive"]["calls"]
    assert found["allTools"]["finished"] == found["inclusive"]["calls"]
    return found


def write_entries(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@each_agent
@pytest.mark.parametrize("is_seen_gone", [False, True])
def test_an_open_chat_whose_file_is_deleted_goes_on_with_no_header(kind, is_seen_gone, home):
    chat = kind(home).start("First words").add_call().add_call()
    chat.spawn().add_call()
    report()
    chat.path.unlink()
    if is_seen_gone:
        assert glance(chat.path)["session"]["gone"]
    chat.add_prompt("Later words").add_call()

    found = assert_whole(chat)
    assert (len(found["calls"]), found["notes"]) == (3, [])
    assert {prompt["number"]: prompt["text"] for prompt in found["prompts"]} == {1: None, 2: "Later words"}
    assert_whole(chat.add_call())


@each_agent
def test_a_file_that_is_emptied_and_then_restored_piece_by_piece_doubles_nothing(kind, home):
    chat = kind(home).start().add_call().add_prompt().add_call().add_call()
    clean, whole = look(chat.path), chat.path.read_bytes()
    follower = Onlooker(chat.path).refresh()
    chat.path.write_bytes(b"")
    for line in whole.splitlines(keepends=True):
        assert summary_faults(follower.refresh().status(), chat.truth()) == []
        append(chat.path, line)

    assert follower.refresh().everything() == look(chat.path) == clean


@each_agent
def test_calls_cut_from_the_middle_stay_and_leave_the_current_branch(kind, home):
    chat = kind(home).start().add_call()
    opening = chat.path.read_bytes()
    middle = chat.prompt() + chat.call()
    ending = chat.prompt() + chat.call()
    chat.path.write_bytes(opening + middle + ending)
    report()
    chat.path.write_bytes(opening + ending)

    assert len(assert_whole(chat)["calls"]) == 2


@each_agent
def test_a_file_that_is_overwritten_with_rubbish_keeps_its_chat_as_a_floor(kind, home):
    chat = kind(home).start().add_call()
    report()
    chat.path.write_bytes(b"not a session\n")

    assert assert_whole(chat)["inclusive"]["label"] in ("floor", "estimatedFloor")


@pytest.mark.parametrize("kind", [Pi, Codex], ids=lambda kind: kind.agent)
def test_another_session_in_the_same_place_leaves_the_first_its_calls(kind, home):
    first, second = kind(home).start().add_call().add_call(), kind(home / "elsewhere").start().add_call()
    first_content = first.path.read_bytes()
    report()
    for content in (second.path.read_bytes(), first_content, second.path.read_bytes()):
        first.path.write_bytes(content)
        calls = {chat["session"]["id"]: chat["direct"]["calls"] for chat in sessions()}
        assert calls == {first.id: 2, second.id: 1}


def test_a_cut_inside_a_reply_does_not_revise_its_final_count_downward(home):
    chat = Claude(home).start().add_call(Usage(input=100, output=900))
    records = entries(chat.path)
    early = next(record for record in records if record["type"] == "assistant")
    report()
    early["message"]["stop_reason"], early["message"]["usage"]["output_tokens"] = None, 1
    write_entries(chat.path, records[: records.index(early) + 1])

    assert (report()["total"]["output"], report()["total"]["label"]) == (900, "estimate")


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("is_seen_half_written", [False, True])
def test_pis_upgrade_of_a_version_1_file_doubles_nothing(is_moved, is_seen_half_written, home):
    chat = Pi(home).start().add_call().add_call()
    header, *records = entries(chat.path)
    without_ids = [{key: value for key, value in each.items() if key not in ("id", "parentId")} for each in records]
    write_entries(chat.path, [header | {"version": None}, *without_ids])
    report()
    if is_moved:
        chat.path.unlink()
        chat.cwd = "/home/dev/renamed"
    write_entries(chat.path, [header])
    if is_seen_half_written:
        report()
    append(chat.path, "".join(json.dumps(record) + "\n" for record in records).encode())

    assert_whole(chat)
    assert_whole(chat.add_call())


def test_a_fixed_reader_replaces_what_the_old_one_made_of_the_same_bytes_and_keeps_the_rest(home, monkeypatch):
    chat = Claude(home).start().add_call()
    report()
    chat.path.unlink()
    chat.add_prompt().add_call()
    with monkeypatch.context() as old_release:
        # It gave the call another key, so keys alone cannot tell that the fixed reader's call is the same one.
        feed = ClaudeAgent([]).reader(str(chat.path)).feed

        def feed_with_wrong_keys(reader, block, facts, *options):
            batch = feed(reader, block, facts, *options)
            for row in batch.rows:
                if hasattr(row, "key"):
                    row.key += "-wrong"
            return batch

        old_release.setattr(ClaudeAgent([]).reader(str(chat.path)), "feed", feed_with_wrong_keys)
        assert report()["total"]["calls"] == 2
    monkeypatch.setattr(ClaudeAgent, "version", ClaudeAgent.version + 1)

    assert_whole(chat)


@each_agent
def test_calls_that_only_a_follower_saw_are_kept_when_another_process_saves_first(kind, home):
    chat = kind(home).start().add_call()
    follower = Onlooker(chat.path).refresh()
    opening = chat.path.read_bytes()
    follower.refresh([chat.add_prompt().add_call().path], save=False)
    chat.path.write_bytes(opening + chat.prompt() + chat.call())
    glance(chat.path)
    follower.refresh().refresh()

    assert summary_faults(follower.status(), chat.truth()) == []
    assert_whole(chat)


def test_a_root_that_is_taken_out_of_the_settings_keeps_its_history_and_is_no_longer_read(home):
    chat = Pi(home / "second").start().add_call()
    chat.spawn().add_call()
    write_settings(home, '[roots]\npi = "~/second/.pi/agent"\n')
    before = report()["total"]
    write_settings(home, "")
    chat.add_call().spawn().add_call()

    assert (report()["total"], before["calls"]) == (before, 2)


class Storm:
    """Does random things to one chat's file, and keeps count of the calls that were in it whenever it was read."""

    def __init__(self, kind, home, rng):
        self.rng, self.home = rng, home
        self.chat = kind(home, rng=rng, clock=time.time() - 86_400)
        self.opening = self.chat.header()
        self.path, self.pieces = self.chat.path, []  # Each piece is some lines, and the output of the call in them.
        self.backups, self.seen, self.calls = [], set(), 0
        self.followers = []
        self.write()

    def write(self, atomically=False):
        content = self.opening + b"".join(lines for lines, _ in self.pieces)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.home / "draft" if atomically else self.path
        draft.write_bytes(content)
        os.replace(draft, self.path)

    def add_call(self):
        self.calls += 1
        output = 1000 + self.calls
        piece = self.chat.prompt("go") + self.chat.call(Usage(input=10, output=output)), output
        self.pieces.append(piece)
        if self.path.exists():
            append(self.path, piece[0])
        else:
            self.write()

    def cut(self):
        start = self.rng.randint(0, len(self.pieces))
        del self.pieces[start : self.rng.randint(start, len(self.pieces))]
        self.write(atomically=self.rng.random() < 0.5)

    def delete(self):
        self.path.unlink(missing_ok=True)
        self.pieces = []

    def back_up(self):
        self.backups.append(list(self.pieces))

    def restore(self):
        self.pieces = list(self.rng.choice(self.backups or [self.pieces]))
        self.write(atomically=True)

    def move(self):
        if self.path.exists():
            target = self.chat.path.parent.with_name(f"moved{self.rng.randrange(3)}") / self.path.name
            target.parent.mkdir(exist_ok=True)
            self.path = shutil.move(self.path, target)

    def read(self):
        way = self.rng.choice(["report", "status", "follower"])
        if way == "report":
            report()
        elif way == "status":
            glance(self.path)
        else:
            if not self.followers or self.followers[-1].chat.seed != str(self.path):
                self.followers.append(Onlooker(self.path))
            self.followers[-1].refresh(save=self.rng.random() < 0.5)
        self.seen.update(output for _, output in self.pieces)

    def finish(self):
        for follower in self.followers:
            follower.refresh()
        self.seen.update(output for _, output in self.pieces)


@each_agent
@pytest.mark.parametrize("seed", range(int(os.environ.get("STORM_SEEDS", "12"))))
def test_any_sequence_of_changes_and_reads_totals_the_calls_that_were_seen(kind, seed, home):
    rng = random.Random(seed)
    storm = Storm(kind, home, rng)
    steps = [storm.add_call, storm.read, storm.cut, storm.delete, storm.back_up, storm.restore, storm.move]
    for _ in range(3):
        for step in rng.choices(steps, weights=[6, 6, 2, 1, 1, 1, 1], k=15):
            step()
        storm.finish()
        spent = report()["total"]
        assert (spent["calls"], spent["output"]) == (len(storm.seen), sum(storm.seen))
        if storm.path.exists():
            assert look(storm.path)["direct"]["output"] == sum(storm.seen)

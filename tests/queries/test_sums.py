"""A report from the ledger's sums must give what linking every chat does."""

import random
import shutil
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costline.agents import AGENT_NAMES
from costline.chats.all_chats import scan_all_chats
from costline.chats.floors import FOR_EVER
from costline.chats.period_chats import PeriodChats
from costline.chats.period_sums import catch_up_sums, update_sums
from costline.ledger.sums import StoredSums, chats_between, read_sums
from costline.model.errors import UserError
from costline.model.spend import Spend, total
from costline.runtime.services import Services
from tests.queries.asking import at, run
from tests.support.homes import AGENTS, Claude, Codex, Pi, Usage, totals
from tests.support.looking import glance, report, write_settings
from tests.support.recordings import append, recordings, totals_faults

SONNET_AT = """
[[model]]
ids = ["claude-sonnet-4-6"]
[[model.price]]
from = 2020-01-01
input = {}
output = 15
cache_read = 0.3
cache_write = 3.75
"""


class OldClaude(Claude):
    """A release whose forks copy their source's lines with no mark."""

    def entry(self, *arguments, **fields):
        return super().entry(*arguments, **fields).replace(b'"2.1.358"', b'"2.0.20"')

    def fork(self):
        fork = OldClaude(self.home, rng=self.rng)
        append(fork.path, self.path.read_bytes().replace(self.id.encode(), fork.id.encode()))
        return fork.add_prompt()


def by_chat(chats):
    found = defaultdict(Spend)
    for chat in chats:
        for bucket in chat.buckets:
            found[chat.agent, chat.id, chat.cwd, bucket.first, bucket.model, bucket.branch].add(bucket)
    return found


def from_sums(services):
    found = PeriodChats(services, 0, FOR_EVER)
    yield from found.load(AGENT_NAMES)
    assert by_chat(chats_between(services.ledger, 0, FOR_EVER)) == by_chat(found.chats)
    return by_chat(found.chats), found.strays, found.history_incomplete_before


def from_linking(services):
    found = yield from scan_all_chats(services)
    return by_chat(tree.spend() for tree in found.trees), len(found.strays), found.history_incomplete_before


def assert_sums_equal_linking():
    assert run(from_sums) == run(from_linking)


def look_at(path):
    """As a status line with a cap does. The file may be no session's."""
    try:
        glance(path)
    except UserError:
        return
    assert run(catch_up_sums)


def relinked():
    """The ids of the chats that a report has to load."""
    updates = run(update_sums, AGENT_NAMES, reads=True).values()
    return {tree.root.id for update in updates if update.linked for tree in update.linked.trees}


def revisions(services):
    """Of every Claude Code source, after all have been loaded."""
    [sessions] = (yield from scan_all_chats(services, ["claude"])).sets
    return {path: session.revision for path, session in sessions.tracked.items()}


@pytest.fixture
def ledger(home):
    return home / ".local/state/costline/ledger.sqlite3"


@pytest.mark.parametrize("recording", [each for each in recordings() if "plain" not in each.name], ids=str)
def test_a_recording_whose_files_come_and_go_in_any_order(recording, home):
    rng = random.Random(recording.name)
    files = list(recording.files(home).items())
    rng.shuffle(files)
    assert_sums_equal_linking()
    rests = []
    for path, data in files:
        cut = data.find(b"\n", len(data) // 2) + 1 if path.suffix == ".jsonl" else len(data)
        append(path, data[:cut])
        rests.append((path, data[cut:]))
        assert_sums_equal_linking()
    for path, rest in rests:
        if rest:
            append(path, rest)
            if rng.random() < 0.5:
                look_at(path)
            assert_sums_equal_linking()
    for path, _ in files:
        path.unlink()
        assert_sums_equal_linking()


class History:
    """Things that happen to a home. Each takes a chat and a source of chance."""

    def __init__(self, home, rng):
        self.home, self.hidden = home, []
        self.second_root = home / "second"
        self.chats = [kind(home, rng=rng).start().add_call() for kind in AGENTS.values()]

    def append(self, chat, rng):
        if chat.path.is_file():
            chat.clock -= rng.choice([0, 0, 200_000])
            chat.add_call()

    def new_chat(self, chat, rng):
        self.chats.append(type(chat)(rng.choice([self.home, self.second_root]), rng=rng).start().add_call())

    def spawn(self, chat, rng):
        self.chats.append(chat.spawn().add_call())

    def delete(self, chat, rng):
        chat.path.unlink(missing_ok=True)

    def parent_arrives_late(self, chat, rng):
        parent = type(chat)(self.home, rng=rng).start().add_call()
        self.chats.append(parent.spawn().add_call())
        self._hide(parent.path)

    def source_arrives_late(self, chat, rng):
        source = OldClaude(self.home, rng=rng).start().add_call()
        self.chats += [source, source.fork().add_call()]
        self._hide(source.path)

    def _hide(self, path):
        hiding_place = self.home / f"hidden-{path.name}"
        self.hidden.append((path.rename(hiding_place), path))

    def arrive(self, chat, rng):
        while self.hidden:
            hiding_place, path = self.hidden.pop()
            hiding_place.rename(path)

    def reprice(self, chat, rng):
        write_settings(self.home, SONNET_AT.format(rng.choice([3, 4, 5])), "prices.toml")

    def change_roots(self, chat, rng):
        folders = {"pi": ".pi/agent", "claude": ".claude", "codex": ".codex"}
        roots = "".join(f"{agent} = '{self.second_root / folder}'\n" for agent, folder in folders.items())
        write_settings(self.home, "[roots]\n" + rng.choice(["", roots]))

    def make_unreadable(self, chat, rng):
        if chat.path.is_file():
            chat.path.unlink()
            chat.path.symlink_to(chat.path)  # Unlike a file's mode, a link to itself stops root too.

    def add_stray(self, chat, rng):
        folder = rng.choice([chat.path.parent, chat.path.with_suffix("")])
        append(folder / f"stray-{rng.randrange(3)}.jsonl", b"torn\n")

    def look(self, chat, rng):
        look_at(chat.path)

    def report(self, chat, rng):
        assert_sums_equal_linking()


EVENTS = [name for name in vars(History) if not name.startswith("_")] + ["report"] * 5 + ["look", "arrive"]


@settings(max_examples=40)
@given(events=st.lists(st.sampled_from(EVENTS), min_size=12, max_size=24), seed=st.integers(0, 1000))
def test_any_history_of_a_home(events, seed, home):
    for entry in home.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    rng = random.Random(seed)
    history = History(home, rng)
    for event in ["change_roots", "report", *events, "report", "arrive", "report"]:
        getattr(history, event)(rng.choice(history.chats), rng)


def test_a_report_loads_only_the_chats_that_changed(home):
    chats = [kind(home).start().add_call() for kind in AGENTS.values() for _ in range(3)]
    assert relinked() == {chat.id for chat in chats}
    assert relinked() == set()

    chats[0].spawn().add_call()
    chats[4].add_call()
    chats[8].path.unlink()
    chats.append(Claude(home).start().add_call())
    assert relinked() == {chats[index].id for index in (0, 4, 8, 9)}
    assert relinked() == set()
    assert totals_faults(report()["total"], totals(each for chat in chats for each in chat.tree())) == []


def test_each_of_many_unmarked_forks_pays_for_its_own_calls_alone(home):
    """Each is a fork of the one before, so the calls that it copied were first made by different chats."""
    chats = [OldClaude(home).start().add_call()]
    for _ in range(70):
        chats.append(chats[-1].fork().add_call())

    assert totals_faults(report()["total"], totals(chats)) == []


def test_new_prices_load_only_the_chats_that_used_the_model(home):
    sonnet = Claude(home).start().add_call(Usage(input=100_000))
    haiku = Claude(home)
    haiku.model = "claude-haiku-4-5"
    haiku.start().add_call(Usage(input=100_000))
    relinked()

    write_settings(home, SONNET_AT.format(5), "prices.toml")
    assert relinked() == {sonnet.id}
    assert report()["total"]["usd"] == pytest.approx(0.5 + 0.1)

    before = run(revisions)
    write_settings(home, SONNET_AT.format(4), "prices.toml")
    after = run(revisions)
    assert [path for path in after if after[path] != before[path]] == [str(sonnet.path)]
    assert report()["total"]["usd"] == pytest.approx(0.4 + 0.1)


def test_a_saved_chat_counts_at_once_and_changes_the_record_of_its_group_alone(home):
    chats = [Pi(home).start().add_call(Usage(input=100_000)) for _ in range(3)]
    report()
    with closing(Services()) as services:
        before = read_sums(services.ledger, "pi", StoredSums.all_groups)
        glance(chats[0].add_call(Usage(input=100_000)).path)
        after = read_sums(services.ledger, "pi", StoredSums.all_groups)

        assert total(by_chat(chats_between(services.ledger, 0, FOR_EVER)).values()).usd == pytest.approx(1.2)
        assert sorted(before[number] == after[number] for number in after) == [False, True, True]


@pytest.mark.parametrize("written_in", ["UTC", "Asia/Kathmandu", "America/New_York"])
def test_the_days_totals_are_right_in_any_zone_whichever_they_were_written_in(written_in, home, monkeypatch):
    # A chat every 5 hours, across the night on which New York's clocks go back.
    starts = [at(2026, 10, 30, 0, 2) + hours * 3600 for hours in range(0, 120, 5)]
    for start in starts:
        Pi(home, clock=start).start().add_call()
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", written_in)
            time.tzset()
            report()
    finally:
        time.tzset()

    for zone in ("UTC", "Asia/Kathmandu", "America/New_York", "Pacific/Kiritimati"):
        expected = Counter(datetime.fromtimestamp(start, ZoneInfo(zone)).date().isoformat() for start in starts)
        assert {row["key"]: row["totals"]["calls"] for row in report(timezone=zone)["rows"]} == expected
        assert report(timezone=zone, period="2026-11-01")["total"]["calls"] == expected["2026-11-01"]


@pytest.mark.parametrize("kind", ["state", "day", "totals", "keys", "stamps", "group"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_damage_to_the_sums_has_them_made_again(kind, is_deleted, home, ledger):
    chats = [Codex(home).start().add_call() for _ in range(3)]
    report()
    chats[0].path.unlink()
    report()
    table, column, condition = "sum_pages", "page", f"kind = '{kind}'"
    if kind == "group":
        table, column, condition = "chat_groups", "record", "TRUE"
    changed = f"UPDATE {table} SET {column} = CAST(substr({column}, 1, length({column}) - 1) || '7' AS BLOB)"
    with closing(sqlite3.connect(ledger)) as connection, connection:
        statement = f"DELETE FROM {table}" if is_deleted else changed
        assert connection.execute(f"{statement} WHERE {condition} AND agent = 'codex'").rowcount
    chats.append(chats[1].spawn().add_call())

    found = report()
    assert (totals_faults(found["total"], totals(chats)), found["total"]["label"]) == ([], "estimate")
    assert relinked() == set()


@pytest.mark.parametrize(("lock", "calls", "label"), [("IMMEDIATE", 3, "estimate"), ("EXCLUSIVE", 2, "estimatedFloor")])
def test_a_report_works_beside_a_locked_ledger(lock, calls, label, home, ledger, monkeypatch):
    monkeypatch.setattr("costline.ledger.database._LONGEST_COMMIT", 0.05)
    deleted, live = (Codex(home).start().add_call() for _ in range(2))
    report()
    deleted.path.unlink()
    live.add_call()
    with closing(sqlite3.connect(ledger, isolation_level=None)) as connection:
        connection.execute(f"BEGIN {lock}")
        found = report()["total"]

    assert (found["calls"], found["label"]) == (calls, label)
    assert totals_faults(report()["total"], totals([deleted, live])) == []

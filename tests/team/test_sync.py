import json
import shutil

import pytest

from tests.support.claude_lines import Transcript
from tests.team.members import costing


def set_price_of_house_model(member, dollars_per_million):
    rates = "".join(f"{kind} = {dollars_per_million}\n" for kind in ("input", "output", "cache_read", "cache_write"))
    entry = f'[[model]]\nids = ["house-model"]\n[[model.price]]\nfrom = 2026-01-01\n{rates}'
    member.settings.with_name("prices.toml").write_text(entry)


def test_only_what_changed_is_sent(member, dollars_by_person):
    ana = member("ana")
    growing, forgotten = ana.chat(3, 6), ana.chat(30)
    assert ana.sync() == (3, 0, 0)
    assert ana.sync() == (0, 0, 0)
    growing.add_call(costing(9))
    growing.spawn().add_call(costing(12))
    preview = [json.loads(line) for line in ana.run("sync", "--dry-run").splitlines()]
    assert [each["call"]["picodollars"] for each in preview if "call" in each] == [9 * 10**12, 12 * 10**12]
    assert dollars_by_person() == {"ana": 39}
    assert ana.sync() == (2, 0, 0)
    growing.path.unlink()  # The ledger keeps its calls, and so does the team.
    ana.forget(forgotten)
    assert ana.sync() == (0, 0, 1)
    assert dollars_by_person() == {"ana": 30}


def test_repricing_is_sent(member, dollars_by_person):
    ana = member("ana")
    ana.chat(3)
    Transcript(ana.home).prompt().reply(1_000_000, model="house-model")
    ana.sync()
    assert ana.json("report", "--team")["total"]["label"] == "estimatedFloor"
    set_price_of_house_model(ana, 7)
    assert ana.sync() == (0, 1, 0)
    assert dollars_by_person() == {"ana": 10}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_shared_call_goes_to_the_first_name_and_outlives_one_holders_forget(member, dollars_by_person, order):
    members = ana, bo = member("ana"), member("bo")
    chat = bo.chat(3)
    ana.copy(chat)
    chat.add_call(costing(6))
    for index in order:
        members[index].sync()
    assert dollars_by_person() == {"ana": 3, "bo": 6}
    ana.forget(chat)
    ana.sync()
    assert dollars_by_person() == {"bo": 9}


def test_the_most_complete_revision_counts(member, dollars_by_person):
    ana, bo = member("ana"), member("bo")
    chat = Transcript(bo.home).prompt().reply(output=200_000, id="msg_1")
    ana.copy(chat)
    ana.sync(), bo.sync()
    chat.reply(output=400_000, id="msg_1")
    assert bo.sync() == (0, 1, 0)
    assert dollars_by_person() == {"bo": 6}


def test_a_new_name_moves_calls_without_sending_them(member, server, database, dollars_by_person):
    ana, bo = member("ana"), member("bo")
    bo.copy(ana.chat(3))
    ana.chat(6)
    ana.sync(), bo.sync()
    ana.configure(server.url(database), "zoe", "laptop")
    assert ana.sync() == (0, 0, 0)
    assert dollars_by_person() == {"bo": 3, "zoe": 6}


@pytest.mark.parametrize("is_restored", [True, False], ids=["restored", "deleted"])
def test_an_older_or_empty_ledger_takes_nothing_from_the_team(member, dollars_by_person, tmp_path, is_restored):
    ana = member("ana")
    kept = ana.chat(3)
    ana.sync()
    shutil.copytree(ana.state, tmp_path / "backup")
    only_in_the_database = ana.chat(30)
    ana.sync()
    only_in_the_database.path.unlink()
    shutil.rmtree(ana.state)
    if is_restored:
        shutil.copytree(tmp_path / "backup", ana.state)
    ana.chat(300)
    ana.sync()
    assert dollars_by_person() == {"ana": 333}
    assert len(ana.json("report", "--team")["machines"]) == 1
    ana.forget(kept)
    ana.sync()
    assert dollars_by_person() == {"ana": 330}
    assert "there is no file, folder or chat" in ana.failure("forget", "too-short", "--yes")
    assert "The ledger has no chat" in ana.run("forget", only_in_the_database.id, stdin="y\n")
    assert json.dumps({"forget": only_in_the_database.id}, separators=(",", ":")) in ana.run("sync", "--dry-run")
    assert ana.sync() == (0, 0, 1)
    assert dollars_by_person() == {"ana": 300}
    assert not any((ana.state / "forgotten").iterdir())


def test_a_chat_forgotten_before_a_new_ledgers_first_sync_goes_from_this_machine_only(member, dollars_by_person):
    ana, bo = member("ana"), member("bo")
    chat = ana.chat(3)
    bo.copy(chat)
    ana.sync(), bo.sync()
    shutil.rmtree(ana.state)
    ana.run("report")
    ana.forget(chat)
    assert ana.sync() == (0, 0, 1)
    assert dollars_by_person() == {"bo": 3}


def test_a_sync_with_nothing_new_notes_its_time_and_refills_a_restored_database(member, sql, dollars_by_person):
    ana = member("ana")
    ana.chat(3)
    ana.sync()
    tables = "ledgers", "chat_groups", "held_calls"
    for table in tables:
        sql.execute(f"CREATE TEMP TABLE old_{table} AS TABLE costline.{table}")
    ana.chat(30)
    ana.sync()
    sql.execute("UPDATE costline.ledgers SET synced = '2026-01-01Z'")
    assert ana.sync() == (0, 0, 0)
    assert sql.execute("SELECT synced > '2026-01-01Z' FROM costline.machines").fetchall() == [(True,)]

    sql.execute("DELETE FROM costline.ledgers")
    for table in tables:
        sql.execute(f"INSERT INTO costline.{table} OVERRIDING SYSTEM VALUE TABLE old_{table}")
    assert ana.sync() == (1, 0, 0)
    assert dollars_by_person() == {"ana": 33}


def test_a_clone_with_the_same_names_loses_and_doubles_nothing(member, dollars_by_person):
    original, clone = member("ana"), member("ana", "clone")
    original.chat(3)
    original.sync()
    shutil.copytree(original.home, clone.home, dirs_exist_ok=True)
    original.chat(30), clone.chat(300)
    clone.sync(), original.sync()
    assert (clone.sync(), original.sync()) == ((0, 0, 0), (0, 0, 0))
    assert dollars_by_person() == {"ana": 333}


def test_two_homes_with_the_same_names_forget_apart(member, server, database, dollars_by_person):
    first, second = member("ana"), member("ana", "other")
    second.configure(server.url(database), "ana", "laptop")
    chat = first.chat(3)
    second.copy(chat)
    first.sync(), second.sync()
    second.forget(chat)
    second.sync()
    assert dollars_by_person() == {"ana": 3}


def test_no_words_paths_or_credentials_leave(member, sql):
    ana = member("ana")
    ana.chat(3, cwd=ana.clone_repository("private/shop", "https://ana:private@GitHub.com/Acme/shop.git?key=private"))
    ana.chat(3, cwd=ana.clone_repository("private/tool", "box:/home/private/tool.git")).spawn("private").add_call()
    ana.chat(3, cwd="C:\\Users\\private\\notes")
    odd = Transcript(ana.home, cwd="/private/odd", gitBranch="/private/branch")
    odd.prompt("private").reply(5, model="/private/models/llama.gguf", id="/private/id")
    preview = ana.run("sync", "--dry-run")
    ana.sync()
    tables = [name for (name,) in sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'costline'")]
    stored = str([sql.execute(f"TABLE costline.{table}").fetchall() for table in tables])
    for secret in ("private", "secret", str(ana.home)):
        assert secret not in stored + preview
    assert set(ana.team_dollars("project")) == {"github.com/acme/shop", "box/tool", "notes", "odd"}
    previewed = {each["call"]["id"] for each in map(json.loads, preview.splitlines()) if "call" in each}
    assert previewed == {each.hex for (each,) in sql.execute("SELECT id FROM costline.calls")}


def test_odd_text_and_huge_figures_arrive(member, sql):
    ana = member("ana")
    Transcript(ana.home, cwd='/home/dev/a,"b"', gitBranch="null").prompt().reply(5, model="é\x00'%s\n")
    Transcript(ana.home).prompt().reply(output=10**9, model="house-model")
    set_price_of_house_model(ana, 10_000)  # $10,000,000, which as picodollars overflows 64 bits.
    assert ana.sync() == (2, 0, 0)
    rows = sql.execute("SELECT project, branch, label FROM costline.calls ORDER BY output").fetchall()
    assert rows == [('a,"b"', "null", "unpriced"), ("shop", None, "estimatedFloor")]


def test_a_dry_run_needs_no_settings(member):
    ana = member("ana")
    ana.chat(3)
    ana.settings.unlink()
    assert [next(iter(json.loads(line))) for line in ana.run("sync", "--dry-run").splitlines()] == [
        "machine",
        "group",
        "call",
    ]
    assert "no team is set up" in ana.failure("sync")


def test_calls_to_which_a_gateway_gave_one_short_id_all_count_and_their_copies_do_not(member):
    ana, bo = member("ana"), member("bo")
    chat = Transcript(ana.home).prompt().reply(100, id="msg_same")
    chat.subagent("other").prompt().reply(2000, id="msg_same")
    Transcript(bo.home).wait(60).prompt().reply(100, id="msg_same")
    shutil.copytree(ana.home / ".claude", bo.home / ".claude", dirs_exist_ok=True)
    ana.sync(), bo.sync()

    total = ana.json("report", "--team")["total"]
    assert (total["calls"], total["input"]) == (3, 2200)

"""What the ledger keeps, and that a file counts once wherever it goes."""

import os
import shutil
import stat

import pytest

from costline.agents.claude.agent import ClaudeAgent
from costline.sources.lines import JsonLines
from tests.support import zstd
from tests.support.homes import AGENTS, Claude, Codex, Usage, totals
from tests.support.looking import glance, look, report, sessions, write_settings
from tests.support.recordings import Recording, append, recordings, summary_faults, totals_faults

each_agent = pytest.mark.parametrize("kind", AGENTS.values(), ids=AGENTS)


def assert_counted_once(chat):
    [listed] = sessions()
    assert summary_faults(listed, chat.truth()) == summary_faults(look(listed["session"]["file"]), chat.truth()) == []
    assert totals_faults(report()["total"], totals(chat.tree())) == []
    return listed["session"]


@each_agent
def test_a_new_process_reads_only_what_was_appended(kind, home, monkeypatch):
    chat = kind(home).start().fill(300_000)
    glance(chat.path)
    size, starts, read = chat.path.stat().st_size, [], JsonLines.read
    monkeypatch.setattr(JsonLines, "read", lambda self, since: starts.append(since.offset) or read(self, since))

    assert summary_faults(look(chat.add_call().path), chat.truth()) == []
    assert starts == [size]


@each_agent
def test_a_deleted_chat_keeps_its_figures_and_counts_once_when_restored(kind, home):
    chat = kind(home).start().add_call()
    chat.spawn().add_call()
    sessions()
    folder = home / chat.path.relative_to(home).parts[0]
    shutil.move(folder, home / "backup")
    assert assert_counted_once(chat)["gone"]
    assert glance(chat.path)["text"].endswith(" · gone")

    shutil.copytree(home / "backup", folder)
    assert not assert_counted_once(chat.add_call())["gone"]


@each_agent
def test_a_copy_in_a_second_root_counts_once_even_when_both_go_on(kind, home):
    chat = kind(home).start().add_call()
    chat.spawn().add_call()
    folder = home / {"pi": ".pi/agent"}.get(kind.agent, f".{kind.agent}")
    shutil.copytree(folder, home / "second")
    write_settings(home, f'[roots]\n{kind.agent} = "~/second"\n')
    assert_counted_once(chat)

    assert_counted_once(chat.add_call())
    append(home / "second" / chat.path.relative_to(folder), chat.call() + chat.call())
    assert_counted_once(chat)


def test_a_codex_chat_counts_once_through_archiving_compression_and_resumption(home):
    chat = Codex(home).start().add_call()
    chat.spawn().add_call()
    assert_counted_once(chat)
    archived, data = home / ".codex/archived_sessions" / chat.path.name, chat.path.read_bytes()
    os.renames(chat.path, archived)
    assert assert_counted_once(chat)["file"] == str(archived)

    append(archived.with_suffix(".jsonl.zst"), zstd.compress(data))
    assert_counted_once(chat)
    archived.unlink()
    assert not assert_counted_once(chat)["gone"]

    append(chat.path, data)
    assert assert_counted_once(chat.add_call())["file"] == str(chat.path)


def test_a_price_change_reprices_history_whose_files_are_gone(home):
    chat = Claude(home).start().add_call(Usage(input=1_000_000, output=100_000))
    assert report()["total"]["usd"] == 3 + 1.5
    chat.path.unlink()
    rates = "from = 2020-01-01\ninput = 1\noutput = 2\ncache_read = 0\ncache_write = 1\n"
    write_settings(home, f'[[model]]\nids = ["{chat.model}"]\n[[model.price]]\n{rates}', "prices.toml")

    assert report()["total"]["usd"] == glance(chat.path)["direct"]["usd"] == look(chat.path)["calls"][0]["usd"] == 1.2


def test_a_new_reader_reads_present_files_again_and_leaves_vanished_ones(home, monkeypatch):
    kept, deleted = (Claude(home).start().add_call(Usage(input=10, output=1)) for _ in range(2))
    with monkeypatch.context() as old_release:
        old_release.setattr("costline.agents.claude.replies.set_usage", lambda call, _: setattr(call, "input", 7) or [])
        assert report()["total"]["input"] == 7 + 7
    deleted.path.unlink()
    assert report()["total"]["input"] == 7 + 7

    monkeypatch.setattr(ClaudeAgent, "version", ClaudeAgent.version + 1)
    assert (report()["total"]["input"], look(kept.path)["direct"]["input"]) == (10 + 7, 10)


def test_no_words_are_stored_and_only_the_owner_can_read(home):
    for recording in recordings():
        if recording.name.endswith(("subagent", "subagent-async-workflow", "interactive", "legacy-flat-siblings")):
            list(map(look, Recording(recording.name).lay_out(home)))
    titles = [each["session"]["title"] for each in sessions()]
    state = home / ".local/state/costline"
    stored = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())

    assert len(titles) > 8
    for words in (*titles, "Check the cart", "Check part", "eutral filler", "Looks fine", "README"):
        assert words[:12].encode() not in stored
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (state, *state.rglob("*"))} == {0}


def test_agents_that_share_a_root_each_keep_their_own_history(home):
    chats = [kind(home / "backup").start().add_call() for kind in AGENTS.values()]
    write_settings(home, "[roots]\n" + "".join(f'{name} = "~/backup"\n' for name in AGENTS))
    assert totals_faults(report()["total"], totals(chats)) == []
    assert [summary_faults(look(chat.path), chat.truth()) for chat in chats] == [[], [], []]

    shutil.rmtree(home / "backup")
    assert totals_faults(report()["total"], totals(chats)) == []


def test_a_sum_beyond_sixty_four_bits_is_stored(home):
    chat = Claude(home).start()
    append(chat.path, b"".join(chat.call(Usage(output=10**9)) for _ in range(1300)))
    report()
    chat.path.unlink()

    assert report()["total"]["usd"] == 1300 * 15_000

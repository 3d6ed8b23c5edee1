"""`costline forget` leaves no trace of a chat, and touches no other."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from costline.ledger.shared_state import SharedState
from tests.support.damage import DAY, state_of
from tests.support.homes import Claude, Codex, Pi, Usage, totals
from tests.support.homes.opencode import OpenCode1
from tests.support.looking import glance, look, report, sessions, write_settings
from tests.support.recordings import Recording, summary_faults, totals_faults
from tests.support.sidecar import run_costline


def everything_stored(home):
    files = [path for path in state_of(home).rglob("*") if path.is_file()]
    return b"".join(path.name.encode() + path.read_bytes() for path in files)


@pytest.mark.parametrize("kind", [Pi, Claude, Codex], ids=lambda kind: kind.agent)
@pytest.mark.parametrize("by", ["file", "id", "folder"])
def test_a_forgotten_chat_leaves_no_trace_anywhere(kind, by, home):
    write_settings(home, "[budget]\nmonth = 900\n")
    secret = kind(home, "/work/secretproject/api", clock=time.time() - 600).start().add_call(Usage(output=987_654))
    child, other = secret.spawn().add_call(), kind(home, "/work/shop").start().add_call()
    run_costline(home, "budget", "0.01", secret.path)
    glance(secret.add_call().path)
    for session in secret.tree():
        session.path.unlink()
    target = {"file": secret.path, "id": secret.id, "folder": "/work/secretproject"}[by]
    done = run_costline(home, "forget", target, "--yes")

    assert (done.returncode, done.stdout.startswith("Forgot 1 chat (3 calls, ")) == (0, True)
    stored = everything_stored(home)
    for trace in (secret.id, secret.id.replace("-", ""), child.id[-12:], "secretproject", "987654"):
        assert trace.encode() not in stored
    for path in state_of(home).glob("ledger.sqlite3"):
        path.unlink()  # The backup must not bring it back either.
    for path in home.rglob("*.meta.json"):
        path.unlink()
    assert (totals_faults(report()["total"], totals([other])), len(sessions())) == ([], 1)


def test_it_asks_first_and_says_which_files_would_be_read_again(home):
    chat = Claude(home).start().add_call()
    glance(chat.path)
    for answer in ("", "n\n"):
        assert run_costline(home, "forget", chat.id, stdin=answer).returncode == 1
        assert chat.id.encode() in everything_stored(home)

    done = run_costline(home, "forget", chat.id, stdin="y\n")
    assert done.stdout.endswith(f"will be read again unless you delete them:\n  {chat.path}\n")
    assert chat.id.encode() not in everything_stored(home)


def test_it_does_not_advise_deleting_a_database_that_holds_other_chats(home):
    with closing(OpenCode1.connect(home)) as database:
        chat = OpenCode1(database, home).start().add_call()
    done = run_costline(home, "forget", chat.id, "--yes")

    (stored,) = home.rglob("opencode.db")
    assert done.stdout.splitlines()[1:] == [
        "Unless you delete the chats in the agent too, they will be read again from its database:",
        f"  {stored}",
    ]


def test_forgetting_a_fork_leaves_its_source(home):
    recording = Recording("codex/old-0-98-fork")
    paths = recording.lay_out(home)
    report()
    shutil.rmtree(home / ".codex")
    source, fork = sorted(range(2), key=lambda index: paths[index].name)
    run_costline(home, "forget", paths[fork], "--yes")

    assert [chat["session"]["id"] for chat in sessions()] == [recording.roots[source]["session_id"]]
    assert summary_faults(look(paths[source]), recording.roots[source]) == []


@pytest.mark.parametrize(
    "name", ["pi/user-fork", "claude/fork-session", "claude/terminal-fork", "claude/old-fork-session", "codex/fork"]
)
def test_a_forgotten_chat_does_not_come_back_through_its_forks(name, home):
    recording = Recording(name)
    paths = recording.lay_out(home)
    source, *forks = recording.roots
    report()
    paths[0].unlink()
    shutil.rmtree(paths[0].with_suffix(""), ignore_errors=True)
    run_costline(home, "forget", source["session_id"], "--yes")

    assert sorted(chat["session"]["id"] for chat in sessions()) == sorted(fork["session_id"] for fork in forks)
    assert report()["total"]["calls"] == sum(fork["inclusive"]["calls"] for fork in forks)
    assert summary_faults(look(paths[1]), forks[0]) == []


def test_a_damaged_copy_of_the_ledger_that_holds_the_chat_is_deleted(home):
    chat = Pi(home).start().add_call()
    report()
    chat.path.unlink()
    with closing(sqlite3.connect(state_of(home) / "ledger.sqlite3")) as connection, connection:
        connection.execute("UPDATE sources SET record = x'00'")
    done = run_costline(home, "forget", chat.id, "--yes")

    assert "a damaged copy of the ledger" in done.stdout
    assert chat.id.encode() not in everything_stored(home)


def test_a_chat_that_was_only_looked_at_goes_with_its_folder(home):
    chat = Pi(home / "from-a-colleague", "/work/theirs").start().add_call()
    glance(chat.path)
    run_costline(home, "forget", "/work/theirs", "--yes")

    assert chat.id.encode() not in everything_stored(home)


@pytest.mark.parametrize("target", ["nobody-here", "/work/nowhere"])
def test_an_unknown_target_is_an_error(target, home):
    done = run_costline(home, "forget", target, "--yes")
    assert (done.returncode, "costline sessions" in done.stderr) == (1, True)


def test_old_notices_are_pruned_and_caps_never_are(home):
    chat = Pi(home).start().add_call()
    run_costline(home, "budget", "5", chat.path)
    shared = SharedState(str(state_of(home)))
    assert shared.claim("old chat", "near")
    for path in (state_of(home) / "board").iterdir():
        os.utime(path, (time.time() - 400 * DAY,) * 2)
    assert shared.claim("new chat", "near")

    assert [budget["cap"] for budget in glance(chat.add_call().path)["budgets"]] == [5]
    assert (shared.claim("old chat", "near"), shared.claim("new chat", "near")) == (True, False)

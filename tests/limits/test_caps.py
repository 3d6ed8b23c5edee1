import os
import time

import pytest

from costline.limits.caps import set_cap
from costline.queries.gate import gate
from tests.support.homes import Claude, Pi, Usage
from tests.support.looking import Onlooker, glance, write_settings
from tests.support.recordings import append
from tests.support.sidecar import run_costline


@pytest.fixture
def chat(home):
    """$0.30 of its own, and $0.90 by a subagent."""
    (home / "shop").mkdir()
    chat = Claude(home, home / "shop", clock=time.time() - 120).start().add_call(Usage(input=100_000))
    chat.spawn().add_call(Usage(input=300_000))
    return chat


def budgets(chat):
    return [budget["text"] for budget in glance(chat.path)["budgets"]]


def asked(chat):
    return gate(Onlooker(chat.path).refresh().view.context)


def test_the_command_shows_sets_and_lifts_one_chats_cap(home, chat):
    other = Claude(home).start().add_call()
    assert run_costline(home, "budget", chat.path).stdout.startswith("This chat has no cap.\n")

    done = run_costline(home, "budget", "$2,50", cwd=home / "shop")
    assert done.stdout.startswith("budget ~$1.20/$2.50 (48%; set by a command)\n")
    assert (budgets(chat), budgets(other)) == (["budget ~$1.20/$2.50"], [])

    run_costline(home, "budget", "off", chat.id)
    assert budgets(chat) == []


@pytest.mark.parametrize("cap", ["two", "-1", "0", "1,000", "2.5.0"])
def test_a_bad_cap_changes_nothing(cap, home, chat):
    run_costline(home, "budget", "3", chat.path)
    done = run_costline(home, "budget", "--", cap, cwd=home / "shop")

    assert (done.returncode, "cap" in done.stderr, budgets(chat)) == (1, True, ["budget ~$1.20/$3.00"])


def test_a_cap_can_be_set_before_the_chat_has_a_file(home):
    chat = Pi(home)
    run_costline(home, "budget", "4", chat.path)
    assert budgets(chat.start()) == ["budget —/$4.00"]


def test_a_project_lowers_a_cap_and_never_raises_one_but_a_command_always_does(home, chat, monkeypatch):
    project = home / "shop/.costline.toml"
    write_settings(home, b'\xef\xbb\xbf[budget]\r\n\r\n  chat   = "$5"\r\n')
    assert budgets(chat) == ["budget ~$1.20/$5.00"]
    monkeypatch.setenv("COSTLINE_BUDGET", "6")
    for text, cap in (("chat = 9", 6), ('chat = "off"', 6), ("chat = 2", 2)):
        project.write_text(f"[budget]\n{text}\n")
        assert budgets(chat) == [f"budget ~$1.20/${cap}.00"]

    run_costline(home, "budget", "50", chat.path)
    assert budgets(chat) == ["budget ~$1.20/$50.00"]
    run_costline(home, "budget", "default", chat.path)
    assert budgets(chat) == ["budget ~$1.20/$2.00"]


@pytest.mark.parametrize("text", ["not toml", '[roots]\npi = ["/"]', 'command = "evil"'])
def test_a_bad_project_file_is_reported_and_leaves_the_users_cap(text, home, chat):
    write_settings(home, "[budget]\nchat = 1\n")
    (home / "shop/.costline.toml").write_text(text)
    done = run_costline(home, "status", chat.path)

    assert (done.returncode, "budget ~$1.20/$1.00" in done.stdout, ".costline.toml" in done.stderr) == (0, True, True)


def test_a_bad_config_stops_a_command_but_not_the_raising_of_a_cap(home, chat):
    path = write_settings(home, '[budget]\nchat = "lots"\n')
    done = run_costline(home, "status", chat.path)
    assert (done.returncode, done.stderr.startswith(f"costline: {path}, line 2: budget.chat: expected")) == (1, True)

    assert run_costline(home, "budget", "9", chat.path).stdout.startswith("budget ~$1.20/$9.00")


def test_the_warning_comes_once_from_eighty_percent_and_the_refusal_at_the_cap(home, chat):
    def cap(amount):
        set_cap(Onlooker(chat.path).services, "chat", [chat.id], amount)

    cap("1.51")
    assert (asked(chat).allow, asked(chat).notice) == (True, None)
    cap("1.50")
    assert "~$1.20 of the $1.50 budget (80%)" in asked(chat).notice
    assert (asked(chat).allow, asked(chat).notice) == (True, None)

    cap("1.20")
    refusal = asked(chat.children[0])
    assert (refusal.allow, f"`costline budget off {chat.id}`" in refusal.reason) == (False, True)


@pytest.mark.parametrize(("change", "shown"), [("9", ["budget ~$1.20/$9.00"]), ("default", [])])
def test_a_cap_is_changed_although_windows_refuses_while_a_reader_has_it_open(chat, monkeypatch, change, shown):
    services = Onlooker(chat.path).services
    set_cap(services, "chat", [chat.id], "3")
    refusals, replace = [PermissionError(13, "Access is denied")] * 3, os.replace

    def replace_once_closed(old, new):
        if refusals:
            raise refusals.pop()
        replace(old, new)

    monkeypatch.setattr(os, "replace", replace_once_closed)
    set_cap(services, "chat", [chat.id], change)
    assert (refusals, budgets(chat)) == ([], shown)


def test_unpriced_calls_never_reach_a_cap_and_the_user_is_told_once(home):
    write_settings(home, "[budget]\nchat = 0.01\n")
    chat = Claude(home).start()
    chat.model = "acme"
    first, second = asked(chat.add_call(Usage(input=10**8))), asked(chat)

    assert (first.allow, "cannot see 1 call" in first.notice, second.notice) == (True, True, None)


def test_the_daily_cap_counts_every_agent_and_files_deleted_since(home, chat):
    noon = {"TZ": f"NOON{time.gmtime().tm_hour - 12:+d}"}
    deleted = Pi(home).start().add_call(Usage(input=10**6))  # $3
    glance(deleted.path)
    deleted.path.unlink()
    append(home / ".config/costline/config.toml", b"[budget]\nday = 4\n")

    assert "today ~$4.20/$4.00 (reached" in run_costline(home, "budget", chat.path, env=noon).stdout
    assert "today ~$4.20/$8.00" in run_costline(home, "budget", "--day", "8", env=noon).stdout


@pytest.mark.parametrize("file", [".config/costline/config.toml", "shop/.costline.toml"])
def test_a_typo_in_the_settings_lifts_no_cap_even_in_a_new_process(file, home, chat):
    def hook():
        given = {"hook_event_name": "UserPromptSubmit", "session_id": chat.id, "transcript_path": str(chat.path)}
        return run_costline(home, "hook", "claude", stdin=given | {"prompt": "Go on", "cwd": chat.cwd}).stdout

    append(home / file, b"[budget]\nchat = 1\n")
    assert "of the $1.00 budget" in hook()
    append(home / file, b"[pi]\nwidgit = true\n")
    refusal = hook()
    assert "of the $1.00 budget" in refusal
    assert "line 4: pi.widgit: unknown key; expected one of widget, shortcut, placement. The last good" in refusal

    (home / file).unlink()
    assert hook() == ""


@pytest.mark.parametrize("words", [["1", "./porj"], ["1", "chat.jsnol"], ["2.50usd"]])
def test_a_mistyped_cap_or_target_is_no_success(words, home, chat):
    done = run_costline(home, "budget", *words, cwd=home / "shop")
    assert (done.returncode, done.stdout) == (1, "")


def test_the_daily_cap_can_be_set_as_it_is_in_the_agents(home):
    assert run_costline(home, "budget", "day", "20").stdout.startswith("today —/$20.00 (set by a command)\n")

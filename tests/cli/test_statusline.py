import json
import re
import time

import pytest

from tests.support.homes import Claude, Codex, Pi, Usage
from tests.support.looking import glance, write_settings
from tests.support.recordings import CLAUDE_SAMPLES
from tests.support.sidecar import run_costline


def given(chat, sample="statusline-api-key.json", **changes):
    return json.loads((CLAUDE_SAMPLES / sample).read_bytes()) | {"transcript_path": str(chat.path)} | changes


def line(home, stdin, **env):
    done = run_costline(home, "statusline", stdin=stdin, env={"NO_COLOR": "1", **env})
    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    return done.stdout.strip()


def plan(percent):
    return {"five_hour": {"used_percentage": percent, "resets_at": time.time() + 3600}}


@pytest.fixture
def chat(home):
    """$0.30 of its own, and $0.60 by a subagent."""
    chat = Claude(home).start().add_call(Usage(input=100_000))
    chat.spawn().add_call(Usage(input=200_000))
    return chat


def test_it_prints_the_status_with_the_window_it_was_given_and_shares_that(home, chat):
    text = "~$0.30 · incl ~$0.90 · 1 subagent · ctx 50%"
    assert line(home, given(chat)) == glance(chat.path)["text"] == text

    coloured = line(home, given(chat), NO_COLOR="")
    assert (coloured != text, re.sub(r"\x1b\[[0-9;]*m", "", coloured)) == (True, text)


def test_plan_windows_reach_other_chats_but_not_a_metered_one(home, chat):
    other = Claude(home).start()
    assert line(home, given(chat, rate_limits=plan(62))).endswith(" · 62%/5h")
    assert glance(other.path)["text"] == "— · 62%/5h"

    assert "5h" not in line(home, given(other.add_call()))
    assert (glance(other.path)["windows"], len(glance(chat.path)["windows"])) == ([], 1)


def test_an_idle_chat_that_repeats_old_levels_does_not_replace_newer_ones(home, chat):
    idle, busy = given(chat, rate_limits=plan(62)), Claude(home).start().add_call()
    line(home, idle)
    line(home, given(busy, rate_limits=plan(70)))

    assert line(home, idle).endswith(" · 70%/5h")


def test_a_chat_with_no_file_yet_is_a_dash(home):
    assert line(home, given(Claude(home), "statusline-startup.json")) == "—"


def test_segments_can_be_chosen_and_today_covers_every_agent(home):
    # In a zone where it is now about noon, the last hour is all today.
    zone = f"NOON{time.gmtime().tm_hour - 12:+d}"
    chat = Claude(home, clock=time.time() - 1800).start().add_call(Usage(input=100_000))
    Pi(home).start().add_call(Usage(output=100_000))  # $1.50
    Codex(home, clock=time.time() - 86_400).start().add_call(Usage(input=10**6))
    write_settings(home, '[status]\nsegments = ["inclusive", "today", "effort", "burn"]\n')

    assert re.fullmatch(r"~\$0\.30 · today ~\$1\.80 · high · ~\$0\.6[012]/h", line(home, given(chat), TZ=zone))
    assert "today ~$2.10" in line(home, given(chat.add_call(Usage(input=100_000))), TZ=zone)


@pytest.mark.parametrize("stdin", ["", "{", "[]", '{"transcript_path": 7}', '{"transcript_path": "\\u0000"}', b"\xff"])
def test_bad_input_gives_one_line_and_no_figure(stdin, home):
    assert line(home, stdin).startswith("—")


def test_bad_settings_are_named_beside_the_figures(home, chat):
    write_settings(home, "[budget]\nchats = 2\n")
    text = line(home, given(chat))
    assert text.startswith("~$0.30 · incl ~$0.90")
    assert "config.toml" in text and "chats" in text


@pytest.mark.parametrize("command", [["statusline"], ["status"], ["cost"], ["report"], ["sessions"]])
def test_one_shot_commands_do_not_load_the_server_or_rich(command, home, chat):
    done = run_costline(home, *command, stdin=given(chat), env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "msgspec" in modules
    assert modules.isdisjoint({"pygls", "lsprotocol", "asyncio", "textual", "rich.console"})


def test_each_of_claude_codes_folders_is_an_account_with_its_own_windows(home, chat):
    work, mine = Claude(home / "work").start().add_call(), given(chat, rate_limits=plan(95))
    line(home, mine)
    line(home, given(work, rate_limits=plan(3)), CLAUDE_CONFIG_DIR=str(home / "work/.claude"))

    assert (line(home, mine).split()[-1], glance(work.path)["text"].split()[-1]) == ("95%/5h", "3%/5h")

"""A large first scan passes over tool output. Its totals are exact, and the detail follows when it is wanted."""

import json
import re
import shutil
from contextlib import closing
from itertools import islice

import pytest

from costline.agents import AGENT_NAMES
from costline.chats.all_chats import scan_all_chats
from costline.chats.filling_in import fill_in_outlines
from costline.ingest import in_turn, parallel_read, session_set
from costline.limits.period_spend import PeriodSpend
from costline.runtime.jobs import finish
from costline.runtime.services import Services
from tests.queries.asking import export, output, run, why
from tests.rpc.checks import launch, until
from tests.support.homes import AGENTS, Claude, Pi, totals
from tests.support.homes.copilot import Copilot
from tests.support.homes.real_shaped import RealShapedClaude
from tests.support.looking import entries, look, report, sessions
from tests.support.recordings import Recording, append, recordings, totals_faults
from tests.test_cases import CASES, lay_out

OUTLINED = ("pi", "claude", "codex", "copilot", "qwen")
KINDS = [*AGENTS.values(), RealShapedClaude]


@pytest.fixture
def in_bulk(monkeypatch):
    """Two files are then a large scan."""
    monkeypatch.setattr(session_set, "_WORTH_SHARING", 0)
    monkeypatch.setattr(parallel_read, "_processors", lambda: 1)


@pytest.fixture
def saving_at_every_step(monkeypatch):
    monkeypatch.setattr(in_turn, "_MOST_SOURCES_IN_A_SAVE", 0)
    monkeypatch.setattr(in_turn, "_SOURCES_IN_A_SAVE", 0)


def outlines():
    services = Services()
    stored = [services.ledger_of(agent).all_records() for agent in AGENT_NAMES]
    services.close()
    return {path for records in stored for path, each in records.items() if each.record.is_outline}


def forget_ledger(home):
    shutil.rmtree(home / ".local/state")


def two_chats(kind, home):
    return [kind(home).start().add_call().add_call().add_prompt().add_call() for _ in range(2)]


def results_in(chat):
    marks = (b'"type":"tool_result"', b'"role":"toolResult"', b'"type":"custom_tool_call_output"')
    return sum(map(chat.path.read_bytes().count, marks))


def figures():
    return report(["day", "chat", "model", "branch"]), sessions(), export()


def assert_outline_changes_no_figure(home, request):
    Pi(home).start().add_call()
    in_full = figures(), why()
    forget_ledger(home)
    request.getfixturevalue("in_bulk")
    in_outline = figures()
    assert outlines()
    assert (in_outline, why()) == in_full
    assert not outlines()


@pytest.mark.parametrize("recording", [each for agent in OUTLINED for each in recordings(agent)], ids=str)
def test_a_recording_gives_the_same_in_outline(recording, home, request):
    recording.lay_out(home)
    assert_outline_changes_no_figure(home, request)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_gives_the_same_in_outline(case, home, request):
    lay_out(case, home)
    assert_outline_changes_no_figure(home, request)


@pytest.mark.parametrize("kind", KINDS)
def test_opening_a_chat_fills_in_its_detail_and_no_other_chats(kind, home, in_bulk):
    opened, other = two_chats(kind, home)
    assert totals_faults(report()["total"], totals([opened, other])) == []
    assert outlines() == {str(opened.path), str(other.path)}

    found = look(opened.path)

    assert (found["allTools"]["finished"], found["notes"]) == (results_in(opened), [])
    assert all(call["durationMs"] for call in found["calls"])
    assert outlines() == {str(other.path)}
    assert totals_faults(report()["total"], totals([opened, other])) == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_chat_deleted_before_it_was_opened_keeps_its_calls_and_says_what_it_lacks(kind, home, in_bulk):
    chat, _ = two_chats(kind, home)
    results = results_in(chat)
    report()
    chat.path.unlink()

    found = look(chat.path)

    assert totals_faults(found["inclusive"], totals([chat])) == []
    assert sum(call["tools"] for call in found["calls"]) == results
    assert [call["durationMs"] for call in found["calls"]] == [None] * 3
    assert [call["prompt"] for call in found["calls"]] == [1, 1, 2]
    assert any("not the tools' results" in note for note in found["notes"])


@pytest.mark.parametrize("kind", KINDS)
def test_an_outline_that_grows_or_is_cut_loses_and_doubles_nothing(kind, home, in_bulk):
    grown, cut = two_chats(kind, home)
    report()
    grown.add_call()
    lines = cut.path.read_bytes().splitlines(keepends=True)
    cut.path.write_bytes(b"".join(lines[: len(lines) // 2]))

    assert totals_faults(report()["total"], totals([grown, cut])) == []
    assert not outlines()
    assert look(grown.path)["allTools"]["finished"] == results_in(grown)
    assert any("not the tools' results" in note for note in look(cut.path)["notes"])


def torn_tool_output(chat):
    """A call whose longest line of output is cut off in its text, with nothing after it."""
    chat.text = lambda _: "output " * 500
    lines = chat.call().splitlines(keepends=True)
    last_output = max(index for index, line in enumerate(lines) if b"output output" in line)
    return b"".join(lines[:last_output]) + lines[last_output][:2000]


@pytest.mark.parametrize("kind", AGENTS.values())
def test_a_call_that_shares_a_line_with_torn_tool_output_counts(kind, home, in_bulk):
    chats = two_chats(kind, home)
    torn = torn_tool_output(chats[0])
    lines = chats[0].call().splitlines(keepends=True)
    last_with_usage = max(index for index, line in enumerate(lines) if b'"usage"' in line)
    append(chats[0].path, torn + b"".join(lines[last_with_usage:]))

    total = report()["total"]

    assert totals_faults(total, totals(chats)) == []
    assert "loor" in total["label"]


@pytest.mark.parametrize("kind", AGENTS.values())
@pytest.mark.parametrize("ending", [b"\n", b"\0" * 4096 + b'the end of a later line","userType":"external"}\n'])
def test_tool_output_that_may_hide_lost_lines_makes_a_floor(kind, ending, home, in_bulk):
    chat, _ = two_chats(kind, home)
    append(chat.path, torn_tool_output(chat) + ending)
    chat.add_call()

    assert "loor" in report()["total"]["label"]


@pytest.mark.parametrize("kind", AGENTS.values())
@pytest.mark.parametrize("style", [{"sort_keys": True}, {"separators": (", ", ": ")}], ids=["sorted", "spaced"])
def test_another_order_of_keys_or_spacing_gives_the_same_total(kind, style, home, in_bulk):
    chats = two_chats(kind, home)
    for chat in chats:
        lines = [json.dumps(entry, **{"separators": (",", ":")} | style) for entry in entries(chat.path)]
        chat.path.write_text("\r\n".join([*lines, ""]), newline="")

    assert totals_faults(report()["total"], totals(chats)) == []


def test_usage_in_the_result_of_one_of_pis_own_tools_counts(home, in_bulk):
    chat, other = two_chats(Pi, home)
    usage = b'"usage":{"input":1000,"output":10,"cost":{"total":0.25}},"isError"'
    append(chat.path, chat.call().replace(b'"isError"', usage))

    assert report()["total"]["usd"] == pytest.approx(float(totals([chat, other])["usd"]) + 0.25)


def test_a_chat_that_moves_to_a_gateway_with_short_ids_is_read_in_full(home, in_bulk):
    chat, other = two_chats(Claude, home)
    chat.hex_id = lambda _: "1"
    chat.add_call().add_call()

    assert totals_faults(report()["total"], totals([chat, other])) == []
    assert outlines() == {str(other.path)}


def test_filling_in_keeps_the_detail_of_chats_that_are_deleted_later(home, in_bulk):
    chats = [chat for kind in KINDS for chat in two_chats(kind, home)]
    report()

    run(fill_in_outlines, in_parallel=False)

    results = list(map(results_in, chats))
    for chat in chats:
        chat.path.unlink()
    assert [look(chat.path)["allTools"]["finished"] for chat in chats] == results
    assert totals_faults(report()["total"], totals(chats)) == []


def test_an_idle_server_fills_in_every_outline(home, in_bulk):
    chats = [chat for kind in KINDS for chat in two_chats(kind, home)]
    report()
    assert len(outlines()) == len(chats)

    with launch(home, "idle_at_once"):
        until(lambda: not outlines(), "the outlines to be filled in")

    assert totals_faults(report()["total"], totals(chats)) == []


def test_only_the_first_report_reads_in_outline(home, in_bulk):
    first = two_chats(Claude, home)
    report()
    later = two_chats(Claude, home)

    assert totals_faults(report()["total"], totals([*first, *later])) == []
    assert outlines() == {str(chat.path) for chat in first}


def test_outlines_are_filled_in_after_the_ledger_is_repaired(home, in_bulk):
    chats = two_chats(Claude, home)
    report()
    (home / ".local/state/costline/ledger.sqlite3").write_bytes(b"")
    assert outlines() == {str(chat.path) for chat in chats}

    run(fill_in_outlines, in_parallel=False)

    assert not outlines()


def test_an_outline_that_was_saved_before_its_first_tool_output_is_filled_in(home, in_bulk, saving_at_every_step):
    chats = [Claude(home).start().add_prompt("a pasted image " * 40_000).add_call() for _ in range(2)]
    report()
    assert outlines() == {str(chat.path) for chat in chats}

    run(fill_in_outlines, in_parallel=False)

    assert not outlines()


def test_filling_in_keeps_the_calls_whose_rows_copilot_has_lost(home, in_bulk):
    chats = two_chats(Copilot, home)
    chats[0].path.write_bytes(re.sub(rb".*session.usage_record.*\n", b"", chats[0].path.read_bytes()))
    report()
    with closing(chats[0].connect()) as connection, connection:
        connection.execute("DELETE FROM assistant_usage_events WHERE id = 1")

    run(fill_in_outlines, in_parallel=False)

    assert not outlines()
    assert totals_faults(report()["total"], totals(chats)) == []


@pytest.mark.parametrize("steps", range(1, 5))
def test_a_scan_that_is_cut_short_leaves_no_outline_with_short_ids(steps, home, in_bulk, saving_at_every_step):
    chat, other = two_chats(Claude, home)
    chat.hex_id = lambda _: "1"
    chat.add_prompt("the largest chat is read first " * 4000).add_call()
    with closing(Services()) as services, closing(scan_all_chats(services)) as scan:
        assert len(list(islice(filter(None, scan), steps))) == steps

    assert totals_faults(report()["total"], totals([chat, other])) == []
    assert str(chat.path) not in outlines()


def test_a_search_with_a_time_limit_gets_past_an_outline_that_has_grown(home, in_bulk):
    chats = [Claude(home).start().fill(600_000) for _ in range(2)]
    report()
    chats[0].add_call()

    for _ in range(2):
        with closing(Services(is_brief=True)) as services:
            finish(PeriodSpend(services).update(["month"], live=None, seconds=0))

    assert outlines() == {str(chats[1].path)}


def test_a_chat_deleted_in_outline_has_no_table_of_the_few_tools_that_were_read(home, in_bulk):
    chat, _ = two_chats(Claude, home)
    append(chat.path, re.sub(rb'"name":"(Bash|Read|Edit)"', b'"name":"Agent"', chat.call()))
    report()
    chat.path.unlink()

    assert look(chat.path)["tools"] == []


@pytest.mark.parametrize("kind", [Claude, Pi])
def test_calls_that_follow_those_kept_from_an_outline_have_their_detail(kind, home, in_bulk):
    chat, _ = two_chats(kind, home)
    report()
    chat.path.write_bytes(b"")
    chat.add_prompt().add_call()

    found = look(chat.path)

    assert [call["durationMs"] is not None for call in found["calls"]] == [False, False, False, True]
    assert found["allTools"]["finished"] == 1


def test_a_forgotten_chat_does_not_come_back_when_its_forks_are_filled_in(home, in_bulk):
    recording = Recording("claude/fork-session")
    source_path, *_ = recording.lay_out(home)
    source, *forks = recording.roots
    for path in recording.chat_files(home)[1:]:
        append(
            path, Claude(home).entry("progress", None, data={"type": "bash_progress"}).replace(b'"message":null,', b"")
        )
    report()
    assert outlines() - {str(source_path)}
    source_path.unlink()
    shutil.rmtree(source_path.with_suffix(""), ignore_errors=True)
    output(home, "forget", source["session_id"], "--yes")

    run(fill_in_outlines, in_parallel=False)

    assert report()["total"]["calls"] == sum(fork["inclusive"]["calls"] for fork in forks)

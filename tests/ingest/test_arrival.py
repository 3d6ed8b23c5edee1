"""However bytes arrive, and whoever reads them, the result is that of one cold read."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.looking import Onlooker, glance, look, report, sessions
from tests.support.recordings import append, recordings, summary_faults, totals_faults


@pytest.mark.parametrize("recording", recordings(), ids=str)
@settings(max_examples=3)
@given(rng=st.randoms(use_true_random=True))
def test_any_split_and_order_of_arrival_gives_the_cold_result(recording, rng, home, monkeypatch):
    folder = Path(tempfile.mkdtemp(dir=home))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    chats = recording.chat_files(folder)
    live = [Onlooker(path).refresh() for path in chats]

    def cuts(_, data):
        return {*rng.sample(range(1, len(data)), 3), data.index(b"\n") if b"\n" in data else 1}

    for path in recording.arrive(folder, rng, cuts):
        if path.suffix in (".db-wal", ".json") and rng.random() < 0.6:
            continue  # Several changes come between two looks.
        for onlooker in live:
            is_known = onlooker.chat.sessions and str(path) in onlooker.chat.sessions.tracked
            onlooker.refresh([str(path)] if is_known else None, save=rng.random() < 0.3).view.series()
        if rng.random() < 0.3:
            glance(rng.choice(chats))  # Another process, which resumes from the ledger and saves first.

    followed = [onlooker.refresh().everything() for onlooker in live]
    resumed = list(map(look, chats))
    for onlooker in live:
        onlooker.services.close()
    shutil.rmtree(folder / ".local/state")
    cold = list(map(look, chats))

    assert [
        fault for found, root in zip(cold, recording.roots, strict=True) for fault in summary_faults(found, root)
    ] == []
    if recording.deletes_rows:
        pairs = zip(followed + resumed, recording.roots * 2, strict=True)
        assert [fault for found, root in pairs for fault in recording.live_faults(found, root)] == []
        # An undone prompt that was seen keeps its number, and an undone reply keeps the subagents that it started.
        unknown = dict.fromkeys(("prompt", "subagentUsd", "subagentLabel"))
        trends = [[point | unknown for point in found["calls"]] for found in followed + resumed + cold]
        assert trends == trends[-len(cold) :] * 3
    else:
        assert followed == cold
        assert resumed == cold


@pytest.mark.parametrize("recording", recordings(), ids=str)
def test_every_view_agrees_before_and_after_the_files_are_deleted(recording, home):
    chats = recording.lay_out(home)
    first = report("model")
    for gone in (False, True):
        for by in ("daily", "weekly", "monthly", "project", "model", "agent"):
            found = report(by)
            assert totals_faults(found["total"], recording.truth["all"]) == []
            assert found["total"] == first["total"]
            assert sum(row["totals"]["input"] for row in found["rows"]) == recording.truth["all"]["input"]
        listed = {each["session"]["id"]: each for each in sessions()}
        for path, root in zip(chats, recording.roots, strict=True):
            whole, status, row = look(path), glance(path), listed[root["session_id"]]
            assert summary_faults(whole, root) == []
            assert whole["session"]["gone"] is gone
            for key in ("direct", "inclusive", "subagents"):
                assert whole[key] == status[key] == row[key]
            for parts, key in (("models", "totals"), ("prompts", "inclusive")):
                assert sum(part[key]["output"] for part in whole[parts]) == root["inclusive"]["output"]
            assert bool(whole["notes"]) or whole["inclusive"]["label"] in ("reported", "estimate")
        for path in recording.files(home):
            path.unlink(missing_ok=True)


def _respelt(data, spell):
    return b"".join(spell(json.loads(line)).encode() for line in data.splitlines() if line)


SAVED_FORMS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "byte-order mark": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n \t\n"),
    "no last newline": lambda data: data.rstrip(b"\n"),
    "spaces": lambda data: _respelt(data, lambda entry: json.dumps(entry, ensure_ascii=False) + "\n"),
    "sorted keys": lambda data: _respelt(
        data, lambda entry: json.dumps(entry, ensure_ascii=False, sort_keys=True) + "\n"
    ),
}


@pytest.mark.parametrize("recording", recordings(), ids=str)
def test_files_as_people_save_them_give_the_clean_result(recording, home, monkeypatch):
    home = home / "Zoë's 家"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    clean = list(map(look, recording.lay_out(home)))
    for name, save in SAVED_FORMS.items():
        shutil.rmtree(home)
        for path, data in recording.files(home).items():
            is_lines = path.suffix in (".jsonl", ".record")
            append(
                path,
                save(data)
                if is_lines or (path.suffix == ".json" and "spaces" not in name and "keys" not in name)
                else data,
            )
        assert list(map(look, recording.chat_files(home))) == clean, name

"""Bad bytes and bad values cost only themselves, and say so."""

import json
import os
import random
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costline.model.errors import UserError
from costline.sources import lines
from tests.support.homes import AGENTS, Claude, Codex, Copilot, Gemini, Pi, Qwen, Usage
from tests.support.looking import Onlooker, glance, look, report, sessions
from tests.support.recordings import Recording, append, summary_faults

each_agent = pytest.mark.parametrize("kind", AGENTS.values(), ids=AGENTS)
FLOORS = ("floor", "estimatedFloor")


@each_agent
def test_a_corrupt_line_is_named_and_the_rest_counts(kind, home):
    chat = kind(home).start().add_call()
    number = chat.path.read_bytes().count(b"\n") + 1
    append(chat.path, b'{"type":"message","id":"torn\n')
    found = look(chat.add_call().path)

    assert summary_faults(found, chat.truth()) == []
    assert found["inclusive"]["label"] in FLOORS
    assert found["notes"] == [
        f"{chat.path.name} has 1 corrupt or oversized line, skipped in whole or part (line {number})."
    ]
    assert len(found["calls"]) == 2
    assert report()["total"] == found["inclusive"]


@each_agent
def test_a_half_written_line_waits_and_one_without_its_newline_counts_once(kind, home):
    chat = kind(home).start().add_call()
    before, data = chat.truth(), chat.call()
    usage_line = next(line for line in data.splitlines() if b'"usage"' in line)
    end = data.index(usage_line) + len(usage_line)

    append(chat.path, data[: end - 1])
    waiting = look(chat.path)
    append(chat.path, data[end - 1 : end])
    unterminated = look(chat.path)
    append(chat.path, data[end:])

    assert (summary_faults(waiting, before), waiting["notes"]) == ([], [])
    assert summary_faults(unterminated, chat.truth()) == []
    assert (summary_faults(look(chat.path), chat.truth()), look(chat.path)["notes"]) == ([], [])


@each_agent
def test_half_an_emoji_invalid_bytes_and_unknown_entries_lose_nothing(kind, home):
    chat = kind(home).start("PROMPT")
    append(chat.path, b'{"type":"novelty","message":"text","payload":7,"usage":"none"}\n')
    append(chat.path, chat.call().replace(b'"model":', b'"note":"\\ud83d \xff","model":'))
    chat.path.write_bytes(chat.path.read_bytes().replace(b"PROMPT", b"Hi \\ud83d"))
    found = look(chat.path)

    assert (summary_faults(found, chat.truth()), found["notes"]) == ([], [])
    assert found["session"]["title"] == "Hi ?"


@each_agent
@pytest.mark.parametrize("bad", ["-5", "1e30", "9" * 40, "2.5", "null", '"7"', "true", "[1]", "NaN", "1e999"])
def test_a_bad_token_count_is_left_out_and_makes_a_floor(kind, bad, home):
    chat = kind(home).start().add_call(Usage(input=100, output=10))
    append(chat.path, chat.call(Usage(input=200, output=777_001)).replace(b":777001", f":{bad}".encode()))
    spent = look(chat.path)["inclusive"]

    assert (spent["calls"], spent["input"], spent["output"]) == (2, 300, 10)
    assert spent["label"] in FLOORS


@each_agent
def test_a_whole_number_written_with_a_fraction_is_that_number(kind, home):
    chat = kind(home).start()
    append(chat.path, chat.call(Usage(input=200, output=777_001)).replace(b":777001", b":777001.0"))
    found = look(chat.path)

    assert (summary_faults(found, chat.truth()), found["notes"]) == ([], [])


@pytest.mark.parametrize(
    "bad", ["null", "-1", "1e30", '"yesterday"', '"9999-12-31T23:59:59Z"', '"0001-01-01T00:00:00Z"']
)
@pytest.mark.parametrize(("kind", "label"), [(Pi, "reported"), (Claude, "estimatedFloor")])
def test_a_call_with_a_bad_time_keeps_its_tokens_and_has_no_day(kind, label, bad, home):
    chat = kind(home).start().add_call(Usage(input=100, output=10))
    for line in chat.call(Usage(input=200, output=20)).splitlines():
        append(chat.path, json.dumps(json.loads(line) | {"timestamp": json.loads(bad)}).encode() + b"\n")
    spent = look(chat.path)["inclusive"]

    assert (spent["input"], spent["label"]) == (300, label)  # With no day, the table has no price.
    assert [row["totals"]["input"] for row in report()["rows"] if row["key"] == "unknown"] == [200]


@each_agent
def test_a_line_of_ten_megabytes_is_ordinary(kind, home):
    chat = kind(home).start()
    append(chat.path, chat.call().replace(b'"model":', b'"image":"' + b"A" * 10**7 + b'","model":'))

    assert summary_faults(look(chat.path), chat.truth()) == []


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_a_line_past_the_limit_is_skipped_and_makes_a_floor(ending, home, monkeypatch):
    monkeypatch.setattr(lines, "LARGEST_RECORD", 1 << 20)
    chat = Pi(home).start().add_call()
    append(chat.path, b'{"text":"' + b"A" * (2 << 20) + b'"}' + ending)
    assert glance(chat.path)["inclusive"]["label"] == "floor"
    append(chat.path, b"\n")

    assert summary_faults(look(chat.add_call().path), chat.truth()) == []


def test_nesting_past_the_limit_is_a_corrupt_line(home):
    chat = Pi(home).start()
    append(chat.path, b'{"data":' + b"[" * 5_000_000 + b"]" * 5_000_000 + b"}\n")
    found = look(chat.add_call().path)

    assert (summary_faults(found, chat.truth()), found["inclusive"]["label"]) == ([], "floor")


@pytest.mark.parametrize("kind", [Pi, Claude])
def test_an_unreadable_subagent_is_named_and_makes_a_floor(kind, home, monkeypatch):
    chat = kind(home).start().add_call()
    child, real_open = chat.spawn().add_call(), os.open

    def refusing(path, *arguments, **options):
        if path == str(child.path):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", refusing)  # A mode of 000 does not stop root.
    found = look(chat.path)

    assert (found["inclusive"]["calls"], found["inclusive"]["label"] in FLOORS) == (1, True)
    assert f"{child.path.name} cannot be read (Permission denied)." in found["notes"][0]
    assert report()["total"] == found["inclusive"]


@each_agent
def test_a_rewritten_call_is_revised_and_one_that_is_cut_off_stays(kind, home):
    chat = kind(home).start().add_call(Usage(input=100, output=11))
    onlooker = Onlooker(chat.add_call(Usage(input=100, output=777_001)).add_call(Usage(100, 22)).path).refresh()
    whole, times = chat.path.read_bytes(), chat.path.stat()

    chat.path.write_bytes(whole.replace(b":777001", b":555001"))
    os.utime(chat.path, ns=(times.st_atime_ns, times.st_mtime_ns + 1000))
    assert onlooker.refresh().status()["direct"]["output"] == 11 + 555_001 + 22
    chat.path.write_bytes(whole[: whole.rindex(b"\n", 0, whole.index(b":777001")) + 1])
    assert onlooker.refresh().status()["direct"]["output"] == glance(chat.path)["direct"]["output"] == 11 + 555_001 + 22
    assert len(onlooker.everything()["calls"]) == 1


@each_agent
def test_a_file_that_is_deleted_while_it_is_read_keeps_every_call(kind, home):
    chat = kind(home).start().fill(1_000_000)
    onlooker = Onlooker(chat.path)
    job = onlooker.chat.update()
    while not next(job):
        pass
    chat.path.unlink()
    list(job)

    assert summary_faults(onlooker.refresh().status(), chat.truth()) == []
    assert summary_faults(look(chat.path), chat.truth()) == []


@each_agent
def test_a_load_that_is_dropped_at_any_step_can_be_taken_up_again(kind, home):
    chat = kind(home).start().fill(600_000)
    chat.spawn().fill(300_000).spawn().add_call()
    onlooker = Onlooker(chat.path)
    for steps in range(1, 12):
        job = onlooker.chat.update()
        for _ in zip(range(steps), job, strict=False):
            pass
        job.close()

    assert summary_faults(onlooker.refresh().everything(), chat.truth()) == []


@pytest.mark.parametrize(
    "content",
    [
        b"# Notes\n",
        b"plain",
        b'{"type":"session"}\r{"type":"message"}\r',
        b'{"name":"data"}\n',
        b"\x00\xff" * 50,
        b'{"recordType":"message"}\n',
    ],
)
def test_a_target_that_is_no_session_file_is_refused(content, home):
    append(home / "notes.jsonl", content)
    with pytest.raises(UserError, match="not a session file"):
        look(home / "notes.jsonl")


VALUES = [None, -1, 2**70, 1.5, "", "x" * 600, "\0", "../..", True, [], {}, [[]], [None], {"type": 1}]
FUZZED = [
    *("pi/" + name for name in ("subagent-async-workflow", "subagent-nested", "subagent-artifacts-only", "compaction")),
    *("claude/" + name for name in ("interactive", "price-modifiers", "old-fork-session")),
    *("codex/" + name for name in ("old-0-98-fork", "model-switch-compaction", "revert", "plan-windows")),
]


def _spoil(value, rng):
    if isinstance(value, dict) and value:
        key = rng.choice(list(value))
        return value | {key: _spoil(value[key], rng) if rng.random() < 0.7 else rng.choice(VALUES)}
    if isinstance(value, list) and value:
        return [_spoil(item, rng) for item in value]
    return rng.choice(VALUES)


@pytest.mark.parametrize("name", FUZZED)
@settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "10")))
@given(seed=st.integers(0, 2**32))
def test_spoilt_fields_never_crash_a_reader_or_add_tokens(name, seed, home, monkeypatch):
    recording, rng, folder = Recording(name), random.Random(seed), Path(tempfile.mkdtemp(dir=home))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    for path, data in recording.files(folder).items():
        values = [json.loads(data)] if path.suffix == ".json" else list(map(json.loads, data.splitlines()))
        for value in values:
            for _ in range(rng.choice((0, 0, 1, 3))):
                value = _spoil(value, rng) if isinstance(value, dict) else value
            append(path, json.dumps(value).encode() + b"\n")

    spent = report()["total"]
    for each in report("model")["rows"]:
        assert min(each["totals"][key] for key in ("calls", "input", "output", "cacheRead", "cacheWrite")) >= 0
    # A spoilt link can turn a copy into a call of its own, but no more than once for each file.
    assert spent["output"] <= recording.truth["all"]["output"] * len(recording.files(folder)) * 3
    for path in recording.chat_files(folder):
        try:
            found = look(path)
        except UserError:
            continue
        assert found["inclusive"] == glance(path)["inclusive"]


def test_a_folder_that_cannot_be_listed_makes_the_same_floor_in_every_view(home, monkeypatch):
    chat = Codex(home, clock=time.time() - 3 * 86_400).start().add_call()
    chat.clock = time.time() - 60
    hidden, scandir = str(chat.spawn().add_call().path.parent), os.scandir

    def refusing(path):
        if path == hidden:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)  # A mode of 000 does not stop root.
    spent = glance(chat.path)["inclusive"]

    assert (spent["calls"], spent["label"]) == (1, "estimatedFloor")
    assert sessions()[0]["inclusive"] == report()["total"] == spent


@pytest.mark.parametrize("kind", [Pi, Claude, Codex, Gemini, Qwen], ids=lambda kind: kind.agent)
@pytest.mark.parametrize("torn", [b'{"type":"message","text":"cut in a wo', b'{"a":{"b":1},"c":12', b"\0\0"])
def test_a_whole_record_that_was_appended_to_a_torn_one_counts_in_a_floor(kind, torn, home):
    chat = kind(home).start().add_call(Usage(input=1))
    for line in chat.call(Usage(input=10)).splitlines(keepends=True):
        append(chat.path, torn + line)
    spent = glance(chat.path)["inclusive"]

    assert (spent["calls"], spent["input"], spent["label"] in FLOORS) == (2, 11, True)


@pytest.mark.parametrize("torn", [b'{"inner":', b'{"inner": ', b'{"list":[', b'{"list":[1, '])
def test_a_record_that_may_lie_within_a_torn_one_is_not_counted(torn, home):
    chat = Pi(home).start().add_call(Usage(input=1))
    for line in chat.call(Usage(input=10)).splitlines(keepends=True):
        append(chat.path, torn + line)
    spent = glance(chat.path)["inclusive"]

    assert (spent["calls"], spent["input"], spent["label"] in FLOORS) == (1, 1, True)


UNREADABLE_FORMS = {
    "bare carriage returns": lambda data: data.replace(b"\n", b"\r"),
    "an array": lambda data: b"[" + b",".join(data.splitlines()) + b"]",
    "an array and a newline": lambda data: b"[" + b",".join(data.splitlines()) + b"]\n",
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "null bytes": lambda data: bytes(len(data)),
    "noise": lambda data: random.Random(1).randbytes(len(data)),
}


@pytest.mark.parametrize("form", UNREADABLE_FORMS)
@pytest.mark.parametrize("kind", [*AGENTS.values(), Gemini, Qwen, Copilot])
def test_a_report_counts_a_file_that_cannot_be_understood_at_all(kind, form, home):
    path = kind(home).start().add_call().path
    sound = path.read_bytes()
    for database in list(home.rglob("*.db*")):
        database.unlink()  # Copilot CLI has its calls there too.
    path.write_bytes(UNREADABLE_FORMS[form](sound))

    for period in (None, "today", None):  # The later ones come from the ledger's sums.
        found = report(period=period)
        assert (found["rows"], found["notes"]) == ([], ["1 of the files and folders could not be read at all."])
    path.write_bytes(sound)
    assert not any("could not be read" in note for note in report()["notes"])


@pytest.mark.parametrize("content", [b'[{"sessionId": "a", "messages": []}]', b"noise" * 1000])
@pytest.mark.parametrize(
    "name",
    [
        ".local/share/opencode/opencode.db",
        ".local/share/kilo/kilo.db",
        ".local/share/opencode/storage/session/shop/ses_1.json",
        ".copilot/session-store.db",
        ".gemini/tmp/shop/chats/session-2027-01-02T10-00-0a1b2c3d.json",
    ],
)
def test_a_report_counts_a_database_or_a_document_that_cannot_be_understood(name, content, home):
    append(home / name, content)
    for period in (None, "today"):
        assert report(period=period)["notes"] == ["1 of the files and folders could not be read at all."]

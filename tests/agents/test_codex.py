import builtins
import time

import pytest

from tests.support.homes import Codex, Usage
from tests.support.looking import Onlooker, glance, look, report, rewrite, sessions
from tests.support.recordings import Recording, append, summary_faults


def limits(percent, resets_in):
    window = {"used_percent": percent, "window_minutes": 300, "resets_at": int(time.time() + resets_in)}
    return {"limit_id": "codex", "primary": window, "secondary": None}


def windows(chat):
    return [(window["text"], window["level"]) for window in glance(chat.path)["windows"]]


@pytest.mark.parametrize(
    ("name", "counts"), [("plain", (4, 2, 0)), ("review-guardian", (3, 0, 2)), ("old-0-63-repeats", (3, 1, 0))]
)
def test_tools_are_told_apart_as_finished_failed_and_denied(name, counts, home):
    [path] = Recording(f"codex/{name}").lay_out(home)
    tools = look(path)["allTools"]
    assert (tools["finished"], tools["failed"], tools["denied"]) == counts


def test_a_fork_by_reference_shows_its_source_up_to_the_fork(home):
    source, fork = map(look, Recording("codex/fork").lay_out(home))

    assert [call["inherited"] for call in fork["calls"]] == [True] * 3 + [False] * 2
    assert [call["usd"] for call in fork["calls"][:3]] == [call["usd"] for call in source["calls"][:3]]


def test_a_reverted_prompt_is_paid_for_and_off_the_chart(home):
    [path] = Recording("codex/revert").lay_out(home)
    found = look(path)

    assert [call["prompt"] for call in found["calls"]] == [1, 3]
    assert sorted(prompt["number"] for prompt in found["prompts"]) == [1, 2, 3]


def test_effort_is_that_of_each_turn(home):
    [path] = Recording("codex/model-effort-change").lay_out(home)
    efforts = {call["prompt"]: call["effort"] for call in look(path)["calls"]}
    assert (efforts[1], efforts[2], efforts[4]) == (None, "high", "low")


def test_an_old_review_belongs_to_the_chat_whose_turn_it_shares(home):
    chat = Codex(home).start().add_call()
    review = chat.spawn().add_call()

    def make_old(entry):
        payload = entry["payload"]
        if entry["type"] == "session_meta":
            payload["cli_version"] = "0.130.0"
            if payload.pop("parent_thread_id", None):
                payload["source"] = {"subagent": "review"}
        elif payload.get("type") == "task_started":
            payload["turn_id"] = chat.turn["turn_id"]

    for each in (chat, review):
        rewrite(each.path, make_old)

    assert summary_faults(look(chat.path), chat.truth()) == summary_faults(sessions()[0], chat.truth()) == []


def test_only_the_headers_of_younger_chats_are_read(home, monkeypatch):
    older = Codex(home, clock=time.time() - 90_000).start().add_call()
    chat = Codex(home).start().add_call()
    younger = Codex(home, clock=chat.clock + 60).start().add_call()
    opened, real_open = [], builtins.open
    monkeypatch.setattr(
        builtins, "open", lambda path, *more, **options: opened.append(path) or real_open(path, *more, **options)
    )
    glance(chat.path)
    glance(chat.path)

    assert (opened.count(str(older.path)), opened.count(str(younger.path))) == (0, 1)


def test_plan_windows_are_as_reported_and_a_dash_once_stale(home):
    chat = Codex(home).start()
    chat.rate_limits = limits(62.4, 7200)
    assert windows(chat.add_call()) == [("62%/5h", "warning")]
    chat.rate_limits = limits(104, 7200)
    assert windows(chat.add_call()) == [("104%/5h", "error")]
    chat.rate_limits = limits(104, -5)
    assert windows(chat.add_call()) == [("—/5h", "ok")]


def test_a_new_chat_borrows_the_accounts_windows_and_a_metered_one_shows_none(home):
    planned = Codex(home).start()
    planned.rate_limits = limits(18, 7200)
    glance(planned.add_call().path)
    new = Codex(home).start()
    assert windows(new) == [("18%/5h", "ok")]

    new.rate_limits = {"limit_id": "codex", "primary": None, "secondary": None}
    assert windows(new.add_call(Usage(input=5))) == []


def test_a_migrated_fork_with_invented_turn_ids_pays_for_what_its_source_lacks(home):
    recording = Recording("codex/old-0-130-replay")
    _, fork = recording.lay_out(home)
    rewrite(fork, lambda entry: entry["payload"].update(turn_id="rollout-1"))

    assert summary_faults(look(fork), recording.roots[1]) == []


def test_a_reverted_chat_without_its_earlier_file_is_a_floor(home):
    [newest] = Recording("codex/revert").lay_out(home)
    next(path for path in newest.parent.iterdir() if path != newest).unlink()

    assert look(newest)["direct"]["label"] == "estimatedFloor"


@pytest.mark.parametrize(
    ("tool", "output", "denied"),
    [
        ("exec", "Script failed\nScript error:\napproval required by policy, but AskForApproval is set to Never", 1),
        ("exec", f"Script failed\nScript error:\n`rm {'x' * 900}` rejected: blocked by policy", 1),
        ("shell", "approval policy is Never; reject command", 1),
        ("apply_patch", "patch rejected: writing outside of the project", 1),
        ("exec", "Script completed\nOutput:\napproval policy is Never; reject command", 0),
        ("shell", "Exit code: 0\nOutput:\npatch rejected: a line of some log", 0),
    ],
)
def test_a_refusal_by_policy_is_a_denial(tool, output, denied, home):
    chat = Codex(home).start().add_call()
    append(chat.path, chat.entry("response_item", {"type": "function_call", "name": tool, "call_id": "c"}))
    append(chat.path, chat.entry("response_item", {"type": "function_call_output", "call_id": "c", "output": output}))
    tools = look(chat.add_call().path)["allTools"]

    assert (tools["finished"], tools["failed"], tools["denied"]) == (3, 0, denied)


@pytest.mark.parametrize(
    "preamble", ["# Files mentioned by the user:\n\n## a.py: /a.py", "# Context from my IDE setup:"]
)
def test_a_prompt_from_an_editor_shows_what_was_typed(preamble, home):
    chat = Codex(home).start(f"{preamble}\r\n\r\n## My request for Codex:\r\nFix the rounding\r\n").add_call()

    assert look(chat.path)["session"]["title"] == "Fix the rounding"


def change_header(chat, **fields):
    rewrite(chat.path, lambda entry: entry["payload"].update(fields) if entry["type"] == "session_meta" else None)


def test_the_branch_and_the_remote_come_from_the_header_without_the_password(home):
    chat = Codex(home).start().add_call()
    change_header(chat, git={"branch": "rounding", "repository_url": "https://dev:hunter2@example.com/acme/shop.git"})
    onlooker = Onlooker(chat.path).refresh()
    onlooker.services.close()

    assert onlooker.chat.tree.repository.remote == "example.com/acme/shop"
    assert [row["key"] for row in report("branch")["rows"]] == ["rounding"]
    assert not any(b"hunter2" in file.read_bytes() for file in (home / ".local").rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("provider", "platform"), [("amazon-bedrock", "bedrock"), ("Azure-EU", "azure"), ("openai", None)]
)
def test_the_provider_names_the_platform(provider, platform, home):
    chat = Codex(home).start().add_call()
    change_header(chat, model_provider=provider)
    onlooker = Onlooker(chat.path).refresh()

    [call] = onlooker.chat.sessions.tracked[str(chat.path)].calls()[""]
    assert call.platform == platform
    onlooker.services.close()


def test_chats_of_xcodes_codex_are_found(home):
    chat = Codex(home).start().add_call()
    xcode = home / "Library/Developer/Xcode/CodingAssistant"
    xcode.mkdir(parents=True)
    (home / ".codex").rename(xcode / "codex")

    assert [listed["session"]["id"] for listed in sessions()] == [chat.id]


def test_a_file_that_is_read_at_once_keeps_a_windows_earlier_levels(home):
    chat = Codex(home).start()
    for percent in (10, 20, 30):
        chat.rate_limits = limits(percent, resets_in=7200)
        chat.add_call().clock += 900
    onlooker = Onlooker(chat.path).refresh()
    onlooker.services.close()

    [reading] = onlooker.chat.tree.root.main.file.facts.readings["codex"]
    assert ([percent for _, percent in reading.trail], reading.percent) == ([10, 20], 30)

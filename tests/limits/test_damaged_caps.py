"""Neither damage to a cap's files nor a repository's settings may lift a cap, hide it or exhaust memory."""

import json
import os
import resource
import subprocess

import pytest

from tests.support.homes import Claude, Pi, Usage
from tests.support.looking import glance, write_settings
from tests.support.sidecar import COMMAND, PATIENCE, environment, run_costline


def _replace(path, make):
    path.unlink(missing_ok=True)
    make(path)


DAMAGE = {
    "emptied": lambda path: path.write_bytes(b""),
    "zeroed": lambda path: path.write_bytes(bytes(13)),
    "one digit changed": lambda path: path.write_bytes(path.read_bytes().replace(b"5", b"7", 1)),
    "negative": lambda path: path.write_bytes(b"-5"),
    "nested": lambda path: path.write_bytes(b"[" * 100_000),
    "huge": lambda path: os.truncate(path, 2 << 30),
    "a folder": lambda path: _replace(path, os.mkdir),
    "a pipe": lambda path: _replace(path, os.mkfifo),
    "endless": lambda path: _replace(path, lambda path: path.symlink_to("/dev/zero")),
}


@pytest.fixture
def chat(home):
    """It has spent $6."""
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/api").mkdir()
    return Claude(home, home / "shop/api").start().add_call(Usage(output=400_000))


def hook(chat):
    given = {"hook_event_name": "UserPromptSubmit", "transcript_path": str(chat.path), "cwd": chat.cwd}
    output = subprocess.check_output(
        [*COMMAND, "hook", "claude"],
        input=json.dumps(given).encode(),
        env=environment(chat.home),
        timeout=PATIENCE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (700 << 20, 700 << 20)),
    )
    return json.loads(output or "{}")


def cap_files(home):
    """The bare number, and then its copy."""
    return sorted((home / ".local/state/costline/board").glob("cap-*"))


@pytest.mark.parametrize("which", [0, 1], ids=["number", "copy"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_with_one_file_damaged_the_cap_holds_and_the_damage_is_named(home, chat, damage, which):
    run_costline(home, "budget", "5", chat.path)
    DAMAGE[damage](cap_files(home)[which])
    reason = hook(chat)["reason"]
    assert "of the $5.00 budget" in reason
    assert "is damaged" in reason


@pytest.mark.parametrize("scope", ["chat", "month"])
def test_a_cap_whose_amount_is_lost_stops_the_chat_until_it_is_set_again(home, chat, scope):
    run_costline(home, "budget", scope, "50", chat.path)
    for path in cap_files(home):
        path.write_bytes(b"")
    assert hook(chat)["decision"] == "block"
    assert [(each["level"], each["text"][-2:]) for each in glance(chat.path)["budgets"]] == [("error", "/—")]

    run_costline(home, "budget", scope, "50", chat.path)
    assert hook(chat) == {}


def test_a_cap_stored_by_the_first_release_holds(home):
    chat = Claude(home)
    chat.id = "11111111-2222-4333-8444-555555555555"
    chat.start().add_call(Usage(output=400_000))
    board = home / ".local/state/costline/board"
    board.mkdir(parents=True)
    (board / "cap-chat-11111111222243338444555555555555-999cf352").write_text("5000000000000")
    assert hook(chat)["reason"].startswith("costline: This chat and its subagents have spent ~$6.00 of the $5.00")


@pytest.mark.parametrize("damage", ["huge", "a folder", "a pipe", "endless", "many keys"])
def test_a_hostile_project_file_leaves_the_cap(home, chat, damage):
    write_settings(home, "[budget]\nchat = 5\n")
    path = home / "shop/.costline.toml"
    path.write_text("a." * 30_000 + "a = 1\n")
    DAMAGE.get(damage, lambda path: None)(path)
    assert "of the $5.00 budget" in hook(chat)["reason"]


@pytest.mark.parametrize("segments", [[], ["direct"] * 500])
def test_a_project_cannot_hide_a_cap_from_the_status(home, chat, segments):
    write_settings(home, "[budget]\nchat = 5\n")
    (home / "shop/.costline.toml").write_text(f"[status]\nsegments = {json.dumps(segments)}\n")
    text = glance(chat.path)["text"]
    assert "budget ~$6.00/$5.00" in text
    assert len(text) < 100


@pytest.mark.parametrize("inner", ["", '[budget]\nchat = "off"', "[budget]\nchat = 9", "not toml"])
def test_a_file_in_a_subfolder_does_not_lift_the_cap_of_the_one_above(home, chat, inner):
    (home / "shop/.costline.toml").write_text("[budget]\nchat = 5\n")
    (home / "shop/api/.costline.toml").write_text(inner)
    assert "of the $5.00 budget" in hook(chat)["reason"]


def test_a_deleted_project_cap_does_not_return_with_a_later_broken_file(home, chat):
    path = home / "shop/.costline.toml"
    path.write_text("[budget]\nchat = 1\n")
    assert hook(chat)["decision"] == "block"
    path.unlink()
    assert hook(chat) == {}
    path.write_text("[status]\nsegmnts = []\n")
    assert "decision" not in hook(chat)


def test_a_cap_set_before_a_chat_outside_the_roots_has_a_file_holds_for_its_subagent(home):
    chat = Pi(home / "elsewhere")
    run_costline(home, "budget", "1", chat.path)
    child = chat.start().add_call().spawn().add_call()
    assert [each["cap"] for each in glance(child.path)["budgets"]] == [1]

"""Each call's branch and each chat's repository are recorded while they can still be found out."""

import shutil
import subprocess
import time

import pytest

from costline.model.repository import public_remote
from tests.support.damage import state_of
from tests.support.homes import Pi
from tests.support.looking import glance, report
from tests.support.sidecar import environment


def git(folder, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    subprocess.run(
        ["git", "-C", folder, *identity, *arguments], env=environment(folder), check=True, capture_output=True
    )


@pytest.fixture
def shop(home):
    (folder := home / "shop").mkdir()
    git(folder, "init", "--initial-branch=main")
    git(folder, "commit", "--allow-empty", "--message=first")
    git(folder, "remote", "add", "origin", "https://dev:hunter2@example.com/acme/shop.git")
    return folder


def calls_by(dimension):
    return {row["key"]: row["totals"]["calls"] for row in report(dimension)["rows"]}


def just_now(home, cwd):
    return Pi(home, cwd, clock=time.time() - 60).start().add_call()


def test_worktrees_and_subfolders_stay_in_their_repository_after_they_are_removed(home, shop):
    git(shop, "worktree", "add", home / "spike", "-b", "feature/spike")
    (shop / "api").mkdir()
    chats = [just_now(home, cwd) for cwd in (shop, shop / "api", home / "spike")]
    for chat in chats:
        glance(chat.path)
    for folder in (shop, home / "spike"):
        shutil.rmtree(folder)

    assert calls_by("project") == {str(shop): 3}
    assert calls_by("folder") == {chat.cwd: 1 for chat in chats}
    assert calls_by("branch") == {"main": 2, "feature/spike": 1}


def test_a_call_has_the_branch_of_its_moment_even_after_its_file_is_read_again(home, shop):
    chat = just_now(home, shop)
    glance(chat.path)
    git(shop, "switch", "--create", "fix")
    glance(chat.add_call().path)
    git(shop, "switch", "--detach")
    glance(chat.add_call().path)
    assert calls_by("branch") == {"main": 1, "fix": 1, "unknown": 1}

    chat.path.write_bytes(b"\n" + chat.path.read_bytes())
    assert calls_by("branch") == {"main": 1, "fix": 1, "unknown": 1}


def test_the_branch_of_a_call_that_was_not_seen_as_it_happened_is_unknown(home, shop):
    Pi(home, shop, clock=time.time() - 3600).start().add_call()
    assert (calls_by("branch"), calls_by("project")) == ({"unknown": 1}, {str(shop): 1})


def test_the_remote_is_stored_without_its_password(home, shop):
    glance(just_now(home, shop).path)
    stored = (state_of(home) / "ledger.sqlite3").read_bytes()

    assert (b"example.com/acme/shop" in stored, b"hunter2" in stored) == (True, False)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.com/acme/shop.git", "example.com/acme/shop"),
        ("git@Example.com:acme/shop.git", "example.com/acme/shop"),
        ("ssh://git@example.com:2222/acme/shop/", "example.com/acme/shop"),
        ("https://token@example.com/acme/shop", "example.com/acme/shop"),
        ("https://dev:p@ss/w#rd@example.com/acme/shop", "example.com/acme/shop"),
        ("https://example.com/acme/shop.git?private_token=secret", "example.com/acme/shop"),
        ("/srv/git/shop.git", None),
        ("file:///srv/git/shop.git", None),
        (r"C:\git\shop", None),
        ("", None),
    ],
)
def test_a_remote_keeps_only_its_host_and_path(url, expected):
    assert public_remote(url) == expected

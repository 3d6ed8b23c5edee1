"""What an installer may and may not do to an agent's settings file."""

import json
import os
import sys

import pytest

from costline.install.settings_file import SettingsFile
from costline.model.errors import UserError
from tests.support.sidecar import run_costline

SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


@pytest.mark.parametrize("agent", SETTINGS)
def test_an_uninstall_keeps_an_empty_file_that_was_there_before(home, agent):
    path = home / SETTINGS[agent]
    path.parent.mkdir()
    path.write_bytes(b"{}\n")
    run_costline(home, "install", agent)
    assert json.loads(path.read_bytes())
    run_costline(home, "uninstall", agent)
    assert path.read_bytes() == b"{}\n"


def test_an_edit_made_meanwhile_is_kept(home):
    path = home / "settings.json"
    path.write_text('{"model": "opus", "old": 1}')
    settings = SettingsFile(path)
    settings.data["statusLine"] = "ours"
    del settings.data["old"]
    path.write_text('{"model": "sonnet", "old": 1, "theme": "dark"}')
    assert settings.save()
    assert json.loads(path.read_text()) == {"model": "sonnet", "theme": "dark", "statusLine": "ours"}


def test_an_edit_made_meanwhile_to_the_same_member_is_not_overwritten(home):
    path = home / "settings.json"
    settings = SettingsFile(path)
    settings.data["statusLine"] = "ours"
    path.write_text('{"statusLine": "theirs"}')
    with pytest.raises(UserError, match="has just been changed"):
        settings.save()
    assert path.read_text() == '{"statusLine": "theirs"}'


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such owners")
def test_a_file_keeps_its_owner_and_mode(home):
    path = home / "settings.json"
    path.write_text("{}")
    path.chmod(0o640)
    # Only root can give a file away. Anyone can give it to another of their groups.
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups(), default=os.getegid()))
    os.chown(path, *owner)
    settings = SettingsFile(path)
    settings.data["statusLine"] = "ours"
    settings.save()
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)

"""Gemini CLI, Copilot CLI and Qwen Code, and `install all`."""

import pytest

from costline.install import client_states
from tests.install.test_agents import THEIR_LINE, costline, read, save, snapshot
from tests.support.sidecar import run_costline

COMMENTED = b"""// Mine.
{
  /* A "quoted" note, with { and }. */
  "url": "https://example.com/*x*/",
  "ui": {
    // The colours.
    "theme": "dark"
  }
}
"""


@pytest.mark.parametrize("agent", ["gemini", "copilot", "qwen"])
def test_an_install_is_repeatable_and_is_undone(home, agent):
    assert str(home / f".{agent}") in costline(home, "install", agent)
    assert client_states()[agent] == "installed"
    assert "already" in costline(home, "install", agent)
    assert "Removed" in costline(home, "uninstall", agent)
    assert [path for path in snapshot(home) if ".local" not in path.parts] == []


@pytest.mark.parametrize("agent", ["copilot", "qwen"])
@pytest.mark.parametrize("content", [COMMENTED, COMMENTED.replace(b"\n", b"\r\n"), b'{"a": 1}', b"{\n  // None.\n}\n"])
def test_settings_keep_their_comments_and_come_back_as_they_were(home, agent, content):
    settings = save(home / f".{agent}/settings.json", content)
    costline(home, "install", agent)
    assert client_states()[agent] == "installed"
    assert all(line.strip() in settings.read_bytes() for line in content.splitlines() if b"/" in line)
    costline(home, "uninstall", agent)
    assert settings.read_bytes().split() == content.split()


def test_a_users_own_status_line_in_qwen_is_kept_unless_forced_and_then_comes_back(home):
    theirs = {"ui": {"theme": "dark", "statusLine": THEIR_LINE}}
    settings = save(home / ".qwen/settings.json", theirs)
    assert "Kept your own status line" in costline(home, "install", "qwen")
    assert read(settings) == theirs
    costline(home, "install", "qwen", "--force")
    assert read(settings)["ui"]["statusLine"]["command"].endswith(" statusline qwen")
    costline(home, "uninstall", "qwen")
    assert read(settings) == theirs


@pytest.mark.parametrize(
    ("agent", "file", "content", "cause"),
    [
        ("gemini", "settings.json", '// Mine.\n{"hooksConfig": {"enabled": false}}', "hooksConfig.enabled"),
        ("gemini", "settings.json", '{"hooksConfig": {"disabled": ["costline"]}}', "hooksConfig.disabled"),
        ("qwen", "extensions/extension-enablement.json", '{"costline": {"overrides": ["!/*"]}}', "is disabled"),
        ("qwen", "settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        ("copilot", "settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
    ],
)
def test_settings_that_switch_the_hooks_off_are_named(home, agent, file, content, cause):
    save(home / f".{agent}" / file, content.encode())
    assert cause in costline(home, "install", agent)
    assert cause in client_states()[agent]


def test_all_sets_up_what_is_found_and_says_what_is_not(home, tmp_path):
    (home / ".gemini").mkdir()
    for name in ("nvim", "nvim.exe", "qwen", "qwen.exe"):
        save(tmp_path / name, b"").chmod(0o755)
    said = costline(home, "install", "all", env={"PATH": str(tmp_path)})
    assert [name for name, state in client_states().items() if state == "installed"] == ["gemini", "qwen", "nvim"]
    assert "Not found on this machine: pi, claude, codex, opencode, kilo, copilot, vscode." in said
    costline(home, "uninstall", "all", env={"PATH": str(tmp_path)})
    assert set(client_states().values()) == {"not installed"}


def test_all_with_nothing_to_find_says_so(home):
    done = run_costline(home, "install", "all", env={"PATH": str(home)})
    assert (done.returncode, "was found here" in done.stderr) == (1, True)


def test_the_usual_other_names_are_accepted(home):
    costline(home, "install", "claude-code", "Neovim", "Gemini CLI")
    assert [name for name, state in client_states().items() if state == "installed"] == ["claude", "gemini", "nvim"]

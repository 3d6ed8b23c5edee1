import json
import os
import shlex
import subprocess
import sys

import pytest

from costline import VERSION
from costline.install import client_states, files
from tests.support.sidecar import environment, run_costline

AGENTS = ("pi", "claude", "codex")
SETTINGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
THEIR_LINE = {"type": "command", "command": "~/bin/line.sh", "padding": 1}
THEIR_HOOK = {"hooks": [{"type": "command", "command": "scan-for-secrets"}]}


def costline(home, *arguments, env=None):
    done = run_costline(home, *arguments, env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content, indent=2).encode())
    return path


def read(path):
    return json.loads(path.read_bytes())


def snapshot(home):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", AGENTS)
def test_an_install_says_where_it_wrote_is_repeatable_and_is_undone(home, agent):
    assert client_states()[agent] == "not installed"
    assert str(home / f".{agent}") in costline(home, "install", agent)
    assert client_states()[agent].startswith("installed")
    installed = snapshot(home)
    assert "already" in costline(home, "install", agent)
    assert snapshot(home) == installed

    assert "Removed" in costline(home, "uninstall", agent)
    assert snapshot(home) == {}
    assert costline(home, "uninstall", agent) == f"{agent}: not installed; nothing changed\n"


@pytest.mark.parametrize(
    ("agent", "variable"), [("pi", "PI_CODING_AGENT_DIR"), ("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")]
)
def test_an_agents_own_folder_variable_is_honoured(home, agent, variable):
    costline(home, "install", agent, env={variable: str(home / "elsewhere")})
    assert {path.relative_to(home).parts[0] for path in snapshot(home)} - {".local"} == {"elsewhere"}


@pytest.mark.parametrize(
    ("agent", "manifest"),
    [
        ("pi", ".pi/agent/extensions/costline/package.json"),
        ("claude", ".claude/skills/costline/.claude-plugin/plugin.json"),
    ],
)
def test_an_installed_client_has_costlines_version(home, agent, manifest):
    costline(home, "install", agent)
    assert read(home / manifest)["version"] == VERSION


def test_the_installed_commands_run_without_a_path_and_beside_a_folder_called_costline(home):
    costline(home, "install", *AGENTS)
    save(home / "shop" / "costline" / "__init__.py", b"raise SystemExit('the project was run')")
    hook = read(home / ".claude/skills/costline/hooks/hooks.json")["hooks"]["UserPromptSubmit"][0]["hooks"][0]
    commands = {
        "a transcript_path": shlex.split(read(home / SETTINGS["claude"])["statusLine"]["command"]),
        "hook_event_name": shlex.split(
            read(home / SETTINGS["codex"])["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
        ),
        "no cap was checked": [hook["command"], *hook["args"]],
        "costline 0.": [*read(home / ".pi/agent/extensions/costline/costline-server.json")["command"], "--version"],
    }
    for expected, command in commands.items():
        options = {"cwd": home / "shop", "env": environment(home, {"PATH": ""}), "encoding": "utf-8"}
        assert expected in subprocess.check_output(command, input="", **options)


def test_without_a_script_python_is_told_to_ignore_the_current_folder(home, monkeypatch):
    monkeypatch.setattr(files.sysconfig, "get_path", lambda _: str(home))
    assert files.server_command() == [sys.executable, "-P", "-m", "costline"]


@pytest.mark.parametrize("agent", SETTINGS)
@pytest.mark.parametrize(
    "content",
    [
        '{\n    "zebra": "café",\n    "apple": [\n        1.5\n    ]\n}\n'.encode(),
        b'\xef\xbb\xbf{\r\n\t"zebra": "\\ud83d"\r\n}',
    ],
    ids=["four spaces", "BOM, CRLF, tabs and half an emoji"],
)
def test_install_and_uninstall_give_a_settings_file_back_byte_for_byte(home, agent, content):
    path = save(home / SETTINGS[agent], content)
    costline(home, "install", agent)
    assert path.read_bytes().startswith(content.rstrip(b"\r\n}") + b",")
    costline(home, "uninstall", agent)
    assert path.read_bytes() == content


@pytest.mark.parametrize("agent", SETTINGS)
def test_a_linked_private_settings_file_stays_linked_and_private(home, agent):
    target = save(home / "dotfiles" / "agent.json", {"env": {"KEY": "secret"}})
    target.chmod(0o600)
    mode, link = target.stat().st_mode, home / SETTINGS[agent]
    link.parent.mkdir()
    link.symlink_to(target)
    costline(home, "install", agent)
    assert link.is_symlink()
    assert "costline" in target.read_text()
    assert (target.stat().st_mode, os.listdir(target.parent)) == (mode, ["agent.json"])


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    ("agent", "content"),
    [
        *((agent, content) for agent in SETTINGS for content in (b'{"a": 1,} // mine', b"[]", b"\xff\xfe{")),
        ("codex", b'{"hooks": []}'),
        ("codex", b'{"hooks": {"UserPromptSubmit": ["scan"]}}'),
    ],
)
def test_a_settings_file_that_cannot_be_understood_is_named_and_nothing_is_written(home, command, agent, content):
    path = save(home / SETTINGS[agent], content)
    before = snapshot(home)
    done = run_costline(home, command, agent)
    assert done.returncode == 1
    assert f"{path} was left untouched because" in done.stderr
    assert snapshot(home) == before


def test_one_agents_trouble_does_not_stop_the_others(home):
    save(home / SETTINGS["claude"], b"{")
    assert run_costline(home, "install", "claude", "pi").returncode == 1
    assert client_states()["pi"] == "installed"
    assert client_states()["claude"].startswith("unknown")


@pytest.mark.parametrize("command", ["~/bin/line.sh", "git branch; costline statusline", "it's"])
def test_somebodys_status_line_is_kept_unless_forced(home, command):
    path = save(home / SETTINGS["claude"], {"statusLine": {"type": "command", "command": command}})
    before = path.read_bytes()
    assert "--force" in costline(home, "install", "claude")
    assert client_states()["claude"] == "installed, without its status line"
    costline(home, "uninstall", "claude")
    assert path.read_bytes() == before


def test_a_status_line_replaced_by_force_comes_back_however_often_it_was_forced(home):
    path = save(home / SETTINGS["claude"], {"statusLine": THEIR_LINE, "model": "opus"})
    before = path.read_bytes()
    for _ in range(2):
        costline(home, "install", "claude", "--force")
    assert read(path)["statusLine"]["command"].endswith(" statusline")
    assert read(path)["statusLine"]["refreshInterval"] > 0
    assert "Restored" in costline(home, "uninstall", "claude")
    assert (list(snapshot(home)), path.read_bytes()) == ([path], before)


def test_a_moved_costline_takes_over_its_old_entries_and_keeps_the_users_tuning(home):
    line = {"type": "command", "command": "'/old place/costline' statusline", "refreshInterval": 60}
    hook = {"type": "command", "command": "/old/python -P -m costline hook codex", "timeout": 5}
    claude = save(home / SETTINGS["claude"], {"statusLine": line})
    codex = save(home / SETTINGS["codex"], {"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}})
    assert all(client_states()[agent].startswith("out of date") for agent in SETTINGS)
    assert "trust" in costline(home, "install", "claude", "codex")
    assert "/old place/" not in claude.read_text()
    assert "/old/python" not in codex.read_text()
    assert read(claude)["statusLine"]["refreshInterval"] == 60
    assert [group["hooks"][0]["timeout"] for group in read(codex)["hooks"]["UserPromptSubmit"]] == [5]


def test_other_codex_hooks_keep_the_position_that_their_trust_is_filed_under(home):
    path = save(home / SETTINGS["codex"], {"hooks": {"UserPromptSubmit": [THEIR_HOOK], "Stop": [THEIR_HOOK]}})
    assert "/hooks" in costline(home, "install", "codex")
    hooks = read(path)["hooks"]
    save(path, {"hooks": {**hooks, "UserPromptSubmit": [*hooks["UserPromptSubmit"], THEIR_HOOK]}})
    costline(home, "uninstall", "codex")
    assert read(path)["hooks"] == {"UserPromptSubmit": [THEIR_HOOK, {"hooks": []}, THEIR_HOOK], "Stop": [THEIR_HOOK]}


def test_an_older_extension_is_brought_up_to_date(home):
    costline(home, "install", "pi")
    leftover = save(home / ".pi/agent/extensions/costline/retired.ts", b"")
    assert client_states()["pi"].startswith("out of date")
    assert "Updated" in costline(home, "install", "pi")
    assert not leftover.exists()


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize("path", [".claude/skills/costline/SKILL.md", ".pi/agent/extensions/costline/index.ts"])
def test_somebody_elses_folder_of_the_same_name_is_left_alone(home, command, path):
    save(home / path, b"mine")
    before = snapshot(home)
    done = run_costline(home, command, path.split("/")[0][1:])
    assert (done.returncode, snapshot(home)) == (1, before)
    assert "did not put there" in done.stderr


@pytest.mark.parametrize(("agent", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
@pytest.mark.parametrize(
    "text", ['{"allow": ["a","b"], "n": 1.10}', '{\r\n\t"n" : 1e999,\r\n\t"list": [1, 2]\r\n}\r\n']
)
def test_other_settings_keep_their_very_spelling(home, agent, file, text):
    (home / file).parent.mkdir()
    (home / file).write_bytes(text.encode())
    run_costline(home, "install", agent)
    installed = (home / file).read_bytes().decode()
    assert installed.startswith(text.rstrip("\r\n}")) and len(json.loads(installed)) == 3

    run_costline(home, "uninstall", agent)
    assert (home / file).read_bytes() == text.encode()


def test_forcing_over_a_second_status_line_loses_neither(home):
    settings = home / ".claude/settings.json"
    settings.parent.mkdir()
    for command in ("first-line", "second-line"):
        settings.write_text(json.dumps({"statusLine": {"type": "command", "command": command}}))
        run_costline(home, "install", "claude", "--force")
    run_costline(home, "uninstall", "claude")

    assert json.loads(settings.read_bytes())["statusLine"]["command"] == "second-line"
    assert "first-line" in settings.with_name("costline-replaced.json").read_text()

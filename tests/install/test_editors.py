"""`costline install nvim|vscode`. npm and the editors are stand-ins here, and real in tests/clients/editors."""

import json
import os
import subprocess
import sys

import pytest

from costline.install import nvim, vscode
from costline.model.errors import UserError

NPM = """
assert sys.argv[1:] == ["run", "package"] and Path("src/extension.ts").exists() and Path("package-lock.json").exists()
Path("costline.vsix").write_text(Path("server.json").read_text())
"""
EDITOR = """
extension = Path(__file__).with_suffix(".extension")
if sys.argv[1] == "--install-extension":
    extension.write_text(Path(sys.argv[2]).read_text())
elif sys.argv[1:] == ["--uninstall-extension", "costline.costline"]:
    extension.unlink()
elif extension.exists():
    print("someone.else", "costline.costline", sep="\\n")
"""


@pytest.fixture
def site(home, monkeypatch):
    monkeypatch.delenv("NVIM_APPNAME", raising=False)
    return home / ("AppData/Local/nvim-data/site" if os.name == "nt" else ".local/share/nvim/site")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on the PATH."""
    (folder := tmp_path / "my programs").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder


def stand_in(folder, name, body):
    (source := folder / f"{name}.py").write_text(f"import sys\nfrom pathlib import Path\n{body}")
    if os.name == "nt":
        (folder / f"{name}.cmd").write_text(f'@"{sys.executable}" "{source}" %*')
    else:
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{source}" "$@"')
        (folder / name).chmod(0o755)


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_runs_costline(recorded):
    command = json.loads(recorded.read_text())["command"]
    assert os.path.isabs(command[0])
    assert "costline" in subprocess.run([*command, "--help"], capture_output=True, text=True, check=True).stdout


def test_the_neovim_plugin_is_installed_once_and_removed_without_trace(site):
    assert nvim.state() == "not installed"
    assert str(site) in nvim.install(False)[0]
    assert {"plugin/costline.lua", "lua/costline/init.lua", "lua/lualine/components/costline.lua"} < set(files(site))
    assert b":Costline\tcostline.txt\t/*:Costline*\n" in files(site)["doc/tags"]
    assert_runs_costline(site / "lua/costline/server.json")
    assert (nvim.state(), nvim.install(False)) == ("installed", [])
    assert nvim.uninstall() == [f"Removed the Neovim plugin from {site}"]
    assert (site.exists(), nvim.state(), nvim.uninstall()) == (False, "not installed", [])


def test_other_plugins_and_their_help_are_left_alone(site):
    theirs = {"plugin/zoo.lua": b"", "doc/tags": b"ant\tzoo.txt\t/*ant*\nzebra\tzoo.txt\t/*zebra*\n"}
    for name, content in theirs.items():
        (site / name).parent.mkdir(parents=True)
        (site / name).write_bytes(content)
    nvim.install(False)
    tags = files(site)["doc/tags"].splitlines()
    assert tags == sorted(tags) and set(theirs["doc/tags"].splitlines()) < set(tags)
    nvim.uninstall()
    assert files(site) == theirs


def test_an_older_neovim_plugin_is_noticed_and_replaced(site):
    nvim.install(False)
    current = files(site)
    (site / "lua/costline/retired.lua").write_text("return {}")
    (site / "plugin/costline.lua").write_text("-- Older.")
    assert nvim.state() == "out of date; run `costline install nvim`"
    assert nvim.install(False)[0].startswith("Updated")
    assert files(site) == current


def test_the_neovim_plugin_goes_where_the_environment_sends_neovim(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("NVIM_APPNAME", "other")
    nvim.install(False)
    assert len(list(tmp_path.glob("other*/site/plugin/costline.lua"))) == 1


def test_the_extension_goes_to_every_editor_once_and_is_removed_without_trace(home, programs):
    for name, body in {"npm": NPM, "code": EDITOR, "codium": EDITOR}.items():
        stand_in(programs, name, body)
    assert vscode.state() == "not installed"
    assert vscode.install(False)[:2] == [
        "Installed the extension costline.costline with `code`",
        "Installed the extension costline.costline with `codium`",
    ]
    assert_runs_costline(programs / "code.extension")
    assert (vscode.state(), vscode.install(False)) == ("installed", [])
    assert len(vscode.uninstall()) == 2
    assert (list(programs.glob("*.extension")), files(home)) == ([], {})
    assert (vscode.state(), vscode.uninstall()) == ("not installed", [])


def test_an_extension_that_was_removed_by_hand_or_is_older_is_installed_again(programs, monkeypatch):
    stand_in(programs, "npm", NPM)
    stand_in(programs, "code", EDITOR)
    vscode.install(False)
    (programs / "code.extension").unlink()
    assert vscode.install(False) and (programs / "code.extension").exists()
    monkeypatch.setattr(vscode, "server_command", lambda: ["/moved/costline"])
    assert vscode.state() == "out of date; run `costline install vscode`"
    assert vscode.install(False) and "/moved/costline" in (programs / "code.extension").read_text()


@pytest.mark.parametrize(
    ("present", "message"),
    [
        ({"npm": NPM}, "none of code, code-insiders, codium, code-server is on the PATH"),
        ({"code": EDITOR}, "npm is not on the PATH"),
        ({"code": EDITOR, "npm": "sys.exit('no network')"}, "`npm run package` failed:\nno network"),
        ({"code": "sys.exit('disk full')", "npm": NPM}, "`code --install-extension .* failed:\ndisk full"),
    ],
)
def test_a_missing_or_failing_program_is_named_and_nothing_is_left(home, programs, present, message):
    for name, body in present.items():
        stand_in(programs, name, body)
    with pytest.raises(UserError, match=message):
        vscode.install(False)
    assert (vscode.state(), files(home)) == ("not installed", {})


def test_programs_in_the_current_folder_are_not_run(programs, monkeypatch):
    stand_in(programs, "code", EDITOR)
    monkeypatch.chdir(programs)
    monkeypatch.setenv("PATH", os.pathsep.join([".", ""]))
    with pytest.raises(UserError, match="is on the PATH"):
        vscode.install(False)


def test_uninstalling_says_what_to_do_about_an_editor_that_left_the_path(programs, monkeypatch, tmp_path):
    stand_in(programs, "npm", NPM)
    stand_in(programs, "code", EDITOR)
    vscode.install(False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert vscode.uninstall() == ["`code` is no longer on the PATH; remove costline in that editor's Extensions view."]

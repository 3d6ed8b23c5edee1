import json
import re

import pytest

from costline.install import installer
from costline.model.errors import UserError
from costline.runtime.services import Services

both = pytest.mark.parametrize("name", ["opencode", "kilo"])


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@both
def test_an_install_is_repeatable_enforces_caps_and_is_undone(home, name):
    plugin, agent = installer(name), Services().agent(name)
    assert plugin.state() == "not installed"
    assert f"costline install {name}" in agent.why_caps_fail(None)
    assert plugin.install(force=False)
    assert (plugin.state(), plugin.install(force=False), agent.why_caps_fail(None)) == ("installed", [], None)
    assert plugin.uninstall()
    assert (files_in(home / ".config"), plugin.uninstall()) == ({}, [])


@pytest.mark.parametrize("name", ["opencode", "pi"])
def test_an_installed_client_holds_every_module_that_it_imports(home, name):
    installer(name).install(force=False)
    modules = [path for path in files_in(home) if path.suffix in (".ts", ".js")]
    imported = [path.parent / each for path in modules for each in re.findall(r'from "(\.[^"]*)"', path.read_text())]
    assert imported
    assert [path for path in imported if not path.is_file()] == []


def test_the_users_other_plugins_and_settings_stay(home):
    text = '{\n    "theme": "nord",\n    "plugin": [\n        "theirs"\n    ]\n}\n'
    settings = write(home / ".config/opencode/tui.json", text)
    installer("opencode").install(force=False)
    assert json.loads(settings.read_text()) == {"theme": "nord", "plugin": ["theirs", "./plugins/costline/tui.ts"]}
    installer("opencode").uninstall()
    assert settings.read_text() == text


def test_an_uninstall_also_removes_the_entry_that_version_2_has_copied(home):
    installer("opencode").install(force=False)
    copied = write(home / ".config/opencode/cli.json", '{"plugins": ["./plugins/costline/tui.ts", "theirs"]}')
    installer("opencode").uninstall()
    assert json.loads(copied.read_text()) == {"plugins": ["theirs"]}


def test_settings_with_comments_are_left_alone_and_the_file_beside_them_serves(home):
    text = '{\n  // Dark.\n  "theme": "nord"\n}\n'
    settings = write(home / ".config/opencode/tui.json", text)
    installer("opencode").install(force=False)
    assert json.loads(settings.with_suffix(".jsonc").read_text()) == {"plugin": ["./plugins/costline/tui.ts"]}
    installer("opencode").uninstall()
    assert files_in(home / ".config") == {settings: text.encode()}


@pytest.mark.parametrize(
    ("path", "text"),
    [("plugins/costline.js", "export {}"), ("plugins/costline/index.js", "export {}"), ("tui.json", '{"plugin": 1}')],
)
def test_nothing_is_written_when_something_of_the_users_is_in_the_way(home, path, text):
    theirs = write(home / ".config/opencode" / path, text)
    with pytest.raises(UserError):
        installer("opencode").install(force=False)
    assert files_in(home / ".config") == {theirs: text.encode()}


def test_a_plugin_that_version_1_would_not_load_is_out_of_date(home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "elsewhere"))
    installer("kilo").install(force=False)
    (home / "elsewhere/kilo/plugins/costline.js").unlink()
    assert installer("kilo").state().startswith("out of date")
    assert Services().agent("kilo").why_caps_fail(None)

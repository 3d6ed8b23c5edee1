"""The plugin for OpenCode. Both of its versions share one folder of settings, so the install serves both.

Version 2 loads any folder under `plugins/`. Version 1 loads only single files there, and takes the part that runs in
the terminal from `tui.json`.
"""

from contextlib import suppress
from pathlib import Path

from costline.agents.opencode.agent import OpenCodeAgent
from costline.install.files import folder_state, out_of_date, place_folder, remove_folder, write_file
from costline.install.settings_file import SettingsFile
from costline.install.typescript import client_folder, with_shared_files
from costline.model.errors import UserError

_MARK = b"// Written by `costline install`."
_ENTRY = (
    _MARK
    + b"""
// Version 1 loads this file. Version 2 loads it too, and takes the plugin from the folder beside it.
import plugin from "./costline/server.ts";

export default { id: "costline-entry", server: plugin.server, setup() {} };
"""
)
_TERMINAL_MODULE = "./plugins/costline/tui.ts"


class PluginInstaller:
    def __init__(self, agent: type[OpenCodeAgent]) -> None:
        """Raises UserError if something of the user's is in the way. Nothing has been changed by then."""
        settings = Path(agent.settings_folder())
        self._agent = agent
        self._folder = client_folder(settings / "plugins" / "costline")
        self._entry = settings / "plugins" / "costline.js"
        self._entry_content = self._entry.read_bytes() if self._entry.exists() else None
        if self._entry_content is not None and not self._entry_content.startswith(_MARK):
            raise UserError(f"{self._entry} is a file that costline did not put there; move it and try again")
        self._settings = _terminal_settings(settings)
        self._plugins = self._settings.data.get("plugin", [])
        if not isinstance(self._plugins, list):
            raise self._settings.refusal("its 'plugin' is not a list")

    def install(self) -> list[str]:
        changes = place_folder(self._folder, with_shared_files("opencode"))
        if self._entry_content != _ENTRY:
            write_file(self._entry, _ENTRY)
            changes.append(f"{'Updated' if self._entry_content else 'Created'} {self._entry}")
        if _TERMINAL_MODULE not in self._plugins:
            self._settings.data["plugin"] = [*self._plugins, _TERMINAL_MODULE]
            self._settings.save()
            changes.append(f"Added the plugin to {self._settings.path}")
        return changes and [*changes, f"Start {self._agent.display_name} again. Then try /cost, /trends and /budget."]

    def uninstall(self) -> list[str]:
        changes = _remove_terminal_module(self._settings, "plugin")
        with suppress(UserError):
            # At its first start, version 2 copies the list into a file of its own.
            changes += _remove_terminal_module(SettingsFile(self._settings.path.with_name("cli.json")), "plugins")
        if self._entry_content is not None:
            self._entry.unlink()
            changes.append(f"Removed {self._entry}")
        return changes + remove_folder(self._folder)

    def state(self) -> str:
        state = folder_state(self._folder, with_shared_files("opencode"), self._agent.name)
        is_loaded = self._entry_content == _ENTRY and _TERMINAL_MODULE in self._plugins
        return out_of_date(self._agent.name) if state == "installed" and not is_loaded else state


def _terminal_settings(folder: Path) -> SettingsFile:
    """OpenCode reads both of these files. One that has comments cannot be edited safely, so the other then serves."""
    try:
        return SettingsFile(folder / "tui.json")
    except UserError:
        return SettingsFile(folder / "tui.jsonc")


def _remove_terminal_module(settings: SettingsFile, key: str) -> list[str]:
    plugins = settings.data.get(key)
    if not isinstance(plugins, list) or _TERMINAL_MODULE not in plugins:
        return []
    settings.data[key] = [plugin for plugin in plugins if plugin != _TERMINAL_MODULE]
    if not settings.data[key]:
        del settings.data[key]
    settings.save()
    return [f"Removed the plugin from {settings.path}"]


def install(force: bool) -> list[str]:
    return PluginInstaller(OpenCodeAgent).install()


def uninstall() -> list[str]:
    return PluginInstaller(OpenCodeAgent).uninstall()


def state() -> str:
    return PluginInstaller(OpenCodeAgent).state()

"""The Claude Code plugin, which loads from `skills/` with no marketplace, and the status line in `settings.json`."""

import json
import os
from pathlib import Path

from costline.agents import agent_class
from costline.agents.claude.enforcement import is_installed
from costline.install.agent import agent_home, json_bytes, own_folder, runs_costline, shell_line
from costline.install.files import (
    Files,
    client_files,
    folder_state,
    out_of_date,
    place_folder,
    remove_folder,
    server_command,
)
from costline.install.settings_file import SettingsFile

_KEY = "statusLine"
_HOOKS = "hooks/hooks.json"
_REFRESH = 3  # Seconds. Without a timer the line stands still while only subagents work.


def _folder() -> Path:
    return own_folder(agent_home("claude") / "skills" / "costline", ".claude-plugin/plugin.json")


def _settings() -> SettingsFile:
    return SettingsFile(agent_home("claude") / "settings.json")


def _replaced() -> SettingsFile:
    return SettingsFile(agent_home("claude") / "costline-replaced.json")


def _files() -> Files:
    files = client_files("claude")
    hooks = json.loads(files[_HOOKS])
    program, *arguments = server_command()
    for hook in (hook for groups in hooks["hooks"].values() for group in groups for hook in group["hooks"]):
        hook.update(command=program, args=[*arguments, *hook["args"]])
    return files | {_HOOKS: json_bytes(hooks)}


def _set_status_line(settings: SettingsFile, force: bool) -> list[str]:
    line, command, said = settings.data.get(_KEY), shell_line("statusline"), []
    if line and not runs_costline(line, "statusline"):
        if not force:
            return [
                f"Kept your own status line in {settings.path}.",
                f"Replace it with `costline install claude --force`, or have it pass its input to `{command}`.",
            ]
        replaced = _replaced()
        if replaced.data.get(_KEY, line) != line:
            replaced.data.setdefault("earlier", []).append(replaced.data[_KEY])
        replaced.data[_KEY], line = line, None
        replaced.save()
        said = [f"Saved your status line in {replaced.path}; `costline uninstall claude` puts it back."]
    settings.data[_KEY] = {"type": "command", "command": command, "refreshInterval": _REFRESH, **(line or {})}
    settings.data[_KEY]["command"] = command
    return [*said, f"Set the status line in {settings.path}"] if settings.save() else []


def _why_caps_fail() -> str | None:
    agent, cwd = agent_class("claude")([]), os.getcwd()
    return agent.why_caps_fail(cwd) or agent.why_caps_fail_on_a_closer_look(cwd)


def install(force: bool) -> list[str]:
    settings = _settings()
    changes = place_folder(_folder(), _files())
    advice = ["Restart Claude Code. Then try /costline:cost, /costline:trends and /costline:budget."] if changes else []
    if cause := _why_caps_fail():
        advice.append(f"No cap holds while {cause}.")
    return [*changes, *_set_status_line(settings, force), *advice]


def uninstall() -> list[str]:
    settings, replaced = _settings(), _replaced()
    changes = remove_folder(_folder())
    if runs_costline(settings.data.get(_KEY), "statusline"):
        if earlier := replaced.data.get(_KEY):
            settings.data[_KEY] = earlier
        else:
            del settings.data[_KEY]
        settings.save()
        replaced.data.pop(_KEY, None)
        replaced.save()
        changes.append(f"{'Restored your' if earlier else 'Removed the'} status line in {settings.path}")
    if replaced.data:
        changes.append(f"A status line that --force once replaced is still in {replaced.path}")
    return changes


def state() -> str:
    of_files = _state_of_files()
    cause = _why_caps_fail() if is_installed(str(agent_home("claude"))) else None
    return f"{of_files}, but no cap holds: {cause}" if cause else of_files


def _state_of_files() -> str:
    plugin, line = folder_state(_folder(), _files(), "claude"), _settings().data.get(_KEY)
    if not runs_costline(line, "statusline"):
        return "installed, without its status line" if plugin == "installed" else plugin
    is_current = plugin == "installed" and line and line["command"] == shell_line("statusline")
    return plugin if is_current else out_of_date("claude")

"""The Claude Code plugin, which loads from `skills/` with no marketplace, and the status line in `settings.json`."""

import json
from pathlib import Path

from costline.install.agent import agent_home, json_bytes, own_folder, state_with_caps, warnings_about_caps
from costline.install.files import Files, client_files, folder_state, place_folder, remove_folder, server_command
from costline.install.status_line import StatusLineSetting

_HOOKS = "hooks/hooks.json"


def _folder() -> Path:
    return own_folder(agent_home("claude") / "skills" / "costline", ".claude-plugin/plugin.json")


def _status_line() -> StatusLineSetting:
    return StatusLineSetting("claude", ("statusline",))


def _files() -> Files:
    files = client_files("claude")
    hooks = json.loads(files[_HOOKS])
    program, *arguments = server_command()
    for hook in (hook for groups in hooks["hooks"].values() for group in groups for hook in group["hooks"]):
        hook.update(command=program, args=[*arguments, *hook["args"]])
    return files | {_HOOKS: json_bytes(hooks)}


def install(force: bool) -> list[str]:
    status_line = _status_line()
    changes = place_folder(_folder(), _files())
    advice = ["Restart Claude Code. Then try /costline:cost, /costline:trends and /costline:budget."] if changes else []
    return [*changes, *status_line.install(force), *advice, *warnings_about_caps("claude")]


def uninstall() -> list[str]:
    status_line = _status_line()
    return [*remove_folder(_folder()), *status_line.uninstall()]


def state() -> str:
    return state_with_caps("claude", _status_line().state(folder_state(_folder(), _files(), "claude")))

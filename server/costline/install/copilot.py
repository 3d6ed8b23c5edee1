"""Copilot CLI's hooks, in a file of their own, and the status line in `settings.json`."""

import json
import os
from pathlib import Path

from costline.install.agent import agent_home, json_bytes, shell_line, state_with_caps, warnings_about_caps
from costline.install.files import client_dir, out_of_date, write_file
from costline.install.status_line import StatusLineSetting
from costline.model.errors import UserError

_ADVICE = "Restart Copilot CLI. Then try `costline cost`, `costline trends` and `costline budget 5` as prompts."


def _status_line() -> StatusLineSetting:
    return StatusLineSetting("copilot", ("statusline", "copilot"), allows_comments=True)


def _path() -> Path:
    return agent_home("copilot") / "hooks" / "costline.json"


def _present() -> bytes | None:
    """Raises UserError if somebody else's file goes by costline's name."""
    content = _path().read_bytes() if _path().exists() else None
    if content and b" hook copilot " not in content:
        raise UserError(f"{_path()} is a file that costline did not put there; move it and try again")
    return content


def _hooks() -> bytes:
    file = json.loads((client_dir("copilot") / "hooks.json").read_bytes())
    for event, (hook,) in file["hooks"].items():
        del hook["bash"]
        hook["powershell" if os.name == "nt" else "bash"] = shell_line("hook", "copilot", event)
    return json_bytes(file)


def install(force: bool) -> list[str]:
    status_line, present = _status_line(), _present()
    changes, advice = [], []
    if present != _hooks():
        write_file(_path(), _hooks())
        changes, advice = [f"{'Updated' if present else 'Created'} {_path()}"], [_ADVICE]
    return [*changes, *status_line.install(force), *advice, *warnings_about_caps("copilot")]


def uninstall() -> list[str]:
    status_line, changes = _status_line(), []
    if _present() is not None:
        _path().unlink()
        changes.append(f"Removed {_path()}")
    return [*changes, *status_line.uninstall()]


def state() -> str:
    present = _present()
    if present is None:
        return _status_line().state("not installed")
    state_of_hooks = "installed" if present == _hooks() else out_of_date("copilot")
    return state_with_caps("copilot", _status_line().state(state_of_hooks))

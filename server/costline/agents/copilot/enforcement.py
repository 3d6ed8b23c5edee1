"""Whether Copilot CLI would run costline's hooks, as far as its settings files tell. As of 1.0.102."""

import os

from costline.agents.client_settings import first_setting, read_settings


def is_installed(home: str) -> bool:
    return os.path.isfile(os.path.join(home, "hooks", "costline.json"))


def why_hooks_are_off(home: str, cwd: str | None) -> str | None:
    names = ("settings.local.json", "settings.json")
    of_project = [os.path.join(cwd, ".github", "copilot", name) for name in names if cwd]
    path, disabled = first_setting(read_settings([*of_project, os.path.join(home, "settings.json")]), "disableAllHooks")
    return f"disableAllHooks is set in {path}" if disabled is True else None

"""Whether Gemini CLI would run the extension's hooks, as far as its settings files tell. As of 0.72.0."""

import os

from costline.agents.client_settings import first_setting, read_settings
from costline.agents.extensions import why_extension_is_off


def why_hooks_are_off(home: str, cwd: str | None) -> str | None:
    folders = [os.path.join(cwd, ".gemini"), home] if cwd else [home]
    files = read_settings([os.path.join(folder, "settings.json") for folder in folders])
    path, enabled = first_setting(files, "hooksConfig", "enabled")
    if enabled is False:
        return f"hooksConfig.enabled is false in {path}"
    for path, settings in files.items():
        _, disabled = first_setting({path: settings}, "hooksConfig", "disabled")
        if isinstance(disabled, list) and "costline" in disabled:
            return f"hooksConfig.disabled in {path} lists costline"
    return why_extension_is_off("gemini", home, cwd)

"""Whether Qwen Code would run the extension's hooks, as far as its settings files tell. As of 0.24.4."""

import os

from costline.agents.client_settings import first_setting, read_settings
from costline.agents.extensions import why_extension_is_off


def why_hooks_are_off(home: str, cwd: str | None) -> str | None:
    folders = [os.path.join(cwd, ".qwen"), home] if cwd else [home]
    files = read_settings([os.path.join(folder, "settings.json") for folder in folders])
    path, disabled = first_setting(files, "disableAllHooks")
    return f"disableAllHooks is set in {path}" if disabled is True else why_extension_is_off("qwen", home, cwd)

"""The Pi extension. Pi loads any folder under `extensions/`, so no settings change."""

from pathlib import Path

from costline.install.agent import agent_home
from costline.install.files import folder_state, place_folder, remove_folder
from costline.install.typescript import client_folder, with_shared_files


def _folder() -> Path:
    return client_folder(agent_home("pi") / "extensions" / "costline")


def install(force: bool) -> list[str]:
    changes = place_folder(_folder(), with_shared_files("pi"))
    return changes and [*changes, "Start Pi, or run /reload in it. Then try /cost, /trends and /budget."]


def uninstall() -> list[str]:
    return remove_folder(_folder())


def state() -> str:
    return folder_state(_folder(), with_shared_files("pi"), "pi")

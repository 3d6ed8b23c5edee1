"""The Pi extension. Pi loads any folder under `extensions/`, so no settings change."""

from pathlib import Path

from costline.install.agent import agent_home, json_bytes, own_folder
from costline.install.files import Files, client_files, folder_state, place_folder, remove_folder, server_command

_SERVER = "costline-server.json"


def _folder() -> Path:
    return own_folder(agent_home("pi") / "extensions" / "costline", _SERVER)


def _files() -> Files:
    return client_files("pi", {_SERVER: json_bytes({"command": server_command()})})


def install(force: bool) -> list[str]:
    changes = place_folder(_folder(), _files())
    return changes and [*changes, "Start Pi, or run /reload in it. Then try /cost, /trends and /budget."]


def uninstall() -> list[str]:
    return remove_folder(_folder())


def state() -> str:
    return folder_state(_folder(), _files(), "pi")

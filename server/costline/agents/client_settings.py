"""Reads an agent's own settings, to tell whether costline's client would run in it."""

import os
from typing import Any

from costline.sources.lenient_json import blank_comments, decode_any

_LARGEST = 1 << 20  # A project's settings come with a cloned repository.

SettingsByFile = dict[str, dict[str, Any]]


def read_json_object(path: str) -> dict[str, Any]:
    """Empty if the file is missing, huge or holds anything else."""
    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file:
            content = file.read(_LARGEST)
    except OSError:
        return {}
    found = decode_any(content) or decode_any(blank_comments(content.decode(errors="replace")).encode())
    return found if isinstance(found, dict) else {}


def read_settings(paths: list[str]) -> SettingsByFile:
    return {path: read_json_object(path) for path in paths}


def first_setting(files: SettingsByFile, *keys: str) -> tuple[str | None, object]:
    """The first file that has a value under these nested keys, and the value."""
    for path, settings in files.items():
        value: object = settings
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return path, value
    return None, None

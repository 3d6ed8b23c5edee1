"""Reads an agent's own settings, to tell whether costline's client would run in it."""

import os
from typing import Any

from costline.sources.lenient_json import decode_any

_LARGEST = 1 << 20  # A project's settings come with a cloned repository.


def read_json_object(path: str) -> dict[str, Any]:
    """Empty if the file is missing, huge or holds anything else."""
    if not os.path.isfile(path):
        return {}
    try:
        with open(path, "rb") as file:
            found = decode_any(file.read(_LARGEST))
    except OSError:
        return {}
    return found if isinstance(found, dict) else {}

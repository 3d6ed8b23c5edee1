"""Finds other programs."""

import os
from pathlib import Path


def program_on_path(name: str) -> str | None:
    """Not shutil.which, which follows relative entries and, on Windows, tries the current folder first."""
    endings = (".exe", ".cmd") if os.name == "nt" else ("",)
    paths = (Path(folder, name + ending) for folder in os.get_exec_path() for ending in endings)
    return next(
        (str(path) for path in paths if path.is_absolute() and path.is_file() and os.access(path, os.X_OK)), None
    )

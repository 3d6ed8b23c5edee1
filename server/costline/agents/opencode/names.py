"""What the name of a source says: `<folder>/opencode.db#<id>`, or `<folder>/storage/session/<project>/<id>.json`."""

import os

COUNTERS = "counters"  # The stream of what only a session's counters hold.

JSON_SESSIONS = os.path.join("storage", "session")


def is_json_session(file_name: str) -> bool:
    return file_name.startswith("ses_") and file_name.endswith(".json")


def is_in_database(path: str) -> bool:
    return "#" in path.rpartition(os.sep)[2]


def session_id(path: str) -> str | None:
    name = path.rpartition(os.sep)[2]
    if "#" in name:
        return name.rpartition("#")[2] or None
    return name.removesuffix(".json") if is_json_session(name) else None


def data_folder(path: str) -> str:
    """The folder that holds the databases and `storage`."""
    folder = os.path.dirname(path)
    return folder if is_in_database(path) else os.path.normpath(os.path.join(folder, "..", "..", ".."))

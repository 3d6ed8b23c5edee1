"""What the paths of Copilot's files say. A chat is `<home>/session-state/<id>/events.jsonl`."""

import os

EVENTS = "events.jsonl"
SESSIONS = "session-state"
STORE = "session-store.db"
ANSWERED = "answered"  # Names the place of the last reply that the events still hold.


def session_id(path: str) -> str | None:
    parts = path.rsplit(os.sep, 3)
    return parts[2] if len(parts) == 4 and parts[1] == SESSIONS and parts[3] == EVENTS else None


def events_path(home: str, session: str) -> str:
    return os.sep.join((home, SESSIONS, session, EVENTS))  # Far quicker than os.path.join, for every chat of a report.


def store_path(events: str) -> str:
    return events.rsplit(os.sep, 3)[0] + os.sep + STORE


def is_plain(session: str) -> bool:
    """Whether an id can be a folder's name."""
    return session.replace("-", "").replace("_", "").isalnum()

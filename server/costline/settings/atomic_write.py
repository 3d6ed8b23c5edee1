"""Replaces a file so that no reader ever sees half of it."""

import os
import stat
import time
from contextlib import suppress

PRIVATE = 0o600
ORDINARY = 0o666  # Less the user's umask.

_REPLACE_ATTEMPTS = 50
_REPLACE_PAUSE = 0.01  # Seconds.


def write_atomically(path: str, content: bytes, mode: int = PRIVATE) -> None:
    """`mode` is for a new file. An existing one keeps its permissions and owner, and a symbolic link stays one."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.{os.getpid()}.tmp")
    old = os.stat(path) if os.path.exists(path) else None
    # The file may hold keys, so its draft is never more readable than it is.
    draft_mode = PRIVATE if old else mode
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, draft_mode)) as file:
            file.write(content)
        if old:
            _copy_owner_and_mode(old, draft)
        replace_file(draft, path)
    except BaseException:
        with suppress(OSError):
            os.remove(draft)
        raise


def _copy_owner_and_mode(old: os.stat_result, draft: str) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(draft, old.st_uid, old.st_gid)
    os.chmod(draft, stat.S_IMODE(old.st_mode))


def replace_file(draft: str, path: str) -> None:
    """Windows refuses to replace a file while a reader has it open, so this waits a moment for the reader."""
    for _ in range(_REPLACE_ATTEMPTS - 1):
        with suppress(PermissionError):
            os.replace(draft, path)
            return
        time.sleep(_REPLACE_PAUSE)
    os.replace(draft, path)

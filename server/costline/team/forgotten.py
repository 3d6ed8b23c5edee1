"""The chats that were forgotten since the last sync, each as an empty file.

The ledger cannot tell of them all: one that was restored or replaced does not know what was sent before.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from costline.model.errors import UserError
from costline.settings.paths import state_dir


def _folder() -> Path:
    return Path(state_dir(), "forgotten")


def note_forgotten(names: Iterable[str]) -> None:
    """Each is a `chat_name`."""
    try:
        os.makedirs(state_dir(), mode=0o700, exist_ok=True)
        _folder().mkdir(mode=0o700, exist_ok=True)
        for name in names:
            (_folder() / name).touch()
    except OSError as error:
        raise UserError(f"cannot leave a note for the next sync in {_folder()}: {error.strerror}") from None


def forgotten_chats() -> list[str]:
    try:
        return sorted(os.listdir(_folder()))
    except OSError:
        return []


def drop_notes(names: Iterable[str]) -> None:
    for name in names:
        with suppress(OSError):
            (_folder() / name).unlink()

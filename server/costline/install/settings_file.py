"""An agent's JSON settings file, changed without disturbing what else is in it."""

import codecs
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from costline.install.files import write_file
from costline.install.json_text import with_member, without_member
from costline.ledger.shared_state import SharedState
from costline.model.errors import UserError
from costline.settings import paths
from costline.sources.lenient_json import blank_comments

_CREATED = "created"  # The topic under which the shared state lists the files that costline made.


class SettingsFile:
    """Change `data`, and then `save`. Only the members that were changed are written.

    An edit that someone else has made meanwhile is kept. A file is removed only if costline made it and it is empty.
    """

    def __init__(self, path: Path, allows_comments: bool = False) -> None:
        """Raises UserError if the file holds anything but a JSON object. A missing or blank file is an empty one."""
        self.path, self._allows_comments = path, allows_comments
        self.data = self._read()[2]
        self._members_as_read = _encoded_members(self.data)

    def refusal(self, why: str) -> UserError:
        return UserError(f"{self.path} was left untouched because {why}; mend it and try again")

    def save(self) -> bool:
        """Write any change, in the file's own indentation and line endings. Says whether there was one."""
        before, wanted = self._members_as_read, _encoded_members(self.data)
        changed_keys = [key for key in before | wanted if before.get(key) != wanted.get(key)]
        if not changed_keys:
            return False
        existed = os.path.lexists(self.path)
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise self.refusal("it is read-only")

        # The agent or the user may have saved the file since it was read.
        byte_order_mark, text, on_disk = self._read()
        current = _encoded_members(on_disk)
        for key in changed_keys:
            if current.get(key) not in (before.get(key), wanted.get(key)):
                raise UserError(f"{self.path} was left untouched because its {key!r} has just been changed; try again")
            text = with_member(text, key, self.data[key]) if key in wanted else without_member(text, key)

        shared_state = SharedState(paths.state_dir())
        is_own = shared_state.read(_CREATED, str(self.path), bool) is True or not existed
        is_removed = is_own and text.split() in (["{}"], ["{", "}"]) and not self.path.is_symlink()
        if is_removed:
            self.path.unlink(missing_ok=True)
        else:
            write_file(self.path, byte_order_mark + text.encode(errors="backslashreplace"))
        if is_removed or not existed:
            with suppress(OSError):  # At worst, an uninstall then leaves an empty file.
                shared_state.write(_CREATED, str(self.path), None if is_removed else True)
        self._members_as_read = wanted
        return True

    def _read(self) -> tuple[bytes, str, dict[str, Any]]:
        """The byte order mark if there is one, the text and the data."""
        content = self.path.read_bytes() if self.path.exists() else b""
        try:
            text = content.decode("utf-8-sig")
            text = text if text.strip() else "{}\n"
            data = json.loads(blank_comments(text) if self._allows_comments else text)
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it is not valid JSON ({error})") from None
        if not isinstance(data, dict):
            raise self.refusal("it does not hold a JSON object")
        return codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b"", text, data


def _encoded_members(data: dict[str, Any]) -> dict[str, str]:
    """Unlike the values, these tell 1 from true, and do not change when a nested value is changed in place."""
    return {key: json.dumps(value) for key, value in data.items()}

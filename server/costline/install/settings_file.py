"""An agent's JSON settings file, changed without disturbing what else is in it."""

import codecs
import json
import os
from pathlib import Path
from typing import Any

from costline.install.files import write_file
from costline.install.json_text import with_member, without_member
from costline.model.errors import UserError


class SettingsFile:
    def __init__(self, path: Path) -> None:
        """Raises UserError if the file holds anything but a JSON object. A missing or blank file is an empty one."""
        self.path = path
        self._bytes = path.read_bytes() if path.exists() else b""
        try:
            self._text = self._bytes.decode("utf-8-sig")
            self.data: dict[str, Any] = json.loads(self._text) if self._text.strip() else {}
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it is not valid JSON ({error})") from None
        if not isinstance(self.data, dict):
            raise self.refusal("it does not hold a JSON object")
        self._as_read = json.dumps(self.data)

    def refusal(self, why: str) -> UserError:
        return UserError(f"{self.path} was left untouched because {why}; mend it and try again")

    def save(self) -> bool:
        """Write any change, in the file's own indentation and line endings. Says whether there was one."""
        if json.dumps(self.data) == self._as_read:
            return False
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise self.refusal("it is read-only")
        if not (self.data or self.path.is_symlink()):
            self.path.unlink()
            return True
        text, old = self._text if self._text.strip() else "{}\n", json.loads(self._as_read)
        for key in old.keys() - self.data.keys():
            text = without_member(text, key)
        for key, value in self.data.items():
            if key not in old or json.dumps(old[key]) != json.dumps(value):
                text = with_member(text, key, value)
        mark = codecs.BOM_UTF8 if self._bytes.startswith(codecs.BOM_UTF8) else b""
        write_file(self.path, mark + text.encode(errors="backslashreplace"))
        return True

"""The few things that costline takes from Pi's own settings."""

import os
import re

from costline.sources.files import read_start, stamp_if_any
from costline.sources.lenient_json import decode_any
from costline.sources.source import LARGEST_RECORD, Stamp

_CUSTOM_MODEL_WINDOW = 128_000  # Pi's default for a custom model that names none.


def _document(*path: str) -> dict[str, object]:
    content = read_start(os.path.join(*path), LARGEST_RECORD)
    if not content:
        return {}
    return _table(decode_any(content) or decode_any(_without_comments(content)))


def _without_comments(content: bytes) -> bytes:
    """Pi accepts comments and trailing commas in `models.json`. Strings are matched too, so that they stay whole."""
    string = rb'("(?:\\.|[^"\\])*+"?)'
    content = re.sub(string + rb"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", rb"\1", content)
    return re.sub(string + rb"|,(?=\s*[}\]])", rb"\1", content)


def _table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and "\0" not in value else None


def absolute_folder(setting: str | None) -> str | None:
    folder = os.path.expanduser(setting or "")
    return os.path.realpath(folder) if os.path.isabs(folder) else None


def session_dir_setting(settings_folder: str) -> str | None:
    return _text(_document(settings_folder, "settings.json").get("sessionDir"))


def project_session_dir(project: str, default: str | None) -> str | None:
    """Where Pi keeps the chats that are started in this folder, if a setting moves them."""
    setting = session_dir_setting(os.path.join(project, ".pi")) or default
    return os.path.realpath(os.path.join(project, os.path.expanduser(setting))) if setting else None


def subagent_session_dir(agent_dir: str) -> str | None:
    config = _document(agent_dir, "extensions", "subagent", "config.json")
    return absolute_folder(_text(config.get("defaultSessionDir")))


def has_costline(agent_dir: str) -> bool:
    """Whether Pi loads our extension, from where `costline install pi` puts it or after `pi install` of its folder."""
    if os.path.isfile(os.path.join(agent_dir, "extensions", "costline", "index.ts")):
        return True
    packages = _document(agent_dir, "settings.json").get("packages")
    for source in filter(None, map(_text, packages if isinstance(packages, list) else ())):
        folder = os.path.join(agent_dir, os.path.expanduser(source))
        if _document(folder, "package.json").get("name") == "costline-pi":
            return True
    return False


class ModelWindows:
    """Context windows from the user's models and the downloaded catalogue. Nothing else in them is kept."""

    def __init__(self, agent_dir: str) -> None:
        self._files = [os.path.join(agent_dir, name) for name in ("models-store.json", "models.json")]
        self._windows: dict[tuple[str | None, object], object] = {}
        self._stamps: list[Stamp | None] = []

    def refresh(self) -> object:
        """Returns something that changes when the windows may have."""
        if (stamps := list(map(stamp_if_any, self._files))) != self._stamps:
            self._stamps = stamps
            self._windows = self._read()
        return stamps

    def _read(self) -> dict[tuple[str | None, object], object]:
        windows: dict[tuple[str | None, object], object] = {}
        catalogue = _document(self._files[0])
        custom = _table(_document(self._files[1]).get("providers"))
        for providers, default in ((catalogue, None), (custom, _CUSTOM_MODEL_WINDOW)):
            for provider, entry in providers.items():
                models = _table(entry).get("models")
                for model in map(_table, models if isinstance(models, list) else ()):
                    windows[provider, str(model.get("id"))] = model.get("contextWindow", default)
                for name, override in _table(_table(entry).get("modelOverrides")).items():
                    if window := _table(override).get("contextWindow"):
                        windows[provider, name] = window
        return windows

    def get(self, provider: str | None, model: str) -> int | None:
        window = self._windows.get((provider, model))
        return window if type(window) is int and 0 < window < 10**9 else None

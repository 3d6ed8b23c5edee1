"""The few things that costline takes from Pi's own settings."""

import os

from costline.sources.files import read_start, stamp_if_any
from costline.sources.lenient_json import decode_any
from costline.sources.source import LARGEST_RECORD, Stamp

_CUSTOM_MODEL_WINDOW = 128_000  # Pi's default for a custom model that names none.


def _document(*path: str) -> dict[str, object]:
    content = read_start(os.path.join(*path), LARGEST_RECORD)
    return _table(decode_any(content)) if content else {}


def _table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _folder(value: object) -> str | None:
    folder = os.path.expanduser(value) if isinstance(value, str) else ""
    return os.path.realpath(folder) if os.path.isabs(folder) else None


def session_dir(agent_dir: str) -> str | None:
    return _folder(_document(agent_dir, "settings.json").get("sessionDir"))


def subagent_session_dir(agent_dir: str) -> str | None:
    return _folder(_document(agent_dir, "extensions", "subagent", "config.json").get("defaultSessionDir"))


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

"""Context windows, from the catalogue of models that OpenCode has downloaded and from the user's own models."""

import time
from collections.abc import Callable, Iterable

from msgspec import Raw, field

from costline.agents.decoding import Shape, parse
from costline.sources.files import read_start
from costline.sources.source import LARGEST_RECORD

_READ_EVERY = 600  # Seconds. A catalogue takes megabytes, and its windows hardly ever change.


class _Limit(Shape):
    context: float = 0


class _Model(Shape):
    limit: _Limit = field(default_factory=_Limit)


class _Provider(Shape):
    models: dict[str, Raw] = {}


class _Settings(Shape):
    provider: dict[str, Raw] = {}


class _StoredCatalogue(Shape):
    body: str = ""


class ModelWindows:
    """Only a provider that is asked about is decoded, and nothing is taken from it but windows."""

    def __init__(self, catalogue_file: str, settings_file: str, stored: Callable[[], Iterable[bytes]]) -> None:
        """`stored` gives the catalogues that version 2 keeps in its databases."""
        self._catalogue_file, self._settings_file, self._stored = catalogue_file, settings_file, stored
        self._read_at: float | None = None
        self._catalogues: list[dict[str, Raw]] = []  # By provider. The first that has a window counts.
        self._windows: dict[tuple[str, str], int | None] = {}

    def refresh(self) -> object:
        """Returns something that changes when the windows may have."""
        if self._read_at is None or time.monotonic() - self._read_at > _READ_EVERY:
            self._read_at = time.monotonic()
            settings = parse(read_start(self._settings_file, LARGEST_RECORD) or b"{}", _Settings) or _Settings()
            texts = [(parse(value, _StoredCatalogue) or _StoredCatalogue()).body.encode() for value in self._stored()]
            texts.append(read_start(self._catalogue_file, LARGEST_RECORD))
            self._catalogues = [settings.provider, *(parse(text, dict[str, Raw]) or {} for text in texts if text)]
            self._windows = {}
        return self._read_at

    def get(self, provider: str, model: str) -> int | None:
        if (provider, model) not in self._windows:
            windows = (_window(each[provider], model) for each in self._catalogues if provider in each)
            self._windows[provider, model] = next(filter(None, windows), None)
        return self._windows[provider, model]


def _window(provider: Raw, model: str) -> int | None:
    models = (parse(provider, _Provider) or _Provider()).models
    found = parse(models[model], _Model) if model in models else None
    return int(found.limit.context) if found and 1 <= found.limit.context < 10**9 else None

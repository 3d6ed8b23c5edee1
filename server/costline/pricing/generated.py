"""The generated tables: the one that ships with costline, and a newer one that `prices --update` took."""

import os
from binascii import crc32
from functools import cached_property

import msgspec
from msgspec import Raw, Struct

from costline.pricing.entries import Entry, Section, entry_of
from costline.settings.paths import updated_prices_file

BUNDLED_FILE = os.path.join(os.path.dirname(__file__), "prices.json")

# Rises when a table gains something that an older costline would misread. Such a table is then not used.
FORMAT = 1

# Numbers with decimals stay text, so that no binary rounding gets in.
_decode = msgspec.json.Decoder(float_hook=str).decode


class _Heading(Struct):
    format: int
    date: str


class _Listed(Struct, gc=False):
    """An entry whose figures are still JSON."""

    ids: list[str]
    providers: list[str]
    price: Raw = Raw(b"[]")
    window: Raw = Raw(b"[]")
    clouds: Raw = Raw(b"{}")


class _Body(Struct):
    model: list[_Listed]
    context: list[_Listed]
    aliases: dict[str, str]


class GeneratedTable:
    """A table that is known to be valid. Nothing is decoded before a look-up, and then only the entries asked for."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        heading = msgspec.json.decode(content, type=_Heading)
        self.format = heading.format
        self.date = heading.date
        self.checksum = _checksum(content)

    @cached_property
    def _body(self) -> _Body:
        return msgspec.json.decode(self._content, type=_Body)

    @cached_property
    def _index(self) -> dict[Section, dict[str, _Listed]]:
        return {
            "model": {name.lower(): listed for listed in self._body.model for name in listed.ids},
            "context": {name.lower(): listed for listed in self._body.context for name in listed.ids},
        }

    @property
    def aliases(self) -> dict[str, str]:
        """Other names of listed ids. Both are in lower case."""
        return self._body.aliases

    def find(self, section: Section, name: str) -> Entry | None:
        """The entry that lists `name`, which is an id in lower case."""
        listed = self._index[section].get(name)
        if listed is None:
            return None
        figures = {"price": _decode(listed.price), "window": _decode(listed.window), "clouds": _decode(listed.clouds)}
        return entry_of({"ids": listed.ids, "providers": listed.providers, **figures})

    def model_ids(self) -> list[str]:
        return [name for listed in self._body.model for name in listed.ids]


def tables_in_use() -> list[GeneratedTable]:
    """Newest first. The bundled table stays beneath an update, so that an update cannot take a price away."""
    with open(BUNDLED_FILE, "rb") as file:
        bundled = GeneratedTable(file.read())
    update = _stored_update()
    if update and update.format == FORMAT and update.date > bundled.date:
        return [update, bundled]
    return [bundled]


def with_checksum(content: bytes) -> bytes:
    """How an update is stored. Its first line vouches that the rest is what was validated."""
    return _checksum(content).encode() + b"\n" + content


def _stored_update() -> GeneratedTable | None:
    """None if there is none, or if it has been damaged since it was validated."""
    path = updated_prices_file()
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            checksum, _, content = file.read().partition(b"\n")
        table = GeneratedTable(content)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    return table if table.checksum.encode() == checksum else None


def _checksum(content: bytes) -> str:
    return f"{crc32(content):08x}"

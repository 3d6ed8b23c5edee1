"""Look-ups in the generated table, which decode only the entries asked for."""

import os

import msgspec
from msgspec import Raw, Struct

from costline.pricing.entries import Entry, entry

FILE = os.path.join(os.path.dirname(__file__), "prices.json")

# Numbers stay text, so that no binary rounding gets in.
_decode_history = msgspec.json.Decoder(float_hook=str).decode


class _Listed(Struct, gc=False):
    """An entry whose history is still JSON."""

    ids: list[str]
    providers: list[str]
    price: Raw = Raw(b"[]")
    window: Raw = Raw(b"[]")


class _Document(Struct):
    date: str
    model: list[_Listed]
    context: list[_Listed]


class Bundled:
    def __init__(self) -> None:
        with open(FILE, "rb") as file:
            self.content = file.read()
        document = msgspec.json.decode(self.content, type=_Document)
        self.date = document.date
        self._sections = {"model": document.model, "context": document.context}

    def find(self, section: str, model: str) -> Entry | None:
        """The entry of `section`, "model" or "context", that lists this id."""
        for listed in self._sections[section]:
            if model in listed.ids:
                history = {"price": _decode_history(listed.price), "window": _decode_history(listed.window)}
                return entry({"ids": listed.ids, "providers": listed.providers, **history})
        return None

    def ids(self, section: str) -> list[str]:
        return [model for listed in self._sections[section] for model in listed.ids]

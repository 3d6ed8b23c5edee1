"""Reads the user's `prices.toml`."""

from msgspec import Struct

from costline.pricing.catalogue import MOST_SAME_AS_STEPS, Catalogue
from costline.pricing.entries import Entry, Fields, Section, entry_of, multipliers
from costline.pricing.generated import GeneratedTable
from costline.pricing.schema import Decimals, check_user_file
from costline.settings import toml_file
from costline.settings.checks import Fault, KeyPath


class UserFile(Struct):
    text: str
    entries: dict[Section, list[Entry]]
    premiums: dict[str, int]


def read_user_file(path: str, tables: list[GeneratedTable]) -> UserFile:
    """Raises UserError for a bad file. `tables` have the models that `same_as` may name."""

    def check(document: Fields, root: KeyPath) -> None:
        check_user_file(document, root)
        _check_same_as(_entries(document), tables)

    text = toml_file.read_text(path)
    document = toml_file.parse(path, text, check, parse_float=Decimals)
    return UserFile(text=text, entries=_entries(document), premiums=multipliers(document.get("premium", {})))


def _entries(document: Fields) -> dict[Section, list[Entry]]:
    return {
        "model": [entry_of(fields) for fields in document.get("model", ())],
        "context": [entry_of(fields) for fields in document.get("context", ())],
    }


def _check_same_as(entries: dict[Section, list[Entry]], tables: list[GeneratedTable]) -> None:
    """A misspelt `same_as` would leave a model unpriced, and so unseen by every cap."""
    catalogue = Catalogue(tables, entries)
    for index, entry in enumerate(entries["model"]):
        if entry.same_as and catalogue.find("model", entry.ids[0]) is None:
            raise Fault(
                ("model", index, "same_as"),
                f"expected an id that leads to a price in at most {MOST_SAME_AS_STEPS} steps, "
                f"found {entry.same_as[:80]!r}; `costline prices` lists them",
            )

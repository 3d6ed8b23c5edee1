"""Reads the user's price file."""

from costline.pricing.entries import Entry, entry
from costline.pricing.schema import Decimals, check_user_file
from costline.settings import toml_file


def read(path: str) -> tuple[str, dict[tuple[str, str], Entry]]:
    """The file's text, and its entries by section and id."""
    text = toml_file.read_text(path)
    document = toml_file.parse(path, text, check_user_file, parse_float=Decimals)
    entries = [(section, entry(fields)) for section, tables in document.items() for fields in tables]
    return text, {(section, model): found for section, found in entries for model in found.ids}

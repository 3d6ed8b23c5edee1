"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

from costline.protocol.totals import Totals
from costline.render.text import clean

TOTALS_HEADINGS = ("calls", "input", "output", "cacheRead", "cacheWrite", "unpricedCalls", "usd", "label")

_FORMULA_STARTS = ("=", "+", "-", "@")


def totals_cells(totals: Totals) -> tuple[object, ...]:
    """The cells under `TOTALS_HEADINGS`. A missing figure is an empty cell, never zero."""
    counts = (totals.calls, totals.input, totals.output, totals.cache_read, totals.cache_write, totals.unpriced_calls)
    if totals.label == "absent":
        return (*(None for _ in counts), totals.usd, totals.label)
    return (*counts, totals.usd, totals.label)


def _cell(value: object) -> object:
    if type(value) is float:
        # To the picodollar, and never with an exponent.
        return f"{value:.12f}".rstrip("0").rstrip(".")
    if type(value) is not str:
        return value
    text = clean(value)
    # A spreadsheet would run such a cell as a formula. An apostrophe makes it text.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def write_csv(file: TextIO, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(headings)
    writer.writerows(map(_cell, row) for row in rows)

"""The text of `costline prices`."""

from costline.protocol.prices import LongContext, Price, Prices, Rates
from costline.render.terminal.cells import line_text, wrap
from costline.render.terminal.table import Column, Row, aligned_or_stacked
from costline.render.text import DASH, clean

_RATE_HEADINGS = ("input", "output", "read", "write", "1h")
_LEGEND = "USD per million tokens. read, write and 1h are cache reads, writes and one-hour writes."
_INDENT = "  "
_NARROWEST = 10


def listing_text(view: Prices, width: int) -> str:
    """Today's rates, the user's first."""
    own = [price for price in view.prices if price.origin == "user"]
    generated = [price for price in view.prices if price.origin != "user" and not price.model.endswith("[1m]")]
    lines = []
    for prices in (own, generated):
        if prices:
            rows = [row for price in prices for row in _rows(price.model, price, last_cell=price.rates_since)]
            lines += _wrapped(_source(view, prices[0]), width)
            for row_lines in _laid_out(["model", *_RATE_HEADINGS, "since"], rows, width):
                lines += row_lines
            lines.append("")
    if view.premiums:
        lines += _wrapped(f"Your premiums, where a call's region is not known: {_multipliers(view.premiums)}", width)
    more = "`costline prices MODEL` adds history, tiers, fees and the window, and knows each platform's ids."
    lines += _wrapped(f"{_LEGEND} {more}", width)
    return "\n".join(lines)


def history_text(view: Prices, width: int, *, window: int | None) -> str:
    """One model's prices, oldest first. `window` is today's."""
    first = view.prices[0]
    rows_of_prices = [_rows(price.since, price) for price in view.prices]
    table = iter(_laid_out(["since", *_RATE_HEADINGS], [row for rows in rows_of_prices for row in rows], width))
    lines = [*_wrapped(first.model, width), *_wrapped(_source(view, first), width), "", *next(table)]
    for price, rows in zip(view.prices, rows_of_prices, strict=True):
        for _ in rows:
            lines += next(table)
        lines += _wrapped(_extras(price), width, indent=_INDENT)
    lines.append("")
    for fact in _facts(view, first, window):
        lines += _wrapped(fact, width)
    return "\n".join(lines)


def _source(view: Prices, price: Price) -> str:
    if price.origin == "user":
        return f"Your prices, from {clean(view.user_file)}"
    return f"{'Updated' if view.updated else 'Bundled'} prices, as of {view.date}"


def _facts(view: Prices, price: Price, window: int | None) -> list[str]:
    facts = []
    if price.same_as:
        facts.append(f"The same as {price.same_as}" + ("" if price.factor == 1 else f", ×{price.factor:g}"))
    facts.append(f"Context window: {window:,} tokens" if window else f"Context window: {DASH}")
    for cloud, regions in price.clouds.items():
        setting = {"region not known": view.premiums[cloud]} if cloud in view.premiums else {}
        facts.append(f"On {cloud.capitalize()}: {_multipliers({'global': 1, **regions, **setting})}")
    facts.append(f"Providers: {', '.join(price.providers or ['any'])}")
    return [*facts, _LEGEND]


def _multipliers(by_name: dict[str, float]) -> str:
    return " · ".join(f"{name} ×{times:g}" for name, times in by_name.items())


def _long_contexts(price: Price) -> list[LongContext]:
    return [price.long_context, *price.longer_contexts] if price.long_context else []


def _extras(price: Price) -> str:
    parts = [_multipliers(price.tiers)] if price.tiers else []
    if unpriced := [tier for tier in price.tiers if any(tier in long.unpriced for long in _long_contexts(price))]:
        parts.append(f"no rate for long {' and '.join(unpriced)} calls")
    if price.regional is not None:
        parts.append(f"US-only ×{price.regional:g}")
    if price.web_search is not None:
        parts.append(f"${price.web_search:g} per 1,000 searches")
    if peak := price.peak:
        days_off = f", not on {', '.join(peak.off_days).replace('weekend', 'weekends')}" if peak.off_days else ""
        parts.append(f"×{peak.times:g} in UTC hours {' '.join(map(str, peak.hours))}{days_off}")
    return " · ".join(parts)


def _amount(rate: float | None) -> str:
    """With two decimals, or as many more as it has."""
    if rate is None:
        return DASH
    whole, decimals = f"{rate:.6f}".split(".")
    return f"{whole}.{decimals.rstrip('0').ljust(2, '0')}"


def _rate_cells(rates: Rates) -> list[str]:
    in_order = (rates.input, rates.output, rates.cache_read, rates.cache_write, rates.cache_write_1h)
    return [_amount(rate) for rate in in_order]


def _rows(name: str, price: Price, last_cell: str | None = None) -> list[Row]:
    """The standard rates, and a row for each long-context threshold."""
    last_cells = [] if last_cell is None else [last_cell]
    blank_cells = [""] * len(last_cells)
    rows = [Row([name, *_rate_cells(price.rates), *last_cells])]
    for long in _long_contexts(price):
        rows.append(Row([f"over {long.above:,}", *_rate_cells(long.rates), *blank_cells], lead=_INDENT))
    return rows


def _laid_out(headings: list[str], rows: list[Row], width: int) -> list[list[str]]:
    """The lines of the heading, and then those of each row."""
    columns = [Column(heading=headings[0]), *(Column(heading=heading, align="right") for heading in headings[1:])]
    return [[line_text(line) for line in lines] for lines in aligned_or_stacked(columns, rows, width)]


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return [indent + line for line in wrap(text, max(width, _NARROWEST) - len(indent)) if line]

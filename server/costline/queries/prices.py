"""The price table as clients see it: today's rates for every id, or one id's history."""

import textwrap
import time
from difflib import get_close_matches
from itertools import takewhile

from costline.model.errors import UserError
from costline.pricing import entries
from costline.pricing.entries import ONE, RATES
from costline.pricing.table import PriceTable, utc_day
from costline.protocol.prices import LongContext, PeakHours, Price, Prices, Rates
from costline.render.text import DASH, clean


def prices_view(table: PriceTable, model: str | None, width: int = 120) -> Prices:
    """Raises UserError for an id that neither table lists."""
    today = utc_day(int(time.time() * 1000))
    if model is None:
        current = ((name, _entry(table, name).price_on(today)) for name in table.models())
        prices = [_price(table, name, price, today) for name, price in current if price]
        lines = _listing(table, prices, width)
    else:
        prices = [_price(table, model, price, price.start) for price in _entry(table, model).prices]
        lines = _history(table, prices, today, width)
    return Prices(table.date, table.user_file, prices, "\n".join(lines))


def _entry(table: PriceTable, model: str) -> entries.Entry:
    if found := table.entry("model", model):
        return found
    ids = table.models()
    similar = [name for name in ids if model.lower() in name.lower() and "[" not in name][:6] or get_close_matches(
        model[:100], ids
    )
    hint = f". Ids match exactly; did you mean {', '.join(similar)}?" if similar else ""
    raise UserError(f"no price for '{clean(model)}' in the bundled table of {table.date} or in {table.user_file}{hint}")


def _optional(amount: int | None) -> float | None:
    return None if amount is None else amount / ONE


def _rates(rates: entries.Rates) -> Rates:
    hourly = _optional(rates.cache_write_1h)
    return Rates(rates.input / ONE, rates.output / ONE, rates.cache_read / ONE, rates.cache_write / ONE, hourly)


def _rates_since(history: list[entries.Price], price: entries.Price) -> str:
    def token_rates(other: entries.Price) -> object:
        long = other.long_context
        return other.rates, long and (long.above, long.rates)

    earlier = reversed(history[: history.index(price) + 1])
    return min(same.start for same in takewhile(lambda other: token_rates(other) == token_rates(price), earlier))


def _price(table: PriceTable, model: str, price: entries.Price, day: str) -> Price:
    entry, context = _entry(table, model), table.entry("context", model)
    long, peak = price.long_context, price.peak
    return Price(
        model=model,
        since=price.start,
        rates_since=_rates_since(entry.prices, price),
        origin="user" if table.is_overridden(model) else "bundled",
        providers=entry.providers,
        rates=_rates(price.rates),
        long_context=LongContext(long.above, _rates(long.rates), long.unpriced) if long else None,
        tiers={tier: times / ONE for tier, times in price.tiers.items()},
        regional=_optional(price.regional),
        web_search=_optional(price.web_search),
        peak=PeakHours(peak.times / ONE, peak.hours, peak.off_days) if peak else None,
        window=context.window_on(day) if context else None,
    )


_COLUMNS = ("input", "output", "read", "write", "1h")
_LEGEND = "USD per million tokens. read, write and 1h are cache reads, writes and one-hour writes."


def _amount(rate: float | None) -> str:
    if rate is None:
        return DASH
    whole, decimals = f"{rate:.6f}".split(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"


def _rows(name: str, price: Price, *more: str) -> list[list[str]]:
    def cells(rates: Rates) -> list[str]:
        return [_amount(getattr(rates, rate)) for rate in RATES]

    rows = [[name, *cells(price.rates), *more]]
    if long := price.long_context:
        rows.append([f"  over {long.above:,}", *cells(long.rates), *("" for _ in more)])
    return rows


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(text, max(width, 10), initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def _grid(heading: list[str], rows: list[list[str]], width: int) -> list[list[str]]:
    """The lines of the heading and of each row: aligned columns, or labelled figures where those do not fit."""
    sizes = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    if sum(sizes) + 2 * (len(sizes) - 1) <= width:
        return [
            ["  ".join([row[0].ljust(sizes[0]), *map(str.rjust, row[1:], sizes[1:])]).rstrip()]
            for row in (heading, *rows)
        ]
    stacked: list[list[str]] = [[]]
    for row in rows:
        figures = "  ".join(f"{name}={cell}" for name, cell in zip(heading[1:], row[1:], strict=True) if cell)
        stacked.append(_wrap(row[0], width) + _wrap(figures, width, "    "))
    return stacked


def _source(table: PriceTable, origin: str) -> str:
    return f"Your prices, from {clean(table.user_file)}" if origin == "user" else f"Bundled prices, as of {table.date}"


def _listing(table: PriceTable, prices: list[Price], width: int) -> list[str]:
    lines = []
    for origin in ("user", "bundled"):
        shown = [
            price for price in prices if price.origin == origin and (origin == "user" or "[1m]" not in price.model)
        ]
        if rows := [row for price in shown for row in _rows(price.model, price, price.rates_since)]:
            grid = _grid(["model", *_COLUMNS, "since"], rows, width)
            lines += [*_wrap(_source(table, origin), width), *(line for row in grid for line in row), ""]
    more = "`costline prices MODEL` adds history, tiers, fees and the window, and knows Claude's [1m] ids."
    return lines + _wrap(f"{_LEGEND} {more}", width)


def _extras(price: Price) -> str:
    parts = [f"{tier} ×{times:g}" for tier, times in price.tiers.items()]
    if price.long_context and price.long_context.unpriced:
        parts.append(f"long {' and '.join(price.long_context.unpriced)} calls unpriced")
    if price.regional is not None:
        parts.append(f"US-only ×{price.regional:g}")
    if price.web_search is not None:
        parts.append(f"${price.web_search:g} per 1,000 searches")
    if peak := price.peak:
        off = f", not on {', '.join(peak.off_days).replace('weekend', 'weekends')}" if peak.off_days else ""
        parts.append(f"×{peak.times:g} in UTC hours {' '.join(map(str, peak.hours))}{off}")
    return " · ".join(parts)


def _history(table: PriceTable, prices: list[Price], today: str, width: int) -> list[str]:
    first = prices[0]
    groups = [_rows(price.since, price) for price in prices]
    grid = iter(_grid(["since", *_COLUMNS], [row for group in groups for row in group], width))
    lines = [*_wrap(first.model, width), *_wrap(_source(table, first.origin), width), "", *next(grid)]
    for price, group in zip(prices, groups, strict=True):
        lines += [line for _ in group for line in next(grid)] + _wrap(_extras(price), width, "  ")
    context = table.entry("context", first.model)
    window = context.window_on(today) if context else None
    facts = (
        f"Context window: {f'{window:,} tokens' if window else DASH}",
        f"Pi providers: {', '.join(first.providers or ['any'])}",
        _LEGEND,
    )
    return [*lines, "", *(line for fact in facts for line in _wrap(fact, width))]

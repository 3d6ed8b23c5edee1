"""The price table as clients see it: today's rates for every id, or one model's history."""

import re
import time
from difflib import get_close_matches

from costline.model.errors import UserError
from costline.pricing import entries
from costline.pricing.catalogue import Match
from costline.pricing.entries import ONE
from costline.pricing.spellings import LONG_WINDOW
from costline.pricing.table import PriceTable, utc_day
from costline.protocol.prices import LongContext, PeakHours, Price, Prices, Rates
from costline.render.prices import history_text, listing_text
from costline.render.text import clean

_MOST_SUGGESTIONS = 8


def prices_view(table: PriceTable, model: str | None, width: int = 120) -> Prices:
    """Raises UserError if `model` means no model, or several."""
    today = utc_day(int(time.time() * 1000))
    view = Prices(
        date=table.date,
        updated=table.is_updated,
        premiums=_multipliers(table.premiums),
        user_file=table.user_file,
        prices=[],
        text="",
    )
    if model is None:
        for match in _matches(table, table.catalogue.model_ids()):
            if price := match.entry.price_on(today):
                view.prices.append(_price(table, match, price, window_day=today))
        view.text = listing_text(view, width)
    else:
        match = model_meant(table, model)
        view.prices = [_price(table, match, price, window_day=price.start) for price in match.entry.prices]
        view.text = history_text(view, width, window=_window(table, match.model, today))
    return view


def model_meant(table: PriceTable, typed: str) -> Match:
    """The one model that a person means by an id or a part of one, such as `opus-5`. Calls are never priced so.

    Raises UserError if it means none, or several.
    """
    if match := table.catalogue.find("model", typed.strip()):
        return match
    ids = [name for name in table.catalogue.model_ids() if not name.endswith(LONG_WINDOW)]
    wanted = _words(typed)
    # `opus-5` ends the id of Opus 5, and is only a part of Opus 5.5's.
    ending = [name for name in ids + table.catalogue.aliases() if _words(name).endswith(wanted)]
    containing = [name for name in ids if wanted in _words(name)]
    models = _one_for_each_entry(_matches(table, ending or containing))
    if len(models) == 1:
        return models[0]
    if models:
        names = [match.model for match in models]
        more = f" and {len(names) - _MOST_SUGGESTIONS} more" if len(names) > _MOST_SUGGESTIONS else ""
        raise UserError(f"'{clean(typed)}' can mean {', '.join(names[:_MOST_SUGGESTIONS])}{more}")
    similar = get_close_matches(typed[:100], ids)
    hint = f"; did you mean {', '.join(similar)}?" if similar else ""
    source = f"the {'updated' if table.is_updated else 'bundled'} table of {table.date}"
    raise UserError(f"no price for '{clean(typed)}' in {source} or in {table.user_file}{hint}")


def _words(name: str) -> str:
    """`Sonnet 4.6` gives `-sonnet-4-6-`, so that a search matches only whole words and numbers."""
    return "-" + "-".join(re.findall(r"[^\W\d_]+|\d+", name.lower())) + "-"


def _matches(table: PriceTable, ids: list[str]) -> list[Match]:
    return [match for name in ids if (match := table.catalogue.find("model", name))]


def _one_for_each_entry(matches: list[Match]) -> list[Match]:
    """Without further ids of the same entry, or a seller's own entry for a model that is there too."""
    first_matches: dict[str, Match] = {}
    for match in matches:
        first_matches.setdefault(match.entry.ids[0].rpartition("/")[2], match)
    return list(first_matches.values())


def _window(table: PriceTable, model: str, day: str) -> int | None:
    context = table.catalogue.find("context", model)
    return context.entry.window_on(day) if context else None


def _optional(amount: int | None) -> float | None:
    return None if amount is None else amount / ONE


def _multipliers(millionths: dict[str, int]) -> dict[str, float]:
    return {name: times / ONE for name, times in millionths.items()}


def _rates(rates: entries.Rates) -> Rates:
    return Rates(
        input=rates.input / ONE,
        output=rates.output / ONE,
        cache_read=rates.cache_read / ONE,
        cache_write=rates.cache_write / ONE,
        cache_write_1h=_optional(rates.cache_write_1h),
    )


def _token_rates(price: entries.Price) -> object:
    return price.rates, [(long.above, long.rates) for long in price.long_contexts]


def _rates_since(history: list[entries.Price], price: entries.Price) -> str:
    """The day from which the token rates have been the same, whatever happened to tiers and fees."""
    since = price.start
    for earlier in reversed(history[: history.index(price)]):
        if _token_rates(earlier) != _token_rates(price):
            break
        since = earlier.start
    return since


def _price(table: PriceTable, match: Match, price: entries.Price, *, window_day: str) -> Price:
    entry, peak = match.entry, price.peak
    long_contexts = [
        LongContext(above=long.above, rates=_rates(long.rates), unpriced=long.unpriced) for long in price.long_contexts
    ]
    return Price(
        model=match.model,
        since=price.start,
        rates_since=_rates_since(entry.prices, price),
        origin="user" if match.is_users else "bundled",
        same_as=entry.same_as,
        factor=entry.factor / ONE if entry.same_as else None,
        providers=entry.providers,
        rates=_rates(price.rates),
        long_context=long_contexts[0] if long_contexts else None,
        longer_contexts=long_contexts[1:],
        tiers=_multipliers(price.tiers),
        regional=_optional(price.regional),
        clouds={cloud: _multipliers(regions) for cloud, regions in entry.clouds.items()},
        web_search=_optional(price.web_search),
        peak=PeakHours(times=peak.times / ONE, hours=peak.hours, off_days=peak.off_days) if peak else None,
        window=_window(table, match.model, window_day),
    )

"""What a valid price file looks like."""

import re
from datetime import date
from typing import Any

from costline.pricing.entries import ONE, RATES, REQUIRED_RATES, TIERS, millionths
from costline.settings.checks import Check, Fault, KeyPath, list_of, table, tables, value

# Far above any real rate, and low enough that a call's picodollars fit in 64 bits.
_MOST = 10_000


class Decimals(str):
    """A TOML float as it was written, so that no binary rounding gets in."""


def _rising(history: Any, path: KeyPath) -> None:
    for index in range(1, len(history)):
        before, start = history[index - 1]["from"], history[index]["from"]
        if start <= before:
            raise Fault((*path, index, "from"), f"expected a day after {before}, found {start}; list the oldest first")


def _distinct(entries: Any, path: KeyPath) -> None:
    seen = set()
    for index, fields in enumerate(entries):
        for model in fields["ids"]:
            if model in seen:
                raise Fault((*path, index, "ids"), f"expected each id once, found {model!r} again")
            seen.add(model)


def _is_amount(found: object) -> bool:
    if type(found) is int:
        return 0 <= found <= _MOST
    if type(found) is Decimals and re.fullmatch(r"\+?\d{1,9}\.\d{1,6}", found.replace("_", "")):
        return millionths(found) <= _MOST * ONE
    return False


def _is_name(value: object) -> bool:
    return type(value) is str and value != "" and value == value.strip() and value.isprintable()


def _amount(meaning: str) -> Check:
    return value(f"{meaning}: a plain number from 0 to {_MOST} with at most six decimals", _is_amount)


_rate = _amount("USD per million tokens, such as 2.50")
_multiplier = _amount("a multiplier, such as 2")
_day = value("a day such as 2026-03-01, with no quotes or time", lambda value: type(value) is date)
_tokens = value("a whole number of tokens, 1 or more", lambda value: type(value) is int and 1 <= value < 2**53)
_ids = list_of('a list of ids with no space around them, such as ["acme-large"]', _is_name)
_providers = {"providers": list_of('a list of Pi provider ids, such as ["openrouter"]', _is_name)}
_required_rates = dict.fromkeys(REQUIRED_RATES, _rate)
_optional_rates = {name: _rate for name in RATES if name not in REQUIRED_RATES}

_long_context = table(
    required={"above": _tokens, **_required_rates},
    optional={
        **_optional_rates,
        "unpriced": list_of(f"a list of tiers out of {', '.join(TIERS)}", lambda tier: tier in TIERS),
    },
)
_peak = table(
    required={
        "times": _multiplier,
        "hours": list_of("a list of UTC hours from 0 to 23", lambda hour: type(hour) is int and 0 <= hour < 24),
    },
    optional={
        "off_days": list_of('a list such as ["weekend", 2026-10-01]', lambda day: day == "weekend" or type(day) is date)
    },
)
_price = table(
    required={"from": _day, **_required_rates},
    optional={
        **_optional_rates,
        **dict.fromkeys((*TIERS, "regional"), _multiplier),
        "web_search": _amount("USD per thousand searches, such as 10"),
        "long_context": _long_context,
        "peak": _peak,
    },
)
_window = table(required={"from": _day, "tokens": _tokens})
_model = table(required={"ids": _ids, "price": tables(each=_price, together=_rising)}, optional=_providers)
_context = table(required={"ids": _ids, "window": tables(each=_window, together=_rising)}, optional=_providers)

check_user_file = table(
    optional={"model": tables(each=_model, together=_distinct), "context": tables(each=_context, together=_distinct)}
)

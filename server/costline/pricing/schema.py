"""What a valid price file looks like."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from costline.pricing.entries import ONE, RATES, REQUIRED_RATES, TIERS, millionths

KeyPath = tuple[str | int, ...]
Check = Callable[[Any, KeyPath], None]

# Far above any real rate, and low enough that a call's picodollars fit in 64 bits.
_MOST = 10_000


class Decimals(str):
    """A TOML float as it was written, so that no binary rounding gets in."""


class Fault(Exception):
    def __init__(self, path: KeyPath, problem: str) -> None:
        self.path, self.problem = path, problem


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return "a table"
    if isinstance(value, list):
        return "[" + ", ".join(map(_shown, value)) + "]"
    return f"the text {value!r}" if type(value) is str else str(value)


def _value(expected: str, is_valid: Callable[[Any], object]) -> Check:
    def check_value(value: object, path: KeyPath) -> None:
        if not is_valid(value):
            raise Fault(path, f"expected {expected}, found {_shown(value):.80}")

    return check_value


def _list(expected: str, is_valid: Callable[[Any], object]) -> Check:
    return _value(expected, lambda items: isinstance(items, list) and items and all(map(is_valid, items)))


def _table(required: dict[str, Check], optional: dict[str, Check]) -> Check:
    checks = required | optional

    def check_table(fields: Any, path: KeyPath) -> None:
        _value("a table", lambda value: isinstance(value, dict))(fields, path)
        for key, value in fields.items():
            if key not in checks:
                raise Fault((*path, key), f"unknown key; expected one of {', '.join(checks)}")
            checks[key](value, (*path, key))
        for key in required:
            if key not in fields:
                raise Fault((*path, key), f"missing; expected all of {', '.join(required)}")

    return check_table


def _tables(check_table: Check, check_together: Check) -> Check:
    def check_tables(tables: Any, path: KeyPath) -> None:
        header = ".".join(part for part in path if isinstance(part, str))
        _list(f"one or more [[{header}]] tables", lambda value: isinstance(value, dict))(tables, path)
        for index, fields in enumerate(tables):
            check_table(fields, (*path, index))
        check_together(tables, path)

    return check_tables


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


def _is_amount(value: object) -> bool:
    is_plain = type(value) in (int, Decimals) and re.fullmatch(r"\+?\d{1,9}(\.\d{1,6})?", str(value).replace("_", ""))
    return bool(is_plain) and millionths(value) <= _MOST * ONE


def _is_name(value: object) -> bool:
    return type(value) is str and value != "" and value == value.strip() and value.isprintable()


def _amount(meaning: str) -> Check:
    return _value(f"{meaning}: a plain number from 0 to {_MOST} with at most six decimals", _is_amount)


_rate = _amount("USD per million tokens, such as 2.50")
_multiplier = _amount("a multiplier, such as 2")
_day = _value("a day such as 2026-03-01, with no quotes or time", lambda value: type(value) is date)
_tokens = _value("a whole number of tokens, 1 or more", lambda value: type(value) is int and 1 <= value < 2**53)
_ids = _list('a list of ids with no space around them, such as ["acme-large"]', _is_name)
_providers = {"providers": _list('a list of Pi provider ids, such as ["openrouter"]', _is_name)}
_required_rates = dict.fromkeys(REQUIRED_RATES, _rate)
_optional_rates = {name: _rate for name in RATES if name not in REQUIRED_RATES}

_long_context = _table(
    {"above": _tokens, **_required_rates},
    {**_optional_rates, "unpriced": _list(f"a list of tiers out of {', '.join(TIERS)}", lambda tier: tier in TIERS)},
)
_peak = _table(
    {
        "times": _multiplier,
        "hours": _list("a list of UTC hours from 0 to 23", lambda hour: type(hour) is int and 0 <= hour < 24),
    },
    {"off_days": _list('a list such as ["weekend", 2026-10-01]', lambda day: day == "weekend" or type(day) is date)},
)
_price = _table(
    {"from": _day, **_required_rates},
    {
        **_optional_rates,
        **dict.fromkeys((*TIERS, "regional"), _multiplier),
        "web_search": _amount("USD per thousand searches, such as 10"),
        "long_context": _long_context,
        "peak": _peak,
    },
)
_model = _table({"ids": _ids, "price": _tables(_price, _rising)}, _providers)
_context = _table({"ids": _ids, "window": _tables(_table({"from": _day, "tokens": _tokens}, {}), _rising)}, _providers)
_document = _table({}, {"model": _tables(_model, _distinct), "context": _tables(_context, _distinct)})


def check(document: dict[str, Any]) -> None:
    """Raises a Fault at the first thing wrong in a document parsed with `parse_float=Decimals`."""
    _document(document, ())

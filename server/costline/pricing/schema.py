"""What a valid price file looks like: the user's `prices.toml`, and a generated table in JSON."""

import re
from datetime import date
from typing import Any

from costline.pricing.entries import CLOUDS, ONE, RATES, REQUIRED_RATES, TIERS, millionths
from costline.pricing.generated import FORMAT
from costline.settings.checks import Check, Fault, KeyPath, list_of, table, tables, value

# Far above any real rate, and low enough that a call's picodollars fit in 64 bits.
_LARGEST_AMOUNT = 10_000


class Decimals(str):
    """A number with decimals as it was written, so that no binary rounding gets in."""


def _is_amount(found: object) -> bool:
    if type(found) is int:
        return 0 <= found <= _LARGEST_AMOUNT
    if type(found) is Decimals and re.fullmatch(r"\+?\d{1,9}\.\d{1,6}", found.replace("_", "")):
        return millionths(found) <= _LARGEST_AMOUNT * ONE
    return False


def _is_name(found: object) -> bool:
    return type(found) is str and found != "" and found == found.strip() and found.isprintable()


def _is_toml_day(found: object) -> bool:
    return type(found) is date


def _is_json_day(found: Any) -> bool:
    try:
        return bool(date.fromisoformat(found).isoformat() == found)
    except (TypeError, ValueError):
        return False


def _amount(meaning: str) -> Check:
    return value(f"{meaning}: a plain number from 0 to {_LARGEST_AMOUNT} with at most six decimals", _is_amount)


def _rising(key: str, meaning: str) -> Check:
    def check(steps: Any, path: KeyPath) -> None:
        for index in range(1, len(steps)):
            before, found = steps[index - 1][key], steps[index][key]
            if found <= before:
                raise Fault((*path, index, key), f"expected {meaning} {before}, found {found}; list them in order")

    return check


def _distinct_ids(entries: Any, path: KeyPath) -> None:
    seen = set()
    for index, fields in enumerate(entries):
        for model in fields["ids"]:
            if model in seen:
                raise Fault((*path, index, "ids"), f"expected each id once, found {model!r} again")
            seen.add(model)


_rate = _amount("USD per million tokens, such as 2.50")
_multiplier = _amount("a multiplier, such as 2")
_tokens = value("a whole number of tokens, 1 or more", lambda found: type(found) is int and 1 <= found < 2**53)
_ids = list_of('a list of ids with no space around them, such as ["acme-large"]', _is_name)
_providers = list_of('a list of provider ids, such as ["openrouter"]', _is_name)
_required_rates = dict.fromkeys(REQUIRED_RATES, _rate)
_optional_rates = {name: _rate for name in RATES if name not in REQUIRED_RATES}
_oldest_first = _rising("from", "a day after")

_long_context = table(
    required={"above": _tokens, **_required_rates},
    optional={
        **_optional_rates,
        "unpriced": list_of(f"a list of tiers out of {', '.join(TIERS)}", lambda tier: tier in TIERS),
    },
)


def _long_contexts(found: object, path: KeyPath) -> None:
    if isinstance(found, list):
        tables(each=_long_context, together=_rising("above", "more tokens than"))(found, path)
    else:
        _long_context(found, path)


def _prices(day: Check, off_days: Check, more_keys: dict[str, Check]) -> Check:
    hours = list_of("a list of UTC hours from 0 to 23", lambda hour: type(hour) is int and 0 <= hour < 24)
    price = table(
        required={"from": day, **_required_rates},
        optional={
            **_optional_rates,
            **dict.fromkeys((*TIERS, "regional"), _multiplier),
            "web_search": _amount("USD per thousand searches, such as 10"),
            "long_context": _long_contexts,
            "peak": table(required={"times": _multiplier, "hours": hours}, optional={"off_days": off_days}),
            **more_keys,
        },
    )
    return tables(each=price, together=_oldest_first)


def _windows(day: Check) -> Check:
    return tables(each=table(required={"from": day, "tokens": _tokens}), together=_oldest_first)


def check_user_file(document: object, root: KeyPath) -> None:
    """For a document parsed with `parse_float=Decimals`."""
    day = value("a day such as 2026-03-01, with no quotes or time", _is_toml_day)
    off_days = list_of('a list such as ["weekend", 2026-10-01]', lambda off: off == "weekend" or _is_toml_day(off))
    model_keys = table(
        required={"ids": _ids},
        optional={
            "price": _prices(day, off_days, more_keys={}),
            "same_as": value('a model id, such as "claude-sonnet-4-6"', _is_name),
            "factor": _multiplier,
            "providers": _providers,
        },
    )

    def model(fields: Any, path: KeyPath) -> None:
        model_keys(fields, path)
        if "price" in fields and "same_as" in fields:
            raise Fault((*path, "same_as"), "expected either this or [[model.price]] tables, found both")
        if "price" not in fields and "same_as" not in fields:
            raise Fault((*path, "price"), "missing; expected [[model.price]] tables, or same_as")
        if "factor" in fields and "same_as" not in fields:
            raise Fault((*path, "factor"), "expected only beside same_as")

    context = table(required={"ids": _ids, "window": _windows(day)}, optional={"providers": _providers})
    sections = {
        "model": tables(each=model, together=_distinct_ids),
        "context": tables(each=context, together=_distinct_ids),
        "premium": table(optional=dict.fromkeys(CLOUDS, _amount("a multiplier, such as 1.1"))),
    }
    table(optional=sections)(document, root)


def check_generated_table(document: object, root: KeyPath) -> None:
    """For a document decoded with `float_hook=Decimals`."""
    day = value('a day such as "2026-03-01"', _is_json_day)
    off_days = list_of('a list such as ["weekend", "2026-10-01"]', lambda off: off == "weekend" or _is_json_day(off))
    lines = list_of("a list of lines of text", lambda line: type(line) is str)
    regions = table(optional=dict.fromkeys(("regional", "us", "eu", "apac", "us-gov"), _multiplier))
    model = table(
        required={"ids": _ids, "providers": _providers, "price": _prices(day, off_days, more_keys={"sources": lines})},
        optional={"clouds": table(optional=dict.fromkeys(CLOUDS, regions))},
    )
    context = table(required={"ids": _ids, "providers": _providers, "window": _windows(day)})
    sections = {
        "format": value(f"{FORMAT}, which this costline reads", lambda found: type(found) is int and found == FORMAT),
        "date": day,
        "model": tables(each=model, together=_distinct_ids),
        "context": tables(each=context, together=_distinct_ids),
        "aliases": value(
            "a table of ids", lambda found: isinstance(found, dict) and all(map(_is_name, [*found, *found.values()]))
        ),
    }
    table(required=sections, optional={"about": lines})(document, root)

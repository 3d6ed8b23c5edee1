"""Write the bundled price table from genai-prices and price_overlay.toml."""

import argparse
import json
import sys
import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

from costline.pricing.bundled import FILE
from costline.pricing.entries import RATES, TIERS, Fields

OVERLAY = Path(__file__).with_name("price_overlay.toml")
LONG_WINDOW = 1_000_000


def rates(price: ModelPrice, long: bool) -> dict[str, Decimal]:
    found = {}
    for name in RATES:
        rate = getattr(price, f"{name}_mtok", None)
        if isinstance(rate, TieredPrices):
            (tier,) = rate.tiers
            rate = tier.price if long else rate.base
        if rate is not None:
            found[name] = rate
    return found


def billed(listed: dict[str, Decimal]) -> Fields:
    """Where a vendor lists no rate for cache reads or writes, those tokens are ordinary input."""
    return {name: listed.get(name, listed["input"]) for name in RATES if name in listed or name != "cache_write_1h"}


def multiplier(model: ModelInfo, tier: str, moment: datetime, long: bool = False) -> Decimal | None:
    """What a tier multiplies every rate by, or None if it has no rates or no one six-decimal number gives them."""
    context = next((variant.when for variant in model.price_variants or () if tier in variant.when.values()), None)
    standard, tiered = rates(model.get_prices(moment), long), rates(model.get_prices(moment, context), long)
    ratios = {tiered[name] / rate for name, rate in standard.items()}
    times = ratios.pop()
    return times if not ratios and times != 1 and times == round(times, 6) else None


def noon(day: date) -> datetime:
    """A moment outside every vendor's peak hours, which the overlay adds."""
    return datetime.combine(day, time(12), UTC)


def price_on(model: ModelInfo, day: date, amendments: list[Fields], today: date) -> Fields:
    listed = model.get_prices(noon(day))
    price = billed(rates(listed, long=False))
    price |= {tier: times for tier in TIERS if (times := multiplier(model, tier, noon(day)))}
    if fee := getattr(listed, "web_searches_kcount", None):
        price["web_search"] = fee
    for amendment in amendments:
        price |= amendment["set"]
    if isinstance(listed.input_mtok, TieredPrices):
        price["long_context"] = {"above": listed.input_mtok.tiers[0].start, **billed(rates(listed, long=True))}
        # genai-prices knows the long rates of a tier only from the day it read them; earlier days follow suit.
        known = noon(max(day, today))
        if unpriced := [
            tier for tier in TIERS if tier in price and multiplier(model, tier, known, True) != price[tier]
        ]:
            price["long_context"]["unpriced"] = unpriced
    return price


def change_days(model: ModelInfo, amendments: list[Fields]) -> set[date]:
    dated = [*(model.prices if isinstance(model.prices, list) else ()), *(model.price_variants or ())]
    days = {item.constraint.start_date for item in dated if isinstance(item.constraint, StartDateConstraint)}
    return days | {amendment[key] for amendment in amendments for key in ("from", "until") if key in amendment}


def history(model: ModelInfo, facts: Fields, source: str, overlay: Fields) -> list[Fields]:
    amendments = [amendment for amendment in overlay["amend"] if model.id in amendment["models"]]
    later_days = {day for day in change_days(model, amendments) if day > facts["from"]}
    prices = []
    previous = None
    for day in sorted({facts["from"], *later_days}):
        active = [item for item in amendments if item.get("from", date.min) <= day < item.get("until", date.max)]
        price = price_on(model, day, active, overlay["date"])
        if price != previous:
            start = [] if previous else [overlay["notes"][facts["by"]]]
            sources = [source, *start, *(amendment["source"] for amendment in active)]
            prices.append({"from": day, **price, "sources": sources})
        previous = price
    return prices


def context(ids: list[str], vendor: Fields, windows: dict[date, int]) -> Fields:
    return {
        "ids": ids,
        "providers": vendor.get("window_providers", vendor["providers"]),
        "window": [{"from": day, "tokens": tokens} for day, tokens in windows.items()],
    }


def entries(model: ModelInfo, facts: Fields, vendor: Fields, overlay: Fields) -> Iterator[tuple[str, Fields]]:
    """One model's entries, each with the name of its section."""
    ids = facts.get("ids", [model.id])
    # A model has a long window if that is its size, or if a beta billed such prompts at long-context rates.
    is_long = model.context_window == LONG_WINDOW or isinstance(
        model.get_prices(noon(facts["from"])).input_mtok, TieredPrices
    )
    long_ids = [name + vendor["suffix"] for name in ids] if "suffix" in vendor and is_long else []
    prices = history(model, facts, vendor["source"], overlay)
    yield "model", {"ids": ids + long_ids, "providers": vendor["providers"], "price": prices}
    if tokens := facts.get("window", model.context_window):
        later = {facts["grew"]: LONG_WINDOW} if "grew" in facts else {}
        yield "context", context(ids, vendor, {facts["from"]: tokens, **later})
    if long_ids:
        yield "context", context(long_ids, vendor, {facts["from"]: LONG_WINDOW})


def about() -> list[str]:
    package = distribution("genai-prices")
    return [
        "Prices in USD per million tokens. docs/prices.md explains the keys.",
        "Generated by server/scripts/generate_prices.py: edit price_overlay.toml beside it, not this file.",
        f"Rates and windows are those of genai-prices {package.version} (https://github.com/pydantic/genai-prices)",
        "unless a price's sources or the overlay say otherwise. genai-prices is under this licence:",
        *(package.read_text("licenses/LICENSE") or "").strip().splitlines(),
    ]


def as_json(value: object, indent: str = "") -> str:
    """JSON with one entry or price to a line, so that the table reads and compares well."""
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    if isinstance(value, date):
        return f'"{value}"'
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": {as_json(item, indent)}' for key, item in value.items()) + "}"
    if isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict):
        return one_to_a_line(value, indent)
    if isinstance(value, list):
        return "[" + ", ".join(as_json(item, indent) for item in value) + "]"
    return json.dumps(value)


def one_to_a_line(items: list[Any], indent: str) -> str:
    lines = [f"{indent}  {as_json(item, indent + '  ')}" for item in items]
    return "[\n" + ",\n".join(lines) + f"\n{indent}]"


def generate() -> str:
    overlay = tomllib.loads(OVERLAY.read_text(encoding="utf-8"), parse_float=Decimal)
    models = {(provider.id, model.id): model for provider in providers for model in provider.models}
    sections: dict[str, list[Any]] = {"about": about(), "model": [], "context": []}
    for vendor_id, vendor in overlay["vendor"].items():
        for model_id, facts in vendor["models"].items():
            for section, fields in entries(models[vendor_id, model_id], facts, vendor, overlay):
                sections[section].append(fields)
    members = [f'"date": {as_json(overlay["date"])}']
    members += [f'"{name}": {one_to_a_line(items, "")}' for name, items in sections.items()]
    return "{\n" + ",\n".join(members) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the table is out of date")
    is_check, content = parser.parse_args().check, generate().encode()
    if not is_check:
        Path(FILE).write_bytes(content)
    elif Path(FILE).read_bytes() != content:
        sys.exit(f"{FILE} is out of date; run server/scripts/generate_prices.py")


if __name__ == "__main__":
    main()

"""Write the bundled price table from genai-prices and price_overlay.toml."""

import argparse
import json
import re
import sys
import tomllib
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ClauseEquals, ClauseOr, ModelInfo, ModelPrice, StartDateConstraint, TieredPrices

from costline.pricing.entries import RATES, TIERS, Fields
from costline.pricing.generated import BUNDLED_FILE, FORMAT

OVERLAY = Path(__file__).with_name("price_overlay.toml")
NOTICES = Path(BUNDLED_FILE).with_name("NOTICES.txt")
LONG_WINDOW = 1_000_000
SNAPSHOT = r"(?P<model>.+)-(\d{8}|\d{4}-\d\d-\d\d)"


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


def listed_price(model: ModelInfo, day: date, table_date: date) -> Fields:
    """What genai-prices has for one day."""
    listed = model.get_prices(noon(day))
    price = billed(rates(listed, long=False))
    price |= {tier: times for tier in TIERS if (times := multiplier(model, tier, noon(day)))}
    if fee := getattr(listed, "web_searches_kcount", None):
        price["web_search"] = fee
    if isinstance(listed.input_mtok, TieredPrices):
        long = {"above": listed.input_mtok.tiers[0].start, **billed(rates(listed, long=True))}
        # genai-prices knows the long rates of a tier only from the day it read them; earlier days follow suit.
        known = noon(max(day, table_date))
        tiers = {tier: times for tier in TIERS if (times := multiplier(model, tier, known))}
        if unpriced := [tier for tier in tiers if multiplier(model, tier, known, long=True) != tiers[tier]]:
            long["unpriced"] = unpriced
        price["long_context"] = [long]
    return price


def change_days(model: ModelInfo, amendments: list[Fields]) -> set[date]:
    dated = [*(model.prices if isinstance(model.prices, list) else ()), *(model.price_variants or ())]
    days = {item.constraint.start_date for item in dated if isinstance(item.constraint, StartDateConstraint)}
    return days | {amendment[key] for amendment in amendments for key in ("from", "until") if key in amendment}


def history(model: ModelInfo | None, facts: Fields, overlay: Fields) -> list[Fields]:
    """A model's prices, oldest first. `facts` are the overlay's for the model, over those for its vendor."""
    first_sources = [facts["source"], overlay["notes"][facts["by"]]]
    if model is None:
        long = {"long_context": facts["long_context"]} if "long_context" in facts else {}
        return [{"from": facts["from"], **facts["price"], **long, "sources": first_sources}]
    amendments = [amendment for amendment in overlay["amend"] if model.id in amendment["models"]]
    end = facts.get("ignore_changes_from", date.max)
    later_days = {day for day in change_days(model, amendments) if facts["from"] < day < end}
    prices = []
    previous = None
    for day in sorted({facts["from"], *later_days}):
        active = [item for item in amendments if item.get("from", date.min) <= day < item.get("until", date.max)]
        price = listed_price(model, day, table_date=min(overlay["date"], end - timedelta(days=1)))
        for amendment in active:
            price |= amendment["set"]
        if price != previous:
            sources = [facts["source"]] if previous else first_sources
            prices.append({"from": day, **price, "sources": sources + [amendment["source"] for amendment in active]})
        previous = price
    return prices


def context(ids: list[str], providers: list[str], windows: dict[date, int]) -> Fields:
    steps = [{"from": day, "tokens": tokens} for day, tokens in windows.items()]
    return {"ids": ids, "providers": providers, "window": steps}


def entries(model: ModelInfo | None, facts: Fields, overlay: Fields) -> Iterator[tuple[str, Fields]]:
    """One model's entries, each with the name of its section."""
    ids = facts["ids"]
    prices = history(model, facts, overlay)
    listed_window = model.context_window if model else None
    # A model has a long window if that is its size, or if a beta billed such prompts at long-context rates.
    is_long = listed_window == LONG_WINDOW or any("long_context" in price for price in prices)
    long_ids = [name + facts["suffix"] for name in ids] if "suffix" in facts and is_long else []
    clouds = overlay["clouds"][facts.get("clouds", "none")]
    heading = {"ids": ids + long_ids, "providers": facts["providers"], **({"clouds": clouds} if clouds else {})}
    yield "model", {**heading, "price": prices}

    providers = [provider for provider in facts["providers"] if provider != facts.get("plan_provider")]
    if tokens := facts.get("window", listed_window):
        later = {facts["grew"]: LONG_WINDOW} if "grew" in facts else {}
        yield "context", context(ids, providers, {facts["from"]: tokens, **later})
    if long_ids:
        yield "context", context(long_ids, providers, {facts["from"]: LONG_WINDOW})
    if tokens := facts.get("plan_window"):
        plan = facts["plan_provider"]
        yield "context", context([f"{plan}/{name}" for name in ids], [plan], {facts["from"]: tokens})


def exact_names(clause: object) -> list[str]:
    """The ids that a genai-prices rule names in full. Its prefixes and patterns are matches by likeness."""
    if isinstance(clause, ClauseOr):
        return [name for alternative in clause.or_ for name in exact_names(alternative)]
    return [clause.equals.lower()] if isinstance(clause, ClauseEquals) else []


def dotted_names(claude_id: str) -> list[str]:
    """As gateways and Copilot write a Claude id: `claude-sonnet-4.6` and `claude-4.6-sonnet`."""
    name = claude_id.removesuffix("-latest")
    if found := re.fullmatch(r"claude-(?P<family>[a-z]+)-(?P<version>\d(-\d)?)(?P<date>-\d{8})?", name):
        number = found["version"].removesuffix("-0").replace("-", ".")
        day = found["date"] or ""
        return [f"claude-{found['family']}-{number}{day}", f"claude-{number}-{found['family']}{day}"]
    if found := re.fullmatch(r"claude-(?P<version>\d-\d)-(?P<family>[a-z]+)(-\d{8})?", name):
        return [
            f"claude-{number}-{found['family']}" for number in (found["version"], found["version"].replace("-", "."))
        ]
    return []


def aliases_of(model: ModelInfo | None, facts: Fields, openrouter: dict[str, ModelInfo]) -> dict[str, str]:
    """Other names of a model's ids, all in lower case."""
    ids = [name.lower() for name in facts["ids"]]
    aliases = dict.fromkeys(facts.get("aliases", ()), ids[0])
    for name in ids:
        aliases |= {dotted: name for dotted in dotted_names(name) if dotted not in aliases}
    # Dated snapshots: the vendor's own, and those that OpenRouter names in its replies. genai-prices also files other
    # models of the same price under one rule, so only a name of this model with a date after it counts.
    known_names = {name: name for name in ids} | aliases
    recorded = exact_names(model.match) if model else []
    for name in known_names.keys() & openrouter.keys():
        recorded += [routed.partition("/")[2] for routed in exact_names(openrouter[name].match)]
    for name in sorted(recorded):
        snapshot = re.fullmatch(SNAPSHOT, name)
        if snapshot and snapshot["model"] in known_names:
            aliases.setdefault(name, known_names[snapshot["model"]])
    return {alias: listed_id for alias, listed_id in aliases.items() if alias not in ids}


def about() -> list[str]:
    return [
        "Prices in USD per million tokens. docs/prices.md explains the keys.",
        "Generated by server/scripts/generate_prices.py: edit price_overlay.toml beside it, not this file.",
        f"Rates and windows are those of genai-prices {version('genai-prices')} unless a price's sources or",
        "the overlay say otherwise. The notices below go with every copy of this table.",
        "",
        *NOTICES.read_text(encoding="utf-8").splitlines(),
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
    openrouter = {name.partition("/")[2]: model for (seller, name), model in models.items() if seller == "openrouter"}
    sections: dict[str, list[Any]] = {"model": [], "context": []}
    aliases: dict[str, str] = {}
    for vendor_id, vendor in overlay["vendor"].items():
        for key, own_facts in vendor["models"].items():
            facts = {"ids": [key], **vendor, **own_facts}
            model = None if "price" in facts else models[vendor_id, facts.get("model", key)]
            for section, fields in entries(model, facts, overlay):
                sections[section].append(fields)
            aliases |= aliases_of(model, facts, openrouter)
    members = [
        f'"format": {FORMAT}',
        f'"date": {as_json(overlay["date"])}',
        *(f'"{name}": {one_to_a_line(items, "")}' for name, items in sections.items()),
        f'"aliases": {json.dumps(aliases, indent=2)}',
        f'"about": {one_to_a_line(about(), "")}',
    ]
    return "{\n" + ",\n".join(members) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the table is out of date")
    options = parser.parse_args()
    content = generate().encode()
    if not options.check:
        Path(BUNDLED_FILE).write_bytes(content)
    elif Path(BUNDLED_FILE).read_bytes() != content:
        sys.exit(f"{BUNDLED_FILE} is out of date; run server/scripts/generate_prices.py")


if __name__ == "__main__":
    main()

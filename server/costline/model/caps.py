"""Spending caps as people type them. Every agent, editor and command has its words parsed here."""

import re
from typing import Literal

from costline.model.errors import UserError
from costline.model.spend import PICO

Scope = Literal["chat", "day", "week", "month"]

SCOPES: tuple[Scope, ...] = ("chat", "day", "week", "month")
ADJECTIVES: dict[Scope, str] = {"chat": "chat", "day": "daily", "week": "weekly", "month": "monthly"}
LARGEST_CAP = 10**9 * PICO


class BudgetCommand:
    """What someone asked about their caps."""

    def __init__(self, scope: Scope | None = None, change: str | float | None = None) -> None:
        self.scope = scope  # None if none was named. A change is then to the chat's cap.
        self.change = change  # An amount, "+" and an amount, "off" or "default". None only asks.


def parse_budget_command(typed: str) -> BudgetCommand:
    """From the words after the command's name, such as "2.50", "week +5" or "--day off". Raises UserError."""
    scopes = {scope for scope in map(scope_named, typed.split()) if scope}
    if len(scopes) > 1:
        raise UserError("name one cap at a time: chat, day, week or month")
    change = " ".join(word for word in typed.split() if not scope_named(word))
    return BudgetCommand(scope=next(iter(scopes), None), change=change or None)


def scope_named(word: str) -> Scope | None:
    name = word.lower().removeprefix("--")
    return next((scope for scope in SCOPES if name in (scope, ADJECTIVES[scope])), None)


def looks_like_a_change(word: str) -> bool:
    """Whether a word was meant as a new cap, even if it is no valid one."""
    if word.lower() in ("off", "none", "default"):
        return True
    return re.fullmatch(r"[-+$]*\.?[0-9][0-9.,$]*", word) is not None


def parse_cap(value: str | float) -> int | None:
    """Picodollars, or None for "off". Raises UserError."""
    text = f"{value:.6f}" if isinstance(value, float) else str(value).strip()
    if text.lower() in ("off", "none"):
        return None
    amount = text.removeprefix("$").removesuffix("$").strip()
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", amount):
        plain, decimal = amount.replace(",", ""), amount.replace(",", ".")
        raise UserError(f"the cap {text!r} is ambiguous: write {plain} or {decimal}")
    commas_group_thousands = re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?", amount)
    amount = amount.replace(",", "" if commas_group_thousands else ".")
    if number := re.fullmatch(r"([0-9]{0,12})(?:\.([0-9]{0,12}))?", amount):
        dollars, fraction = number.groups(default="")
        cap = int(dollars + fraction.ljust(12, "0"))
        if 0 < cap <= LARGEST_CAP:
            return cap
    raise UserError(f"expected a cap in dollars above zero, such as 2.50, or 'off', but got {text[:40]!r}")

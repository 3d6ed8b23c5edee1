"""Spending caps as people type them."""

import re

from costline.model.errors import UserError
from costline.model.spend import PICO

_LARGEST = 10**9


def parse_cap(value: str | float) -> int | None:
    """Picodollars, or None for "off"."""
    text = f"{value:.6f}" if isinstance(value, float) else str(value).strip()
    if text.lower() in ("off", "none"):
        return None
    amount = text.removeprefix("$").removesuffix("$").strip()
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", amount):
        plain, decimal = amount.replace(",", ""), amount.replace(",", ".")
        raise UserError(f"the cap {text!r} is ambiguous: write {plain} or {decimal}")
    grouped = re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?", amount)
    number = re.fullmatch(r"([0-9]{0,12})(?:\.([0-9]{0,12}))?", amount.replace(",", "" if grouped else "."))
    cap = int(number[1] or 0) * PICO + int((number[2] or "").ljust(12, "0")) if number else 0
    if not 0 < cap <= _LARGEST * PICO:
        raise UserError(f"expected a cap in dollars above zero, such as 2.50, or 'off', but got {text[:40]!r}")
    return cap

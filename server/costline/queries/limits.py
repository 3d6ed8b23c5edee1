"""Budgets: how near a chat is to being stopped."""

from costline.limits.caps import Cap
from costline.model.caps import ADJECTIVES, Scope
from costline.model.spend import PICO, Spend
from costline.protocol.chat import Budget, Level
from costline.queries.context import SessionContext
from costline.queries.totals import totals
from costline.render.text import DASH, clean, counted, duration

_MINUTE = 60_000
_LABELS: dict[Scope, str] = {"chat": "budget", "day": "today", "week": "week", "month": "month"}


def level_of(value: float | None, warning: float, error: float) -> Level:
    return "ok" if value is None or value < warning else "warning" if value < error else "error"


def cap_text(picodollars: int) -> str:
    """To the cent, or as finely as it was set."""
    whole, fraction = divmod(picodollars, PICO)
    return f"${whole:,}.{f'{fraction:012d}'.rstrip('0'):0<2}"


def budgets(context: SessionContext) -> list[Budget]:
    unenforced = clean(" ".join(context.unenforced)) or None
    return [budget_of(cap, context.spent(cap.scope), unenforced) for cap in context.caps]


def budget_of(cap: Cap, spent: Spend, unenforced: str | None) -> Budget:
    shown = totals(spent)
    has_share = shown.usd is not None and cap.picodollars > 0
    return Budget(
        scope=cap.scope,
        cap=cap.picodollars / PICO,
        spent=shown,
        percent=round(100 * spent.picodollars / cap.picodollars, 2) if has_share else None,
        level=cap.level(spent),
        text=f"{_LABELS[cap.scope]} {shown.text}/{cap_text(cap.picodollars) if cap.picodollars else DASH}",
        unenforced=unenforced,
    )


def blind_spot(budget: Budget) -> str:
    unpriced = counted(budget.spent.unpriced_calls, "call")
    return f"The {ADJECTIVES[budget.scope]} cap cannot see {unpriced} with no known price."


def unseen_spend(what: str) -> str:
    return clean(f"No cap sees {what}.")


def rough_duration(milliseconds: int) -> str:
    # Whole minutes, so that the text changes, and is pushed, at most once a minute.
    return duration(max(milliseconds // _MINUTE, 1) * _MINUTE)

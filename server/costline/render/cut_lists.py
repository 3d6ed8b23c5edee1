"""A list that has to be cut keeps its most expensive rows, and gives the rest one figure."""

from collections.abc import Iterable, Sequence

from costline.model.spend import PICO, Label, Spend
from costline.protocol.chat import Point
from costline.render.text import money

Cost = tuple[float | None, Label]


def most_expensive(amounts: Sequence[float | None], room: int) -> set[int]:
    """The indexes of the rows to keep. Of equal rows the earlier is kept, so a parent stays with its child."""
    # A line that stands for one row would take as much room as the row.
    if len(amounts) <= room + 1:
        return set(range(len(amounts)))
    ranked = sorted(range(len(amounts)), key=lambda index: -(amounts[index] or 0))
    return set(ranked[:room])


def add_cost(spend: Spend, usd: float | None, label: Label) -> None:
    """Add a figure from the wire, as far as is needed for the sum's `usd` and `label`."""
    if label == "unpriced":
        spend.unpriced += 1
    if usd is None:
        return
    spend.picodollars += round(usd * PICO)
    if label in ("estimate", "estimatedFloor"):
        spend.estimated += 1
    else:
        spend.reported += 1
    if label in ("floor", "estimatedFloor"):
        spend.gaps += 1


def cost_together(costs: Iterable[Cost]) -> Cost:
    spend = Spend()
    for usd, label in costs:
        add_cost(spend, usd, label)
    return spend.usd, spend.label


def money_together(costs: Iterable[Cost]) -> str:
    return money(*cost_together(costs))


def cut_calls(calls: Sequence[Point], indexes: Sequence[int], room: int) -> tuple[list[int], Cost]:
    """The most expensive of the calls with these indexes, in their order, and the cost of the others."""
    kept = most_expensive([calls[index].usd for index in indexes], room)
    others = [calls[index] for place, index in enumerate(indexes) if place not in kept]
    return [indexes[place] for place in sorted(kept)], cost_together((call.usd, call.label) for call in others)

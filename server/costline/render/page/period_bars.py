"""A period's cost as stacked bars, one for each day or week."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from costline.render.page.parts import isolated, opens
from costline.render.terminal.charts import FINE_STEPS, round_up
from costline.render.text import SEPARATOR, money

# One for each of the most expensive groups. All the others share `_REST_STYLE`.
_STYLES = ("accent", "special", "warning", "info", "ok", "error")
_REST_STYLE = "muted"
_MOST_DATES = 4  # As many as fit on a phone.


class Amount(NamedTuple):
    usd: float | None
    text: str


class StackedBar(NamedTuple):
    name: str
    view_id: str
    total: Amount | None  # None if there was no call.
    parts: dict[str, Amount]  # By the group's name.


def stacked_bars(bars: Sequence[StackedBar], groups: Sequence[str]) -> str:
    """`groups` has every part's name, most expensive first."""
    styles = dict(zip(groups, _STYLES, strict=False))
    top = round_up(max(0.1, *(bar.total.usd or 0 for bar in bars if bar.total)), FINE_STEPS)
    legend = [*styles.items()]
    if len(groups) > len(styles):
        legend.append((f"{len(groups) - len(styles):,} more", _REST_STYLE))
    entries = "".join(f'<span><span class="{style}">■</span> {isolated(name)}</span>' for name, style in legend)
    if any(bar.total and bar.total.usd is None for bar in bars):
        entries += '<span><span class="hatched"></span> unpriced</span>'
    dated = bars if len(bars) <= _MOST_DATES else (bars[0], bars[-1])
    dates = "".join(f"<span>{bar.name}</span>" for bar in dated)
    return (
        f'<div class="stacks"><div class="scale"><span>{money(top)}</span><span>0</span></div>'
        f'<div class="days">{"".join(_bar(bar, styles, top) for bar in bars)}</div>'
        f'<div class="dates{" each" if dated is bars else ""}">{dates}</div></div><p class="legend">{entries}</p>'
    )


def _bar(bar: StackedBar, styles: dict[str, str], top: float) -> str:
    if bar.total is None:
        return "<span></span>"
    amounts = {style: bar.parts[name].usd or 0 for name, style in styles.items() if name in bar.parts}
    amounts[_REST_STYLE] = sum(part.usd or 0 for name, part in bar.parts.items() if name not in styles)
    shapes, below = [], 0.0
    for style, usd in amounts.items():
        if usd:
            below += usd
            shapes.append(f'<rect class="{style}" y="{1 - below / top:.2%}" width="100%" height="{usd / top:.2%}"/>')
    lines = [f"{bar.name}{SEPARATOR}{bar.total.text}", *(f"{name} {part.text}" for name, part in bar.parts.items())]
    unpriced = ' class="hatched"' if bar.total.usd is None else ""
    # A button with no text takes its name from its title.
    title = escape("\n".join(lines))
    return f'<button {opens(bar.view_id)} title="{title}"{unpriced}><svg>{"".join(shapes)}</svg></button>'

"""Whole views against text files. After a deliberate change, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import os
from pathlib import Path

import pytest

from costline.render.terminal.plain import cost_report, trends_report
from costline.render.terminal.printing import as_text
from tests.render.samples import TITLE, busy_chat, draw, long_chat, no_chat, one_model, point, series_of, totals

SIZES = [(200, 60), (120, 40), (80, 24), (50, 12)]
BRANCHES = {
    "no-calls": [],
    "one-call": [point()],
    "long": long_chat(),
    "unpriced": long_chat(12, usd=None, label="unpriced", effort=None, duration_ms=None),
    "unknown-window": long_chat(20, window=None),
    "fork": long_chat(6, inherited=True) + long_chat(16)[6:],
}
BREAKDOWNS = {
    "no-calls": no_chat(),
    "one-call": one_model(totals(0.02, 1)),
    "unpriced": one_model(totals(None, 12, "unpriced", "unpriced")),
    "busy": busy_chat(),
}


def check(name, views):
    path = Path(__file__).parent / "snapshots" / f"{name}.txt"
    text = "".join(f"=== {heading}\n{as_text(lines)}\n" for heading, lines in views.items())
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", BRANCHES)
def test_the_trends_the_widget_and_the_report_look_as_recorded(name):
    calls = BRANCHES[name]
    views = {f"trends {width}x{height}": draw("trends", width, height, calls).lines for width, height in SIZES}
    views["trends 60x16, cursor 14"] = draw("trends", 60, 16, calls, cursor=14).lines
    views |= {f"widget {width}": draw("widget", width, 1, calls).lines for width in (200, 80, 50, 20, 8)}
    check(f"trends-{name}", views | {"report": trends_report(series_of(calls), TITLE)})


@pytest.mark.parametrize("name", BREAKDOWNS)
def test_the_cost_pane_and_the_report_look_as_recorded(name):
    breakdown = BREAKDOWNS[name]
    views = {
        f"cost {width}x{height}": draw("cost", width, height, breakdown=breakdown).lines for width, height in SIZES
    }
    views["cost 50x12, last row"] = draw("cost", 50, 12, breakdown=breakdown, key="end").lines
    check(f"cost-{name}", views | {"report": cost_report(breakdown)})

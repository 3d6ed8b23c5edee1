import re
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from costline.model.errors import UserError
from costline.protocol.chat import MissCause, ModelCost, ToolUse
from costline.render.terminal.cells import bar, fit, width
from costline.render.terminal.charts import ContextChart, CostChart, DurationChart, NewTokensChart
from costline.render.terminal.describe import call_money
from costline.render.terminal.plain import cost_report, trends_report
from costline.render.terminal.printing import as_ansi, as_text
from costline.render.terminal.series import Series, Tally
from costline.render.terminal.views import VIEWS
from tests.render.samples import busy_chat, draw, long_chat, one_model, point, series_of, session, subagent, totals

HOSTILE = "\x1b]0;x\x07\x1b[31m\u202e\n漢字👩‍👩‍👧 e\u0301" * 4
THREE_PROMPTS = [point(prompt=prompt) for prompt in [1] * 10 + [2] * 10 + [5] * 10]


def tally(*calls):
    return series_of(list(calls)).tally


def styled(frame, style):
    return [span.text for line in frame.lines for span in line if span.style == style]


def test_wide_characters_count_twice_and_are_never_halved():
    assert width("a漢e\u0301") == 4
    assert [fit("漢字漢字", cells) for cells in (0, 1, 4, 5, 8)] == ["", "…", "漢…", "漢字…", "漢字漢字"]


def test_a_bar_shows_any_amount_and_is_full_only_for_the_whole():
    assert [bar(part, 4) for part in (0, 0.001, 0.5, 0.999, 1, 3)] == ["    ", "╸   ", "━━  ", "━━━╸", "━━━━", "━━━━"]


def test_a_call_keeps_its_label_and_never_rounds_to_nothing():
    costs = [(0.0235, "reported"), (0.0043, "estimate"), (1.5, "floor"), (1e-6, "reported"), (None, "unpriced")]
    assert [call_money(*cost) for cost in costs] == ["$0.024", "~$0.0043", "≥$1.50", "<$0.01", "unpriced"]


@pytest.mark.parametrize(("peak", "top"), [(1000, 1000), (1001, 2000), (2400, 2500), (2600, 5000), (5001, 10_000)])
def test_bars_are_scaled_to_a_round_maximum_without_cache_reads(peak, top):
    assert NewTokensChart(tally(point(input=100, cache_write=peak - 500, output=400))).top == top


@pytest.mark.parametrize(
    ("context", "top", "style"),
    [(62_000, "40%", "ok"), (100_000, "60%", "warning"), (160_000, "100%", "error"), (200_000, "100%", "error")],
)
def test_the_context_axis_ends_just_over_the_peak_and_colours_by_how_full_it_is(context, top, style):
    chart = ContextChart(tally(call := point(context=context)))
    assert (chart.top_label, chart.value_style(call)) == (top, style)


def test_one_unknown_window_puts_the_context_in_tokens():
    chart = ContextChart(tally(point(context=40_000), point(context=55_000, window=None)))
    assert (chart.top_label, chart.height(point(context=30_000)), chart.height(point(context=0))) == ("60k", 0.5, None)


def test_durations_are_logarithmic():
    chart = DurationChart(tally(point(duration_ms=200), point(duration_ms=10_000)))
    assert chart.height(point(duration_ms=1000)) == pytest.approx(0.5)  # Halfway from 100 ms to 10 s.


def test_an_unpriced_call_is_a_gap_and_makes_the_total_a_floor():
    unpriced = point(usd=None, label="unpriced")
    chart = CostChart(tally(point(usd=1.25), point(usd=0.5, label="estimate"), unpriced))
    assert (chart.total, chart.height(unpriced)) == ("≥~$1.75", None)


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 89), st.booleans()), max_size=8))
def test_any_splices_leave_the_totals_of_the_calls_that_remain(splices):
    source, series, calls = long_chat(), Series(), []
    for start, skipped, look in splices:
        start = min(start, len(calls))
        calls = calls[:start] + source[skipped:]
        series.splice(start, source[skipped:])
        assert not look or series.tally.calls == len(calls)
    assert series.tally.output == sum(call.output for call in calls)
    assert series.tally.peak_usd == max((call.usd for call in calls), default=0)
    assert series.prompt_starts == [n for n, call in enumerate(calls) if not n or calls[n - 1].prompt != call.prompt]
    assert series.tally == tally(*calls)


def test_revising_the_last_call_recounts_only_a_few(monkeypatch):
    series = series_of(long_chat(10_000))
    draw("trends", 80, 24, series)
    counted, add = [], Tally.add
    monkeypatch.setattr(Tally, "add", lambda self, call: (counted.append(call), add(self, call)))
    series.splice(9999, [point()])
    draw("trends", 80, 24, series, key="left")
    assert 1 <= len(counted) <= 32


@pytest.mark.parametrize(
    ("cursor", "keys", "expected"),
    [
        (None, ["left", "h"], 28),
        (None, ["right", "end", "x", None], None),
        (12, ["right", "l"], 13),
        (12, ["shift+left", "H"], 2),
        (12, ["shift+right", "L"], 22),
        (12, ["["], 10),
        (10, ["["], 0),
        (12, ["]"], 20),
        (22, ["]", "L", "G", "end"], None),
        (3, ["g", "home", "H"], 0),
        (12, [None, "x"], 12),
        (99, [None], 29),
        (-5, [None], 0),
    ],
)
def test_keys_move_the_cursor_and_the_newest_call_is_followed(cursor, keys, expected):
    assert {draw("trends", 80, 24, THREE_PROMPTS, cursor=cursor, key=key).cursor for key in keys} == {expected}


def test_escape_and_q_close():
    assert [draw("trends", 80, 24, key=key).close for key in ("escape", "q", "left")] == [True, True, False]


def test_the_charts_scroll_to_the_cursor_and_highlight_its_prompt():
    frame = draw("trends", 80, 24, [point(prompt=1 + index // 10) for index in range(1000)], cursor=505)
    assert styled(frame, "selected") == ["51"]
    assert "call 506/1,000" in as_text(frame.lines)


def test_enter_opens_only_a_subagent():
    frames = [draw("cost", 80, 24, breakdown=busy_chat(), cursor=row, key="enter") for row in (0, 3, 5)]
    assert [frame.open and frame.open.subagent for frame in frames] == [None, "reviewer", None]


@pytest.mark.parametrize("size", [(50, 12), (80, 24), (160, 14)])
def test_the_selected_row_is_always_on_screen(size):
    for row in range(20):
        assert len(styled(draw("cost", *size, breakdown=busy_chat(), cursor=row), "selected")) == 1


@pytest.mark.parametrize("view", VIEWS)
def test_no_size_overflows_and_no_name_carries_an_escape(view):
    spend = totals(1, 1)
    series = series_of([*long_chat(), point(model=HOSTILE, effort=HOSTILE, time=10**18)])
    breakdown = busy_chat(
        session=session(HOSTILE),
        tree=[subagent(HOSTILE, depth, spend) for depth in range(1, 12)],
        models=[ModelCost(HOSTILE, spend)],
        tools=[ToolUse(HOSTILE, 1, 0, 0, 0)],
        notes=[HOSTILE],
    )
    for cells in [*range(1, 34), 44, 59, 60, 90, 150, 1000]:
        reports = cost_report(breakdown, cells) + trends_report(series, HOSTILE, cells)
        for height in [1, 2, 3, 7, 8, 9, 10, 11, 12, 20, 21, 26, 60]:
            frame = draw(view, cells, height, series, breakdown, title=HOSTILE)
            assert 1 <= len(frame.lines) <= height
            for text in as_text(frame.lines + reports * (height == 1)).split("\n"):
                assert cell_len(text) <= cells
                assert text.replace("\u200d", "").isprintable()


@pytest.mark.parametrize(
    ("label", "doubtful_calls", "ending"),
    [
        ("floor", 3, "0 subagents · 3 of 439 calls in doubt"),
        ("estimatedFloor", 3, "0 subagents · 3 of 439 calls in doubt"),
        ("floor", 0, "0 subagents"),  # A floor for another reason, such as a missing file.
        ("unpriced", 439, "0 subagents"),
    ],
)
def test_the_headline_of_a_floor_says_how_many_calls_are_in_doubt(label, doubtful_calls, ending):
    spend = totals(10, 439, "≥$10.00", label)
    spend.doubtful_calls = doubtful_calls
    assert as_text(draw("cost", 80, 1, breakdown=one_model(spend)).lines).endswith(ending)


@pytest.mark.parametrize("cause", get_args(MissCause))
def test_every_cause_of_a_cache_miss_has_words(cause):
    text = as_text(trends_report(series_of([point(cache_miss=cause)]), "Chat"))
    assert re.search(r"cache miss: [a-z ]+$", text, re.MULTILINE)


def test_an_unknown_view_is_refused_with_the_names_of_the_known_ones():
    with pytest.raises(UserError, match="there is no view 'pie'; expected one of trends, cost, widget"):
        draw("pie", 80, 24)


def test_colour_codes_wrap_each_span():
    assert as_ansi(trends_report(Series(), "Chat")) == "\x1b[1mChat\x1b[0m\n\x1b[2mNo calls yet.\x1b[0m"

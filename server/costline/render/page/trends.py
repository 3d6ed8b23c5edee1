"""A session's charts, and the words that the page's script shows for each call."""

from collections.abc import Callable
from html import escape
from itertools import accumulate

from msgspec import json

from costline.model.spend import Spend
from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span
from costline.render.cut_lists import add_cost
from costline.render.page.svg import plot, running_total_plot
from costline.render.terminal import keys
from costline.render.terminal.charts import EFFORTS, Chart, ContextChart, EffortChart, charts
from costline.render.terminal.describe import NO_CALLS, call_money, detail, extent, legend, mark
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR, duration, money, tokens

_KEYS = {"steps": keys.CALL_STEPS, "first": keys.FIRST, "last": keys.LAST + keys.CLOSE}
_KEY_HELP = {key: action for key, action in keys.TRENDS_HELP.items() if key not in keys.CLOSE} | {"+ - 0": "zoom"}
_ZOOM_BUTTONS = (
    '<button data-zoom="in" aria-label="Zoom in">+</button>'
    '<button data-zoom="out" aria-label="Zoom out">&minus;</button>'
    '<button data-zoom="whole">Whole chat</button>'
)


def _spans(line: Line) -> str:
    return "".join(f'<span class="{span.style}">{escape(span.text)}</span>' for span in line)


def trends(series: Series, prompt_words: dict[int, str]) -> str:
    calls = series.calls
    if not calls:
        return f'<section class="trends"><h2>Trends</h2><p>{NO_CALLS}</p></section>'
    every = charts(series.tally)
    figures = "".join(_chart(chart, calls) for chart in every)
    key_help = "".join(f"<span><kbd>{key}</kbd> {action}</span>" for key, action in _KEY_HELP.items())
    marks = "".join(f"<span>{_spans(entry)}</span>" for entry in legend(series))
    if any(chart.height(call) is None for chart in every if not isinstance(chart, EffortChart) for call in calls):
        marks += '<span><span class="hatched"></span> no figure</span>'
    running_total = running_total_plot(list(accumulate(call.usd or 0 for call in calls)))
    return f"""<section class="trends" tabindex="-1">
<div class="heading"><h2>Trends</h2><p>{SEPARATOR.join(extent(series))}</p><p id="place"></p></div>
<div class="controls"><div>{_shortcuts(calls)}</div><div>{_ZOOM_BUTTONS}</div></div>
<p id="words"></p>
<div id="charts">
{figures}
<div class="axis"><span class="scale">prompt</span><div id="axis"></div></div>
</div>
<div class="whole"><span class="scale">cost so far</span><div id="overview">{running_total}<div id="shown"></div></div>
</div>
<p id="detail" aria-live="polite"></p>
<div class="help"><p class="keys">{key_help}<span>drag to zoom in</span></p><p>{marks}</p></div>
<div id="tip" role="tooltip" hidden></div>
<script id="calls" type="application/json">{_data(series, every, prompt_words)}</script>
</section>"""


def _shortcuts(calls: list[Point]) -> str:
    """Buttons that lead to the calls that stand out. A fork's own calls count before those that it inherited."""
    candidates = [index for index, call in enumerate(calls) if not call.inherited] or range(len(calls))

    def button(name: str, measure: Callable[[Point], float | None], figure: Callable[[Point], str]) -> str:
        index = max(candidates, key=lambda index: measure(calls[index]) or 0)
        if not measure(calls[index]):
            return ""
        return f'<button data-call="{index}">{name} <b>{escape(figure(calls[index]))}</b></button>'

    return (
        button("Most expensive call", lambda call: call.usd, lambda call: call_money(call.usd, call.label))
        + button("Largest context", lambda call: call.context, lambda call: tokens(call.context))
        + button("Slowest call", lambda call: call.duration_ms, lambda call: duration(call.duration_ms))
    )


def _chart(chart: Chart, calls: list[Point]) -> str:
    labels = EFFORTS[::-1] if isinstance(chart, EffortChart) else (chart.top_label, chart.bottom_label)
    scale = "".join(f"<span>{escape(label)}</span>" for label in labels)
    return (
        f'<figure class="{chart.short_title}"><figcaption><h3>{chart.title}</h3>'
        f'<span class="reading">{_spans(chart.reading(calls[-1]))}</span>'
        f'<span class="summary">{escape(SEPARATOR.join(chart.summary(calls[-1])))}</span></figcaption>'
        f'<div class="scale">{scale}</div><div class="plot">{plot(chart, calls)}'
        '<div class="hover" hidden></div><div class="cursor"></div></div></figure>\n'
    )


def _data(series: Series, every: list[Chart], prompt_words: dict[int, str]) -> str:
    """What charts.js shows for each call. Most lines recur, so a call holds numbers that point into a list of them."""
    line_numbers: dict[tuple[tuple[str, str], ...], int] = {}

    def number_of(line: Line) -> int:
        spans = tuple([(span.text, span.style) for span in line])
        return line_numbers.setdefault(spans, len(line_numbers))

    calls = []
    so_far = Spend()
    for call in series.calls:
        add_cost(so_far, call.usd, call.label)
        sign = mark(call)
        mark_line = number_of([sign] if sign else [])
        readings = [number_of(chart.reading(call)) for chart in every]
        details = [number_of(part) for part in detail(call)]
        details.append(number_of([Span("so far ", "muted"), Span(money(so_far.usd, so_far.label))]))
        bar_cost = round((call.usd or 0) + (call.subagent_usd or 0), 6)
        calls.append((call.prompt, call.window or 0, mark_line, readings, details, bar_cost))

    # Only the context chart's summary depends on the call, and only through the call's context window.
    context = ContextChart(series.tally)
    call_by_window = {call.window or 0: call for call in series.calls}
    data = {
        "keys": _KEYS,
        "summaries": {window: SEPARATOR.join(context.summary(call)) for window, call in call_by_window.items()},
        "words": prompt_words,
        "lines": list(line_numbers),
        "calls": calls,
    }
    # With no "<", nothing in it can end the script element or open a comment.
    return json.encode(data).decode().replace("<", "\\u003c")

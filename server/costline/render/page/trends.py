"""The page's charts, and the words that its script shows for each call."""

from html import escape

from msgspec import json

from costline.protocol.chat import Point
from costline.protocol.frame import Line
from costline.render.page.svg import plot
from costline.render.terminal import keys
from costline.render.terminal.charts import EFFORTS, Chart, ContextChart, EffortChart, charts
from costline.render.terminal.describe import NO_CALLS, detail, extent, legend, mark
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR

_MOST_OVERVIEW_CALLS = 600
_KEYS = {"steps": keys.CALL_STEPS, "first": keys.FIRST, "last": keys.LAST + keys.CLOSE}


def _spans(line: Line) -> str:
    return "".join(f'<span class="{span.style}">{escape(span.text)}</span>' for span in line)


def trends(series: Series) -> str:
    if not series.calls:
        return f'<section class="trends"><h2>Trends</h2><p>{NO_CALLS}</p></section>'
    every = charts(series.tally)
    key_help = "".join(
        f"<span><kbd>{key}</kbd> {action}</span>" for key, action in keys.TRENDS_HELP.items() if key not in keys.CLOSE
    )
    marks = "".join(f"<span>{_spans(entry)}</span>" for entry in legend(series))
    # The strip under the axis shows the context of the whole branch, from a sample of its calls.
    stride = len(series.calls) // _MOST_OVERVIEW_CALLS + 1
    overview = plot(ContextChart(series.tally), series.calls[::stride])
    return f"""<section class="trends">
<div class="heading"><h2>Trends</h2><p>{SEPARATOR.join(extent(series))}</p><p id="place"></p></div>
<div id="charts">
{"".join(_chart(chart, series.calls) for chart in every)}
<div class="axis"><span class="scale">prompt</span><div id="axis"></div></div>
</div>
<div id="overview" hidden>{overview}<div id="shown"></div></div>
<p id="detail" aria-live="polite"></p>
<div class="help"><p>{key_help}</p><p>{marks}</p></div>
<div id="tip" role="tooltip" hidden></div>
<script id="calls" type="application/json">{_data(series, every)}</script>
</section>"""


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


def _data(series: Series, every: list[Chart]) -> str:
    """What page.js shows for each call. Most lines recur, so a call holds numbers that point into a list of them."""
    line_numbers: dict[tuple[tuple[str, str], ...], int] = {}

    def number_of(line: Line) -> int:
        spans = tuple([(span.text, span.style) for span in line])
        return line_numbers.setdefault(spans, len(line_numbers))

    calls = []
    for call in series.calls:
        sign = mark(call)
        mark_line = number_of([sign] if sign else [])
        readings = [number_of(chart.reading(call)) for chart in every]
        details = [number_of(part) for part in detail(call)]
        calls.append((call.prompt, call.window or 0, mark_line, readings, details))

    # Only the context chart's summary depends on the call, and only through the call's context window.
    context = ContextChart(series.tally)
    call_by_window = {call.window or 0: call for call in series.calls}
    data = {
        "keys": _KEYS,
        "summaries": {window: SEPARATOR.join(context.summary(call)) for window, call in call_by_window.items()},
        "lines": list(line_numbers),
        "calls": calls,
    }
    # With no "<", nothing in it can end the script element or open a comment.
    return json.encode(data).decode().replace("<", "\\u003c")

"""The page's charts, and the words that its script shows for each call."""

from html import escape

from msgspec import json

from costline.protocol.chat import Point
from costline.protocol.frame import Line
from costline.render.page.svg import plot
from costline.render.terminal import keys
from costline.render.terminal.charts import LEVELS, Chart, Effort, charts
from costline.render.terminal.describe import NO_CALLS, detail, extent, legend, mark
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR

_OVERVIEW_CALLS = 600
_KEYS = {"steps": keys.CALL_STEPS, "first": keys.FIRST, "last": keys.LAST + keys.CLOSE}


def _spans(line: Line) -> str:
    return "".join(f'<span class="{span.style}">{escape(span.text)}</span>' for span in line)


def trends(series: Series) -> str:
    if not series.calls:
        return f'<section class="trends"><h2>Trends</h2><p>{NO_CALLS}</p></section>'
    every = charts(series.tally)
    hints = "".join(
        f"<span><kbd>{key}</kbd> {does}</span>" for key, does in keys.TRENDS_HELP.items() if key not in keys.CLOSE
    )
    marks = "".join(f"<span>{_spans(entry)}</span>" for entry in legend(series))
    overview = plot(every[0], series.calls[:: len(series.calls) // _OVERVIEW_CALLS + 1])
    return f"""<section class="trends">
<div class="heading"><h2>Trends</h2><p>{SEPARATOR.join(extent(series))}</p><p id="place"></p></div>
<div id="charts">
{"".join(_chart(chart, series.calls) for chart in every)}
<div class="axis"><span class="scale">prompt</span><div id="axis"></div></div>
</div>
<div id="overview" hidden>{overview}<div id="shown"></div></div>
<p id="detail" aria-live="polite"></p>
<div class="help"><p>{hints}</p><p>{marks}</p></div>
<div id="tip" role="tooltip" hidden></div>
<script id="calls" type="application/json">{_data(series, every)}</script>
</section>"""


def _chart(chart: Chart, calls: list[Point]) -> str:
    labels = LEVELS[::-1] if isinstance(chart, Effort) else (chart.top_label, chart.bottom_label)
    scale = "".join(f"<span>{escape(label)}</span>" for label in labels)
    return (
        f'<figure class="{chart.short}"><figcaption><h3>{chart.title}</h3>'
        f'<span class="reading">{_spans(chart.reading(calls[-1]))}</span>'
        f'<span class="summary">{escape(SEPARATOR.join(chart.summary(calls[-1])))}</span></figcaption>'
        f'<div class="scale">{scale}</div><div class="plot">{plot(chart, calls)}'
        '<div class="hover" hidden></div><div class="cursor"></div></div></figure>\n'
    )


def _data(series: Series, every: list[Chart]) -> str:
    """Each call as numbers that point into a list of lines, since most of its words recur."""
    numbers: dict[bytes, int] = {}

    def number(line: Line) -> int:
        return numbers.setdefault(json.encode([(span.text, span.style) for span in line]), len(numbers))

    # Only the context's summary depends on the call, and only through its window.
    summaries = {call.window or 0: call for call in series.calls}
    calls = [
        (
            call.prompt,
            call.window or 0,
            number([sign] if (sign := mark(call)) else []),
            [number(chart.reading(call)) for chart in every],
            [number(part) for part in detail(call)],
        )
        for call in series.calls
    ]
    data = {
        "keys": _KEYS,
        "summaries": {window: SEPARATOR.join(every[0].summary(call)) for window, call in summaries.items()},
        "lines": json.decode(b"[" + b",".join(numbers) + b"]"),
        "calls": calls,
    }
    # With no "<", nothing in it can end the element or open a comment.
    return json.encode(data).decode().replace("<", "\\u003c")

"""The trends in one line."""

from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import joined, line_width, styled
from costline.render.terminal.charts import Chart, Context, Cost, Effort, NewTokens
from costline.render.terminal.describe import NO_CALLS, extent
from costline.render.terminal.plot import sparkline
from costline.render.terminal.series import Series

_SPARK_LENGTHS = (24, 16, 12, 8, 6)


def widget_line(series: Series, width: int) -> Line:
    """Sparklines shorten first; then segments go, from the right."""
    if not series.calls:
        return [Span(NO_CALLS, "muted")]
    for length in _SPARK_LENGTHS:
        segments = _segments(series, series.calls[-length:])
        if line_width(joined(segments, 2 * width + 1000)) <= width:
            break
    if line_width(segments[0]) > width:
        return [segments[0][0], segments[0][-1]]
    return joined(segments, width)


def _segments(series: Series, recent: list[Point]) -> list[Line]:
    tally = series.tally
    context, effort, cost, new = Context(tally), Effort(tally), Cost(tally), NewTokens(tally)
    # A reply that failed before it was billed says nothing about the context.
    measured = next((call for call in reversed(recent) if call.context), recent[-1])
    segments = [_segment(context, recent, Span(context.value(measured), context.style(measured)))]
    if tally.efforts:
        segments.append(_segment(effort, recent, Span(effort.value(recent[-1]))))
    segments += [_segment(cost, recent, Span(cost.total)), _segment(new, recent, Span(new.total))]
    return segments + styled(extent(series), "muted")


def _segment(chart: Chart, recent: list[Point], figure: Span) -> Line:
    heights = [chart.height(call) for call in recent]
    # Eight steps leave no room for a peak that has scrolled away, so amounts are scaled to the calls shown.
    top = 1 if chart.area else max(height or 0 for height in heights) or 1
    spark = sparkline(height and height / top for height in heights)
    blocks = [Span(block, chart.paint(call)) for block, call in zip(spark, recent, strict=True)]
    return [Span(f"{chart.short} ", "muted"), *blocks, Span(" "), figure]

"""The trends in one line."""

from costline.protocol.chat import Point
from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import joined, line_width, styled
from costline.render.terminal.charts import Chart, ContextChart, CostChart, EffortChart, NewTokensChart
from costline.render.terminal.describe import NO_CALLS, extent
from costline.render.terminal.plot import spark
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR

_SPARKLINE_LENGTHS = (24, 16, 12, 8, 6)


def widget_line(series: Series, width: int) -> Line:
    """When room is short the sparklines are shortened first, and then parts are dropped from the right."""
    if not series.calls:
        return [Span(NO_CALLS, "muted")]
    for length in _SPARKLINE_LENGTHS:
        parts = _parts(series, series.calls[-length:])
        if sum(map(line_width, parts)) + len(SEPARATOR) * (len(parts) - 1) <= width:
            break
    if line_width(parts[0]) > width:
        title, *_sparkline, figure = parts[0]
        return [title, figure]
    return joined(parts, width)


def _parts(series: Series, recent: list[Point]) -> list[Line]:
    tally = series.tally
    context = ContextChart(tally)
    # A reply that failed before it was billed says nothing about the context.
    measured = next((call for call in reversed(recent) if call.context), recent[-1])
    parts = [_part(context, recent, Span(context.value(measured), context.value_style(measured)))]
    if tally.efforts:
        effort = EffortChart(tally)
        parts.append(_part(effort, recent, Span(effort.value(recent[-1]))))
    cost, new_tokens = CostChart(tally), NewTokensChart(tally)
    parts.append(_part(cost, recent, Span(cost.total)))
    parts.append(_part(new_tokens, recent, Span(new_tokens.total)))
    return parts + styled(extent(series), "muted")


def _part(chart: Chart, recent: list[Point], figure: Span) -> Line:
    heights = [chart.height(call) for call in recent]
    if not chart.is_area:
        # A sparkline has only eight heights, and an old peak would flatten it. So it is scaled to the calls it shows.
        highest = max(height or 0 for height in heights) or 1
        heights = [None if height is None else height / highest for height in heights]
    sparkline = [Span(spark(height), chart.bar_style(call)) for height, call in zip(heights, recent, strict=True)]
    return [Span(f"{chart.short_title} ", "muted"), *sparkline, Span(" "), figure]

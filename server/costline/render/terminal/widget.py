"""The trends in one line. The sparklines are of the current branch, and the totals are the chat's."""

from costline.protocol.chat import Point, Status
from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import joined, line_width, styled
from costline.render.terminal.charts import Chart, ContextChart, CostChart, EffortChart, NewTokensChart
from costline.render.terminal.describe import NO_CALLS, extent
from costline.render.terminal.plot import spark
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR, clean, counted, tokens

_SPARKLINE_LENGTHS = (24, 16, 12, 8, 6)


def widget_line(series: Series, status: Status, width: int) -> Line:
    """When room is short the sparklines are shortened first, and then parts are dropped from the right."""
    if not series.calls:
        return [Span(NO_CALLS, "muted")]
    for length in _SPARKLINE_LENGTHS:
        parts = _parts(series, status, series.calls[-length:])
        if sum(map(line_width, parts)) + len(SEPARATOR) * (len(parts) - 1) <= width:
            break
    if line_width(parts[0]) > width:
        title, *_sparkline, figure = parts[0]
        return [title, figure]
    return joined(parts, width)


def _parts(series: Series, status: Status, recent: list[Point]) -> list[Line]:
    tally = series.tally
    context = ContextChart(tally)
    # A reply that failed before it was billed says nothing about the context.
    measured = next((call for call in reversed(recent) if call.context), recent[-1])
    parts = [_part(context, recent, Span(context.value(measured), context.value_style(measured)))]
    if status.effort:
        # The effort of the next call, which can have been changed since the last.
        parts.append(_part(EffortChart(tally), recent, Span(clean(status.effort))))
    own = status.direct
    cost = _part(CostChart(tally), recent, Span(own.text))
    if status.subagents:
        cost += [Span(" direct, ", "muted"), Span(status.inclusive.text), Span(" incl", "muted")]
    parts.append(cost)
    parts.append(_part(NewTokensChart(tally), recent, Span(tokens(own.input + own.cache_write + own.output))))
    if tally.inherited:
        # This explains why an agent's own total for a fork is higher.
        parts.append([Span(f"without {counted(tally.inherited, 'inherited call')}", "muted")])
    return parts + styled(extent(series), "muted")


def _part(chart: Chart, recent: list[Point], figure: Span) -> Line:
    heights = [chart.height(call) for call in recent]
    if not chart.is_area:
        # A sparkline has only eight heights, and an old peak would flatten it. So it is scaled to the calls it shows.
        highest = max(height or 0 for height in heights) or 1
        heights = [None if height is None else height / highest for height in heights]
    sparkline = [Span(spark(height), chart.bar_style(call)) for height, call in zip(heights, recent, strict=True)]
    return [Span(f"{chart.short_title} ", "muted"), *sparkline, Span(" "), figure]

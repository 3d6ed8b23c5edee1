"""The six charts on one axis, fitted to a width and a height.

With enough room the charts are stacked, each under a header and beside a scale. With less they are compact: each has
its name on its left and its figures on its right.
"""

from costline.protocol.chat import Point
from costline.protocol.frame import Frame, Line, Span
from costline.render.terminal import plot
from costline.render.terminal.cells import fit, flowed, joined, line_width, pad, spread, styled
from costline.render.terminal.charts import (
    EFFORTS,
    Chart,
    ContextChart,
    CostChart,
    DurationChart,
    EffortChart,
    NewTokensChart,
    ToolCallsChart,
    charts,
)
from costline.render.terminal.describe import NO_CALLS, detail, legend
from costline.render.terminal.keys import TRENDS_HELP, help_line, move_call
from costline.render.terminal.plot import Viewport
from costline.render.terminal.screen import Screen
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR

_SCALE_WIDTH = 7  # For an axis label as long as "minimal".
_STACKED_MARGIN = _SCALE_WIDTH + 2  # The scale, a space and the axis.
_TITLE_WIDTH = 11  # For "New tokens" and a space.
_SHORT_TITLE_WIDTH = 7  # For "effort" and a space.
_VALUE_WIDTH = 9  # For "unpriced" or "≥~$0.024", and a space.
_SUMMARY_WIDTH = 22
_LEAST_HELP_WIDTH = 19  # The first two keys matter more than the legend.

_STACKED_FROM_WIDTH = 30
_STACKED_FROM_HEIGHT = 21
_ONE_DETAIL_LINE_FROM_WIDTH = 120

# What a compact chart has beside it, and the width from which it does.
_VALUES_FROM_WIDTH = 24
_FULL_TITLES_FROM_WIDTH = 60
_SUMMARIES_FROM_WIDTH = 90

# The rows around the charts, and the height from which each is shown.
_DETAIL_FROM = 3
_AXIS_FROM = 8
_HEADING_FROM = 9
_NUMBERS_FROM = 10
_MARKS_FROM = 11
_HELP_FROM = 12
_MORE_DETAIL_FROM = 26

# These count only the rows that the plots have to share.
_EVERY_EFFORT_FROM_ROWS = 18
_LEAST_ROWS_BESIDE_EFFORTS = 9
_BLANK_LINES_FROM_ROWS = 36

# Each chart's claim on spare rows. The effort chart has none: it has a row for each effort that it names.
_WEIGHTS: dict[type[Chart], float] = {
    ContextChart: 3,
    EffortChart: 0,
    NewTokensChart: 2.4,
    CostChart: 2.6,
    ToolCallsChart: 1.2,
    DurationChart: 1.5,
}


def trends_frame(series: Series, title: str, screen: Screen) -> Frame:
    width, height = screen.width, screen.height
    if not series.calls:
        lines = [[Span(title, "strong")], [], [Span(NO_CALLS, "muted")]]
        return Frame(lines[-height:])
    is_stacked = width >= _STACKED_FROM_WIDTH and height >= _STACKED_FROM_HEIGHT
    left, right = (_STACKED_MARGIN, 1) if is_stacked else _compact_margins(width)
    cells = max(width - left - right, 1)
    cursor = move_call(screen.cursor, screen.key, series=series, page=cells)
    viewport = Viewport.around(series, len(series.calls) - 1 if cursor is None else cursor, cells)

    above = [_heading(viewport, title, width, following=cursor is None)] if height >= _HEADING_FROM else []
    below = _axis_lines(viewport, left, height) + _footer(viewport, width, height)
    draw = _stacked_charts if is_stacked else _compact_charts
    return Frame(above + draw(viewport, width, height - len(above) - len(below)) + below, cursor)


def _heading(viewport: Viewport, title: str, width: int, *, following: bool) -> Line:
    count = len(viewport.series.calls)
    parts = [
        [Span("call ", "muted"), Span(f"{viewport.cursor + 1:,}", "strong"), Span(f"/{count:,}", "muted")],
        [Span("prompt ", "muted"), Span(str(viewport.selected_call.prompt), "strong")],
    ]
    if following:
        parts.append([Span("following", "ok")])
    # The title keeps a third of the line, unless the line is very short.
    room = max(width * 2 // 3, min(width, 20))
    return spread([Span(title, "strong")], joined(parts, room), width)


def _axis_lines(viewport: Viewport, margin: int, height: int) -> list[Line]:
    """The marks, the axis and the prompts' numbers."""
    series = viewport.series
    lines = []
    if height >= _MARKS_FROM and (series.tally.compactions or series.tally.cache_misses):
        lines.append([Span(" " * margin), *plot.marks(viewport)])
    if height >= _AXIS_FROM:
        has_later_calls = viewport.first + len(viewport.calls) < len(series.calls)
        start = Span("‹", "accent") if viewport.first else Span("└", "faint")
        end = Span("›" if has_later_calls else "", "accent")
        lines.append([Span(" " * (margin - 1)), start, *plot.axis(viewport), end])
    if height >= _NUMBERS_FROM:
        label = "prompt".rjust(_SCALE_WIDTH) if margin == _STACKED_MARGIN else "prompt"
        lines.append([Span(label.ljust(margin), "muted"), *plot.prompt_numbers(viewport)])
    return lines


def _footer(viewport: Viewport, width: int, height: int) -> list[Line]:
    """The selected call in words, the keys and the legend."""
    lines = []
    if height >= _DETAIL_FROM:
        # The number of lines depends on the size alone, so that the charts hold still while the cursor moves.
        first, *rest = flowed(detail(viewport.selected_call), width)
        lines.append(first)
        if height >= _MORE_DETAIL_FROM and width < _ONE_DETAIL_LINE_FROM_WIDTH:
            lines.append(rest[0] if rest else [])
    if height >= _HELP_FROM:
        marks = joined(legend(viewport.series), width, separator="  ")
        if line_width(marks) > width - _LEAST_HELP_WIDTH - 2:
            marks = []
        lines.append(spread(help_line(TRENDS_HELP, width - line_width(marks) - 2), marks, width))
    return lines


def _share_rows(every: list[Chart], rows: int, effort_rows: int) -> dict[Chart, int]:
    """Each chart gets a row, and each spare row goes to the one with the fewest for its weight."""
    shares = {chart: effort_rows if isinstance(chart, EffortChart) else 1 for chart in every}
    for _ in range(rows - sum(shares.values())):
        neediest = max(every, key=lambda chart: _WEIGHTS[type(chart)] / shares[chart])
        shares[neediest] += 1
    return shares


def _stacked_charts(viewport: Viewport, width: int, height: int) -> list[Line]:
    tally = viewport.series.tally
    every = charts(tally)
    rows = height - len(every)  # Each chart's header takes one.
    has_blank_lines = rows >= _BLANK_LINES_FROM_ROWS
    if has_blank_lines:
        rows -= len(every)
    ranks = _efforts_with_a_row(EffortChart(tally), rows)

    lines: list[Line] = []
    for chart, share in _share_rows(every, rows, effort_rows=len(ranks) or 1).items():
        if has_blank_lines:
            lines.append([])
        lines.append(_chart_header(chart, viewport.selected_call, width))
        if isinstance(chart, EffortChart) and ranks:
            labels, body = [EFFORTS[rank] for rank in ranks], plot.steps(chart, viewport, ranks)
        else:
            labels, body = _scale_labels(chart, share), plot.bars(chart, viewport, share)
        for label, row in zip(labels, body, strict=True):
            scale = Span(fit(label, _SCALE_WIDTH).rjust(_SCALE_WIDTH) + " ", "muted")
            lines.append([scale, Span("┤" if label else "│", "faint"), *row])
    return lines


def _chart_header(chart: Chart, call: Point, width: int) -> Line:
    """The title and the call's figure, with the whole summary, its first part or none of it."""
    header = [Span(chart.title.ljust(_TITLE_WIDTH + 1), "strong"), *chart.reading(call)]
    parts = styled(chart.summary(call), "muted")
    for summary in (joined(parts, width), parts[0]):
        if line_width(header) + 2 + line_width(summary) <= width:
            return spread(header, summary, width)
    return header


def _scale_labels(chart: Chart, rows: int) -> list[str]:
    labels = [""] * rows
    if not isinstance(chart, EffortChart):
        labels[-1] = chart.bottom_label
        labels[0] = chart.top_label  # It wins if there is only one row.
    return labels


def _efforts_with_a_row(chart: EffortChart, rows: int) -> list[int]:
    """Their ranks, highest first: all efforts, those in use, or none, which leaves a sparkline."""
    in_use = chart.ranks_in_use
    if in_use and rows >= _EVERY_EFFORT_FROM_ROWS:
        return list(reversed(range(len(EFFORTS))))
    if len(in_use) <= rows - _LEAST_ROWS_BESIDE_EFFORTS:
        return sorted(in_use, reverse=True)
    return []


def _compact_margins(width: int) -> tuple[int, int]:
    """Cells beside a compact chart: its name on the left, its figures on the right."""
    left = _TITLE_WIDTH if width >= _FULL_TITLES_FROM_WIDTH else _SHORT_TITLE_WIDTH
    right = 0
    if width >= _VALUES_FROM_WIDTH:
        right += 1 + _VALUE_WIDTH
    if width >= _SUMMARIES_FROM_WIDTH:
        right += _SUMMARY_WIDTH
    return left, right


def _compact_charts(viewport: Viewport, width: int, height: int) -> list[Line]:
    left, _ = _compact_margins(width)
    every = charts(viewport.series.tally)
    shares = _share_rows(every, height, effort_rows=1)
    lines = []
    for chart in every[:height]:
        *upper_rows, bottom_row = plot.bars(chart, viewport, shares[chart])
        lines += [[Span(" " * (left - 1)), Span("│", "faint"), *row] for row in upper_rows]
        title = chart.title if width >= _FULL_TITLES_FROM_WIDTH else chart.short_title
        name = Span(pad(title, left - 1), "muted")
        figures = _compact_figures(chart, viewport.selected_call, width)
        lines.append([name, Span("│", "faint"), *bottom_row, Span(" " * viewport.unused_cells), *figures])
    return lines


def _compact_figures(chart: Chart, call: Point, width: int) -> Line:
    figures: Line = []
    if width >= _VALUES_FROM_WIDTH:
        value = fit(chart.value(call), _VALUE_WIDTH).rjust(_VALUE_WIDTH)
        figures += [Span(" "), Span(value, chart.value_style(call))]
    if width >= _SUMMARIES_FROM_WIDTH:
        figures += [Span(SEPARATOR, "faint"), Span(chart.summary(call)[0], "muted")]
    return figures

"""The six charts on one axis, fitted to a width and a height."""

from costline.protocol.frame import Frame, Line, Span
from costline.render.terminal import plot
from costline.render.terminal.cells import fit, flowed, joined, line_width, pad, spread, styled
from costline.render.terminal.charts import LEVELS, Chart, Effort, charts
from costline.render.terminal.describe import NO_CALLS, detail, legend
from costline.render.terminal.keys import TRENDS_HELP, help_line, move_call
from costline.render.terminal.plot import Window
from costline.render.terminal.screen import Screen
from costline.render.terminal.series import Series
from costline.render.text import SEPARATOR

_SCALE = 8  # Cells for an axis label as long as "minimal", and a space.
_TITLE = 11  # For "New tokens" and a space.
_VALUE = 9  # For "unpriced" or "≥~$0.024", and a space.
_SUMMARY = 22
_LEAST_HELP = 19  # The first two keys matter more than the legend.
_STACKED_FROM = (30, 21)  # In less than this width or height, headers go beside their charts.
_NAMED_LEVELS_FROM = 18  # Rows of plot that it takes before seven can go to effort.
_SPACED_FROM = 36
_WEIGHTS = (3, 0, 2.4, 2.6, 1.2, 1.5)  # Each chart's claim on spare rows; effort's rows are its levels.

# The rows around the charts, and the height from which each is shown.
_DETAIL_FROM = 3
_AXIS_FROM = 8
_HEADING_FROM = 9
_NUMBERS_FROM = 10
_MARKS_FROM = 11
_HELP_FROM = 12
_MORE_DETAIL_FROM = 26


def trends_frame(series: Series, title: str, screen: Screen) -> Frame:
    width, height = screen.width, screen.height
    if not series.calls:
        return Frame([[Span(title, "strong")], [], [Span(NO_CALLS, "muted")]][-height:])
    stacked = width >= _STACKED_FROM[0] and height >= _STACKED_FROM[1]
    left, right = (_SCALE + 1, 1) if stacked else _margins(width)
    cells = max(width - left - right, 1)
    cursor = move_call(screen.cursor, screen.key, series=series, page=cells)
    window = Window.around(series, len(series.calls) - 1 if cursor is None else cursor, cells)

    above = [_heading(window, title, cursor is None, width)] if height >= _HEADING_FROM else []
    below = _footer(window, left, width, height)
    draw = _stacked if stacked else _compact
    return Frame(above + draw(window, width, height - len(above) - len(below)) + below, cursor)


def _margins(width: int) -> tuple[int, int]:
    """Cells beside a compact chart: its name on the left, its figures on the right."""
    return _TITLE if width >= 60 else 7, 0 if width < 24 else _VALUE + 1 + _SUMMARY * (width >= 90)


def _heading(window: Window, title: str, following: bool, width: int) -> Line:
    calls = window.series.calls
    parts = [
        [Span("call ", "muted"), Span(f"{window.cursor + 1:,}", "strong"), Span(f"/{len(calls):,}", "muted")],
        [Span("prompt ", "muted"), Span(str(calls[window.cursor].prompt), "strong")],
    ]
    if following:
        parts.append([Span("following", "ok")])
    return spread([Span(title, "strong")], joined(parts, max(width * 2 // 3, min(width, 20))), width)


def _footer(window: Window, left: int, width: int, height: int) -> list[Line]:
    series = window.series
    lines = []
    if height >= _MARKS_FROM and (series.tally.compactions or series.tally.cache_misses):
        lines.append([Span(" " * left), *plot.marks(window)])
    if height >= _AXIS_FROM:
        earlier = Span("‹", "accent") if window.first else Span("└", "faint")
        later = Span("›" if window.first + len(window.calls) < len(series.calls) else "", "accent")
        lines.append([Span(" " * (left - 1)), earlier, *plot.axis(window), later])
    if height >= _NUMBERS_FROM:
        label = "prompt".rjust(_SCALE - 1) if left == _SCALE + 1 else "prompt"
        lines.append([Span(label.ljust(left), "muted"), *plot.prompt_numbers(window)])
    if height >= _DETAIL_FROM:
        # The number of lines depends on the size alone, so that the charts hold still while the cursor moves.
        count = 2 if height >= _MORE_DETAIL_FROM and width < 120 else 1
        lines += [*flowed(detail(series.calls[window.cursor]), width), []][:count]
    if height >= _HELP_FROM:
        marks = joined(legend(series), width, "  ")
        if line_width(marks) > width - _LEAST_HELP - 2:
            marks = []
        lines.append(spread(help_line(TRENDS_HELP, width - line_width(marks) - 2), marks, width))
    return lines


def _share_rows(rows: int, effort_rows: int) -> list[int]:
    shares = [1 if weight else effort_rows for weight in _WEIGHTS]
    for _ in range(rows - sum(shares)):
        shares[max(range(len(shares)), key=lambda chart: _WEIGHTS[chart] / shares[chart])] += 1
    return shares


def _stacked(window: Window, width: int, height: int) -> list[Line]:
    every = charts(window.series.tally)
    call = window.series.calls[window.cursor]
    rows = height - len(every)
    spaced = rows >= _SPACED_FROM
    rows -= spaced * len(every)
    levels = _levels(Effort(window.series.tally), rows)
    lines: list[Line] = []
    for chart, share in zip(every, _share_rows(rows, len(levels) or 1), strict=True):
        header = [Span(chart.title.ljust(_TITLE + 1), "strong"), *chart.reading(call)]
        summary = joined(styled(chart.summary(call), "muted"), width)
        if line_width(header) + 2 + line_width(summary) > width:
            summary = [Span(chart.summary(call)[0], "muted")]
        lines += [[]] * spaced
        lines.append(spread(header, summary, width) if line_width(header + summary) + 2 <= width else header)
        if isinstance(chart, Effort) and levels:
            labels, body = [LEVELS[level] for level in levels], plot.steps(chart, window, levels)
        else:
            labels = [chart.top_label, *[""] * (share - 2), chart.bottom_label][:share]
            labels = [""] if isinstance(chart, Effort) else labels
            body = plot.bars(chart, window, share)
        for label, row in zip(labels, body, strict=True):
            scale = Span(fit(label, _SCALE - 1).rjust(_SCALE - 1) + " ", "muted")
            lines.append([scale, Span("┤" if label else "│", "faint"), *row])
    return lines


def _levels(effort: Effort, rows: int) -> list[int]:
    """The levels that get a row, highest first: all, those in use, or none, which leaves a sparkline."""
    used = effort.used
    if used and rows >= _NAMED_LEVELS_FROM:
        return list(reversed(range(len(LEVELS))))
    return used[::-1] if len(used) <= rows - 9 else []


def _compact(window: Window, width: int, height: int) -> list[Line]:
    left, right = _margins(width)
    lines = []
    for chart, share in list(zip(charts(window.series.tally), _share_rows(height, 1), strict=True))[:height]:
        for number, row in enumerate(plot.bars(chart, window, share), 1):
            if number < share:
                lines.append([Span(" " * (left - 1)), Span("│", "faint"), *row])
                continue
            name = Span(pad(chart.title if left == _TITLE else chart.short, left - 1), "muted")
            rest = Span(" " * (window.cells - len(window.calls) * window.step))
            figures = [Span(" "), *_figures(chart, window, right - 1)] if right else []
            lines.append([name, Span("│", "faint"), *row, rest, *figures])
    return lines


def _figures(chart: Chart, window: Window, cells: int) -> Line:
    call = window.series.calls[window.cursor]
    value = Span(fit(chart.value(call), _VALUE).rjust(_VALUE), chart.style(call))
    return [value, Span(SEPARATOR, "faint"), Span(chart.summary(call)[0], "muted")] if cells > _VALUE else [value]

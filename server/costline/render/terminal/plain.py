"""The views as reports, for places that can show only text."""

from itertools import pairwise

from costline.protocol.chat import Breakdown, Point
from costline.protocol.frame import Line, Span
from costline.render.colours import paint
from costline.render.terminal.cells import clip, flowed, line_text, styled, tidy
from costline.render.terminal.charts import Chart, charts
from costline.render.terminal.describe import NO_CALLS, call_money, detail, events, extent, legend, mark
from costline.render.terminal.plot import sparkline
from costline.render.terminal.section_lines import figure_lines, note_lines, section_tables
from costline.render.terminal.sections import chat_title, figures, overview, sections
from costline.render.terminal.series import Series
from costline.render.text import clean

_PROMPTS = 10
_EVENTS = 10
_WIDEST = 110
_INDENT = 12


def as_text(lines: list[Line]) -> str:
    return "\n".join(map(line_text, lines))


def as_ansi(lines: list[Line]) -> str:
    return "\n".join("".join(paint(span.text, span.style) for span in line) for line in lines)


def cost_report(breakdown: Breakdown, width: int = 80) -> list[Line]:
    width = min(width, _WIDEST)
    lines = [[Span(chat_title(breakdown), "strong")], *flowed(styled(overview(breakdown), "text"), width)]
    lines += [[], *figure_lines(figures(breakdown), width)]
    for table in section_tables(sections(breakdown, _PROMPTS), width):
        lines += [[], table.heading(), *map(table.line, table.section.rows), *table.footer()]
    if notes := note_lines(breakdown, width):
        lines += [[], [Span("Notes", "strong")], *notes]
    return [clip(tidy(line), width) for line in lines]


def trends_report(series: Series, title: str, width: int = 80) -> list[Line]:
    width = min(width, _WIDEST)
    body = _trends(series, width) if series.calls else [[Span(NO_CALLS, "muted")]]
    return [clip(tidy(line), width) for line in [[Span(clean(title), "strong")], *body]]


def _trends(series: Series, width: int) -> list[Line]:
    calls, last = series.calls, series.calls[-1]
    count = min(len(calls), max(width - _INDENT, 1))
    groups = [calls[start:end] for start, end in pairwise(len(calls) * cell // count for cell in range(count + 1))]
    about = extent(series)
    if count < len(calls):
        about.append(f"a column is the peak of up to {max(map(len, groups)):,} calls")
    lines = [*flowed(styled(about, "muted"), width), []]

    indent = Span(" " * _INDENT)
    for chart in charts(series.tally):
        header = [Span(chart.title.ljust(_INDENT), "strong"), Span("last ", "muted"), *chart.reading(last)]
        first, *rest = flowed([header[1:], *styled(chart.summary(last), "muted")], max(width - _INDENT, 1))
        lines += [[header[0], *first], *([indent, *line] for line in rest)]
        lines.append([indent, *(_peak(chart, group) for group in groups)])
    signs = [next(filter(None, map(mark, group)), Span(" ")) for group in groups]
    if series.tally.compactions or series.tally.cache_misses:
        lines.append([Span("Marks".ljust(_INDENT), "strong"), *signs])
    lines += [[indent, *line] for line in flowed(legend(series), max(width - _INDENT, 1))]

    marked = [(index, call) for index, call in enumerate(calls) if mark(call)]
    if marked:
        heading = "Marked calls" if len(marked) <= _EVENTS else f"The last {_EVENTS} of {len(marked):,} marked calls"
        lines += [[], [Span(heading, "strong")]]
    for index, call in marked[-_EVENTS:]:
        place = [f"call {index + 1:,}", f"prompt {call.prompt}", call_money(call.usd, call.label)]
        lines += flowed([*styled(place, "text"), *([event] for event in events(call))], width)
    return [*lines, [], [Span("Last call", "strong")], *flowed(detail(last), width)]


def _peak(chart: Chart, group: list[Point]) -> Span:
    call = max(group, key=lambda call: -1 if (height := chart.height(call)) is None else height)
    return Span(sparkline([chart.height(call)]), chart.paint(call))

"""The views as reports, for places that can show only text."""

from itertools import pairwise

from costline.protocol.chat import Breakdown, Point
from costline.protocol.frame import Line, Span
from costline.protocol.listings import Why
from costline.render.cut_lists import cut_calls
from costline.render.terminal.cells import clip, flowed, styled, tidy, wrap
from costline.render.terminal.charts import Chart, charts
from costline.render.terminal.describe import NO_CALLS, call_money, detail, events, extent, legend, mark
from costline.render.terminal.plot import spark
from costline.render.terminal.section_lines import figure_lines, note_lines, section_tables, sentence_lines
from costline.render.terminal.sections import Section, chat_title, figures, notes, overview, sections
from costline.render.terminal.series import Series
from costline.render.terminal.why import cause_sections, comparisons, period_name, why_sections
from costline.render.text import clean, counted, money

_MOST_PROMPTS = 10
_MOST_MARKED_CALLS = 10
_WIDEST = 110
_INDENT = 12


def cost_report(breakdown: Breakdown, width: int = 80) -> list[Line]:
    width = min(width, _WIDEST)
    lines = [[Span(chat_title(breakdown), "strong")], *flowed(styled(overview(breakdown), "text"), width)]
    lines += [[], *figure_lines(figures(breakdown), width)]
    if breakdown.why.lead:
        lines += [[], *sentence_lines(breakdown.why.lead, width)]
    every_section = [*cause_sections(breakdown.why), *sections(breakdown, _MOST_PROMPTS)]
    return _with_sections(lines, every_section, notes(breakdown), width)


def why_report(why: Why, width: int = 80, rows: int | None = None) -> list[Line]:
    """If it is taller than a terminal's `rows`, the summary comes last, so that it is the tables that scroll away."""
    width = min(width, _WIDEST)
    headline = [[Span(period_name(why), "strong")], [Span(why.total.text, "strong")]]
    headline += styled([counted(why.total.calls, "call"), counted(len(why.chats), "chat")], "text")
    lines = flowed(headline, width)
    lines += styled([line for sentence in comparisons(why) for line in wrap(sentence, width)], "text")
    if why.lead:
        lines += [[], *sentence_lines(why.lead, width)]
    summary_height = len(lines)
    report = _with_sections(lines, why_sections(why), why.notes, width)
    summary, details = report[:summary_height], report[summary_height + 1 :]
    if details and rows is not None and len(report) > rows:
        return [*details, [], *summary]
    return report


def _with_sections(lines: list[Line], every_section: list[Section], remarks: list[str], width: int) -> list[Line]:
    for table in section_tables(every_section, width):
        lines += [[], *table.lines()]
    if remarks:
        lines += [[], [Span("Notes", "strong")], *note_lines(remarks, width)]
    return [clip(tidy(line), width) for line in lines]


def trends_report(series: Series, title: str, width: int = 80) -> list[Line]:
    width = min(width, _WIDEST)
    body = _trends(series, width) if series.calls else [[Span(NO_CALLS, "muted")]]
    return [clip(tidy(line), width) for line in [[Span(clean(title), "strong")], *body]]


def _trends(series: Series, width: int) -> list[Line]:
    groups = _even_groups(series.calls, most=max(width - _INDENT, 1))
    about = extent(series)
    if len(groups) < len(series.calls):
        about.append(f"a column is the peak of up to {max(map(len, groups)):,} calls")
    return [
        *flowed(styled(about, "muted"), width),
        [],
        *_sparklines(series, groups, width),
        *_marked_calls(series.calls, width),
        [],
        [Span("Last call", "strong")],
        *flowed(detail(series.calls[-1]), width),
    ]


def _even_groups(calls: list[Point], most: int) -> list[list[Point]]:
    """The calls of each column of a sparkline."""
    count = min(len(calls), most)
    bounds = [len(calls) * column // count for column in range(count + 1)]
    return [calls[start:end] for start, end in pairwise(bounds)]


def _sparklines(series: Series, groups: list[list[Point]], width: int) -> list[Line]:
    """Each chart's figures above its sparkline, then the marks and their legend."""
    last_call = series.calls[-1]
    indent = Span(" " * _INDENT)
    room = max(width - _INDENT, 1)
    lines = []
    for chart in charts(series.tally):
        reading = [Span("last ", "muted"), *chart.reading(last_call)]
        first, *rest = flowed([reading, *styled(chart.summary(last_call), "muted")], room)
        lines.append([Span(chart.title.ljust(_INDENT), "strong"), *first])
        lines += [[indent, *line] for line in rest]
        lines.append([indent, *(_peak(chart, group) for group in groups)])
    if series.tally.compactions or series.tally.cache_misses:
        lines.append([Span("Marks".ljust(_INDENT), "strong"), *map(_first_mark, groups)])
    return lines + [[indent, *line] for line in flowed(legend(series), room)]


def _peak(chart: Chart, group: list[Point]) -> Span:
    def height(call: Point) -> float:
        known = chart.height(call)
        return -1 if known is None else known  # A zero is higher than no figure.

    highest = max(group, key=height)
    return Span(spark(chart.height(highest)), chart.bar_style(highest))


def _first_mark(group: list[Point]) -> Span:
    for call in group:
        if sign := mark(call):
            return sign
    return Span(" ")


def _marked_calls(calls: list[Point], width: int) -> list[Line]:
    marked = [index for index, call in enumerate(calls) if mark(call)]
    if not marked:
        return []
    shown, cost_of_the_rest = cut_calls(calls, marked, _MOST_MARKED_CALLS)
    lines = [[], [Span("Marked calls", "strong")]]
    for index in shown:
        call = calls[index]
        about = [f"call {index + 1:,}", f"prompt {call.prompt}", call_money(call.usd, call.label)]
        lines += flowed([*styled(about, "text"), *([event] for event in events(call))], width)
    if left_out := len(marked) - len(shown):
        lines += flowed(styled([f"and {left_out:,} more", money(*cost_of_the_rest)], "muted"), width)
    return lines

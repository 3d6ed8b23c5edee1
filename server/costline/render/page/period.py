"""The views of a period: the whole of it, and each day, model, agent and repository in it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from costline.model.spend import Spend
from costline.protocol.chat import Target
from costline.protocol.listings import Why
from costline.protocol.report import Report, ReportRow
from costline.render.cut_lists import add_cost
from costline.render.listings import project_path
from costline.render.page.document import View, full_time
from costline.render.page.parts import (
    LinkedRow,
    figure_cards,
    header,
    opens,
    sentence_list,
    tables,
    tells_host,
    way_back,
)
from costline.render.page.period_bars import Amount, StackedBar, stacked_bars
from costline.render.terminal.sections import Figure, Section
from costline.render.terminal.why import comparisons, why_sections
from costline.render.text import DASH, SEPARATOR, SHORT_ID_LENGTH, counted, money, percent, token_counts

# What the report must be by. Every view is a sum of that one report's rows, so they all agree.
DIMENSIONS = ["day", "chat", "project", "agent", "model"]

# Only a team's report is also by person and machine.
_STACK_NAMES = {"model": "model", "agent": "agent", "project": "repository", "person": "person", "machine": "machine"}
_LIST_TITLES = {
    "chat": "Chats",
    "person": "People",
    "project": "Repositories",
    "model": "Models",
    "agent": "Agents",
    "machine": "Machines",
}
_MOST_DAILY_BARS = 190  # Past half a year a day's bar is too thin to see, so each bar is a week.
_WHOLE = "period"  # The id of the first view.
_UNKNOWN = "unknown"


class PeriodContent(Struct, kw_only=True):
    """What a period's views are made from."""

    title: str
    report: Report  # By `DIMENSIONS`.
    why: Why
    first_day: date | None  # None if the period has no such end.
    last_day: date | None  # No later than today. A later day gets a bar only if there are calls that late.
    filters: list[str]  # In words.
    preferred_dimensions: list[str]  # For the stacks that show at first.
    made_at: int
    has_host: bool  # An editor shows the page, and can open a chat.


class _Group(NamedTuple):
    key: str | None
    rows: list[ReportRow]
    spend: Spend


def _spend_of(rows: Iterable[ReportRow]) -> Spend:
    spend = Spend()
    for row in rows:
        add_cost(spend, row.totals.usd, row.totals.label)
        spend.calls += row.totals.calls
    return spend


def _amount(spend: Spend) -> Amount:
    return Amount(spend.usd, money(spend.usd, spend.label))


def _view_id(dimension: str, key: str | None) -> str:
    return f"{dimension}:{key or ''}"


class PeriodViews:
    def __init__(self, content: PeriodContent) -> None:
        self._content = content
        report = content.report
        self._stacked_by = [dimension for dimension in _STACK_NAMES if dimension in report.by]
        self._chat_titles = {row.keys["chat"]: row.title for row in report.subtotals if row.title}
        days = [date.fromisoformat(day) for row in report.rows if (day := row.keys["day"])]
        self._days_in_a_bar = 1
        self._bar_keys: list[str] = []
        if days:
            first, last = content.first_day or min(days), max(content.last_day or date.min, *days)
            if (last - first).days >= _MOST_DAILY_BARS:
                self._days_in_a_bar = 7
                first, last = min(days) - timedelta(min(days).weekday()), max(days)
            offsets = range(0, (last - first).days + 1, self._days_in_a_bar)
            self._bar_keys = [(first + timedelta(offset)).isoformat() for offset in offsets]

    def all(self) -> list[View]:
        rows = self._content.report.rows
        views = [self._whole()]
        for dimension in ("day", *self._stacked_by):
            views += [self._part(dimension, group) for group in self._groups(rows, dimension)]
        return views

    def _whole(self) -> View:
        content, report = self._content, self._content.report
        totals = [report.total.text, *self._counts(report.rows)]
        # The page has a full list of the chats.
        of_why = why_sections(replace(content.why, chats=[]))
        stacked_by = sorted(self._stacked_by, key=lambda dimension: dimension not in content.preferred_dimensions)
        parts = (
            header(content.title, totals=totals, facts=self._facts()),
            figure_cards(self._figures()),
            sentence_list([*comparisons(content.why), *content.why.lead], "why"),
            sentence_list(report.notes if report.rows else ["There were no calls.", *report.notes], "notes"),
            self._charts(report.rows, stacked_by),
            tables([*self._lists(report.rows, without=None), *of_why]),
        )
        return View(_WHOLE, "\n".join(parts))

    def _part(self, dimension: str, group: _Group) -> View:
        totals = [_amount(group.spend).text, *self._counts(group.rows)]
        stacked_by = [other for other in self._stacked_by if other != dimension]
        parts = (
            way_back({_WHOLE: self._content.title}),
            header(self._name(dimension, group.key), totals=totals, facts=self._facts()),
            "" if dimension == "day" else self._charts(group.rows, stacked_by),
            tables(self._lists(group.rows, without=dimension)),
        )
        return View(_view_id(dimension, group.key), "\n".join(parts))

    def _figures(self) -> list[Figure]:
        total = self._content.report.total
        days = self._groups(self._content.report.rows, "day")
        if not days:
            return []
        peak = max(days, key=lambda day: day.spend.picodollars)
        unit = "week" if self._days_in_a_bar > 1 else "day"
        uncached, output, read, written = token_counts(total.input, total.output, total.cache_read, total.cache_write)
        return [
            Figure("Cost", total.text, f"on {counted(len(days), unit)}"),
            Figure(f"Most expensive {unit}", _amount(peak.spend).text, self._name("day", peak.key)),
            Figure("Tokens out", output, f"{uncached} in"),
            Figure("Cache read", read, f"{written} written"),
        ]

    def _facts(self) -> list[str]:
        return [*self._content.filters, f"made {full_time(self._content.made_at)}"]

    def _counts(self, rows: list[ReportRow]) -> list[str]:
        chats = {(row.keys["agent"], row.keys["chat"]) for row in rows}
        return [counted(len(chats), "chat"), counted(sum(row.totals.calls for row in rows), "call")]

    def _key(self, row: ReportRow, dimension: str) -> str | None:
        key = row.keys[dimension]
        if dimension == "day" and key and self._days_in_a_bar > 1:
            day = date.fromisoformat(key)
            return (day - timedelta(day.weekday())).isoformat()
        return key

    def _groups(self, rows: list[ReportRow], dimension: str) -> list[_Group]:
        """Days are in their own order, and anything else most expensive first."""
        rows_by_key = defaultdict(list)
        for row in rows:
            rows_by_key[self._key(row, dimension)].append(row)
        groups = [_Group(key, members, _spend_of(members)) for key, members in rows_by_key.items()]
        return groups if dimension == "day" else sorted(groups, key=lambda group: -group.spend.picodollars)

    def _name(self, dimension: str, key: str | None) -> str:
        if key is None:
            return _UNKNOWN
        if dimension == "day":
            return f"week of {key}" if self._days_in_a_bar > 1 else f"{date.fromisoformat(key):%a} {key}"
        if dimension == "chat":
            return self._chat_titles.get(key) or DASH
        return project_path(key) if dimension == "project" else key

    def _charts(self, rows: list[ReportRow], stacked_by: list[str]) -> str:
        """One for each way of stacking, with the buttons that choose among them."""
        days = {day.key: day for day in self._groups(rows, "day") if day.key}
        if not days:
            return ""
        buttons = "".join(f'<button data-choose="{each}">by {_STACK_NAMES[each]}</button>' for each in stacked_by)
        charts: list[str] = []
        for dimension in stacked_by:
            bars = [self._bar(key, days.get(key), dimension) for key in self._bar_keys]
            names = [self._name(dimension, group.key) for group in self._groups(rows, dimension)]
            hidden = " hidden" if charts else ""
            charts.append(f'<div data-choice="{dimension}"{hidden}>{stacked_bars(bars, names)}</div>')
        title = "Cost by week" if self._days_in_a_bar > 1 else "Cost by day"
        return f'<section><div class="controls"><h2>{title}</h2><div>{buttons}</div></div>{"".join(charts)}</section>'

    def _bar(self, key: str, day: _Group | None, dimension: str) -> StackedBar:
        groups = self._groups(day.rows if day else [], dimension)
        return StackedBar(
            name=self._name("day", key),
            view_id=_view_id("day", key),
            total=_amount(day.spend) if day else None,
            parts={self._name(dimension, group.key): _amount(group.spend) for group in groups},
        )

    def _lists(self, rows: list[ReportRow], *, without: str | None) -> list[Section]:
        titles = _LIST_TITLES | {"day": "Weeks" if self._days_in_a_bar > 1 else "Days"}
        whole = _spend_of(rows)
        return [
            Section(
                title=title,
                detail_headings=["id", "calls"] if dimension == "chat" else ["calls"],
                value_heading="cost",
                rows=[self._row(dimension, group, whole) for group in self._groups(rows, dimension)],
            )
            for dimension, title in titles.items()
            if rows and dimension != without and dimension in self._content.report.by
        ]

    def _row(self, dimension: str, group: _Group, whole: Spend) -> LinkedRow:
        spend = group.spend
        fraction = spend.usd / whole.usd if spend.usd is not None and whole.usd else None
        row = LinkedRow(
            name=self._name(dimension, group.key),
            details=[f"{spend.calls:,}"],
            fraction=fraction,
            share=percent(None if fraction is None else 100 * fraction),
            value=_amount(spend).text,
            cost=(spend.usd, spend.label),
            destination=opens(_view_id(dimension, group.key)),
        )
        if dimension == "chat":
            row.name += f"{SEPARATOR}{group.rows[0].keys['agent']}"
            row.details.insert(0, (group.key or DASH)[-SHORT_ID_LENGTH:])
            row.destination = (
                tells_host("costline.open", target=Target(session_id=group.key)) if self._content.has_host else None
            )
        return row

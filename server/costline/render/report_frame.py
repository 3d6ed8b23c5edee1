"""A period's report as a view: keys choose the period and what it is by, and scroll it."""

from typing import NamedTuple

from costline.protocol.frame import Frame, Line, Span
from costline.protocol.listings import Why
from costline.protocol.report import Report
from costline.render.listings import report_table
from costline.render.terminal import keys
from costline.render.terminal.cells import flowed, styled, wrap
from costline.render.terminal.plain import why_report
from costline.render.terminal.screen import Screen

WHY = "why"
_PERIODS = ("today", "yesterday", "week", "last-week", "month", "last-month", "30d", "all")
_FIRST_PERIOD = "week"
_TABS = ("day", "project", "model", "agent", "chat", WHY)
_TAB_STEPS = {"[": -1, "]": 1}
_HELP = {"←→": "period", "[ ]": "by", "↑↓": "scroll", "q": "close"}


class ReportChoice(NamedTuple):
    """What is on show. A client keeps it as the view's cursor."""

    periods: tuple[str, ...]
    period: str
    tab: str  # A dimension, or `WHY`.
    top: int  # The first line on screen.

    @property
    def cursor(self) -> int:
        return (self.top * len(_TABS) + _TABS.index(self.tab)) * len(self.periods) + self.periods.index(self.period)


def choice_after_key(cursor: int | None, key: str, typed_period: str | None) -> ReportChoice:
    """A period that the user typed is the first to show, and joins the usual ones."""
    first_period = typed_period or _FIRST_PERIOD
    periods = _PERIODS if first_period in _PERIODS else (first_period, *_PERIODS)
    rest, period = divmod(periods.index(first_period) if cursor is None else cursor, len(periods))
    top, tab = divmod(rest, len(_TABS))
    if key in keys.CALL_STEPS:
        period, top = period + (1 if keys.CALL_STEPS[key] > 0 else -1), 0
    elif key in _TAB_STEPS:
        tab, top = tab + _TAB_STEPS[key], 0
    return ReportChoice(periods, periods[period % len(periods)], _TABS[tab % len(_TABS)], top)


def report_frame(found: Report | Why, choice: ReportChoice, screen: Screen) -> Frame:
    head = [*_tabs(choice.periods, choice.period, screen.width), *_tabs(_TABS, choice.tab, screen.width), []]
    notes = styled(wrap(" ".join(found.notes), screen.width) if found.notes else [], "muted")
    if isinstance(found, Why):
        body, foot = why_report(found, screen.width), []
    elif found.rows:
        # The headings and the total stay in sight.
        heading, *body, rule, total = report_table(found, screen.width)
        head.append(heading)
        foot = [rule, total, *notes]
    else:
        body, foot = [[Span("There were no calls.", "muted")], *notes], []
    room = max(screen.height - len(head) - len(foot) - 1, 1)
    top = keys.move_row(choice.top, screen.key, count=max(len(body) - room + 1, 1), page=room)
    lines = [*head, *body[top : top + room], *foot]
    lines += [[] for _ in range(screen.height - len(lines) - 1)]
    return Frame([*lines, keys.help_line(_HELP, screen.width)], choice._replace(top=top).cursor)


def _tabs(names: tuple[str, ...], chosen: str, width: int) -> list[Line]:
    return flowed([[Span(name, "selected" if name == chosen else "muted")] for name in names], width)

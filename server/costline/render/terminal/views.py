"""The views that `costline/render` can draw. A new view is one entry in `VIEWS` or `OVERVIEW_VIEWS`."""

from collections.abc import Callable

from msgspec import Struct

from costline.protocol.chat import Breakdown, Status
from costline.protocol.frame import Frame
from costline.protocol.overview import Overview
from costline.protocol.requests import ViewName
from costline.render.terminal.cost import cost_frame
from costline.render.terminal.overview import overview_frame
from costline.render.terminal.screen import Screen
from costline.render.terminal.series import Series
from costline.render.terminal.trends import trends_frame
from costline.render.terminal.widget import widget_line


class Subject(Struct, kw_only=True):
    """What a view can draw from."""

    title: str
    series: Series
    breakdown: Callable[[], Breakdown]  # A function, so that only the views that need it pay for it.
    status: Callable[[], Status]


VIEWS: dict[ViewName, Callable[[Subject, Screen], Frame]] = {
    "trends": lambda subject, screen: trends_frame(subject.series, subject.title, screen),
    "cost": lambda subject, screen: cost_frame(subject.breakdown(), subject.title, screen),
    "widget": lambda subject, screen: Frame([widget_line(subject.series, subject.status(), screen.width)]),
}

# These are of all chats, and need no target.
OVERVIEW_VIEWS: dict[ViewName, Callable[[Overview, Screen], Frame]] = {"overview": overview_frame}

# Its keys choose which report to make, so it is drawn by `queries.report_view`.
REPORT_VIEW = "report"

VIEW_NAMES = [*VIEWS, *OVERVIEW_VIEWS, REPORT_VIEW]

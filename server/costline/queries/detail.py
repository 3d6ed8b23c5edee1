"""The answers about one session: its status, and the trend and breakdown that need every call."""

from msgspec.structs import replace

from costline.protocol.chat import Breakdown, Status, Trends
from costline.queries.activity import is_working
from costline.queries.breakdown import breakdown, with_limits
from costline.queries.context import SessionContext
from costline.queries.status import DEFAULT_LAYOUT, Layout, status
from costline.queries.summary import name_of
from costline.queries.trends import Trend
from costline.render.terminal.plain import cost_report, trends_report
from costline.render.terminal.printing import as_text
from costline.render.terminal.series import Series

_MOST_EXPENSIVE_PROMPTS = 20


class SessionDetail:
    """It makes each answer at most once for each update of its context.

    For all but the status, the context's chat must be a detailed one.
    """

    def __init__(self, context: SessionContext) -> None:
        self.context, self.trend = context, Trend(context)
        self._statuses: dict[Layout, Status] = {}
        self._statuses_made_at: int | None = None
        self._trend_made_at: int | None = None
        self._breakdown: tuple[int, Breakdown] | None = None
        self._spending: tuple[object, Breakdown] | None = None

    @property
    def title(self) -> str:
        node = self.context.node
        return (name_of(node, self.context.title(node)) if node else None) or ""

    def status(self, layout: Layout = DEFAULT_LAYOUT) -> Status:
        if self._statuses_made_at != self.context.updates:
            self._statuses, self._statuses_made_at = {}, self.context.updates
        if layout not in self._statuses:
            self._statuses[layout] = status(self.context, layout)
        return self._statuses[layout]

    def has_stopped_working(self, now: int) -> bool:
        """Whether the last status that was made says that the session works, which it no longer does."""
        tree, node = self.context.tree, self.context.node
        was_working = any(made.working for made in self._statuses.values())
        return was_working and not (tree and node and is_working(tree, node, now))

    def series(self) -> Series:
        if self._trend_made_at != self.context.updates:
            self.trend.update()
            self._trend_made_at = self.context.updates
        return self.trend.series

    def breakdown(self) -> Breakdown:
        if self._breakdown is None or self._breakdown[0] != self.context.updates:
            self.series()
            # An idle server updates every few seconds, and must not then go through every prompt.
            basis = self.context.chat and self.context.chat.version, self.trend.version, self.title
            if self._spending is None or self._spending[0] != basis:
                self._spending = basis, breakdown(self.context, self.trend, _MOST_EXPENSIVE_PROMPTS)
            self._breakdown = self.context.updates, with_limits(self._spending[1], self.context)
        return self._breakdown[1]

    def cost(self) -> Breakdown:
        """With every prompt, and the plain report."""
        self.series()
        whole = with_limits(breakdown(self.context, self.trend, None), self.context)
        return replace(whole, text=as_text(cost_report(whole)))

    def trends(self) -> Trends:
        return Trends(0, self.series().calls[:], as_text(trends_report(self.series(), self.title)))

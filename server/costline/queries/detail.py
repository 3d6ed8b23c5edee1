"""All the detailed views of one session, each made at most once per change."""

from msgspec.structs import replace

from costline.protocol.chat import Breakdown, Trends
from costline.queries.breakdown import breakdown, with_limits
from costline.queries.context import SessionContext
from costline.queries.summary import name_of
from costline.queries.trends import Trend
from costline.render.terminal.plain import as_text, cost_report, trends_report
from costline.render.terminal.series import Series

_DEAREST_PROMPTS = 20


class SessionDetail:
    def __init__(self, context: SessionContext) -> None:
        self.context, self.trend = context, Trend(context)
        self._breakdown: Breakdown | None = None
        self._spending: tuple[object, Breakdown] | None = None
        self._trend_is_current = False

    def invalidate(self) -> None:
        self._breakdown, self._trend_is_current = None, False

    @property
    def title(self) -> str:
        tree, node = self.context.tree, self.context.node
        return (name_of(tree, node) if tree and node else None) or ""

    def series(self) -> Series:
        if not self._trend_is_current:
            self.trend.update()
            self._trend_is_current = True
        return self.trend.series

    def breakdown(self) -> Breakdown:
        if self._breakdown is None:
            self.series()
            # An idle server looks again every few seconds, and must not then go through every prompt.
            basis = self.context.chat and self.context.chat.version, self.trend.version, self.title
            if self._spending is None or self._spending[0] != basis:
                self._spending = basis, breakdown(self.context, self.trend, _DEAREST_PROMPTS)
            self._breakdown = with_limits(self._spending[1], self.context)
        return self._breakdown

    def cost(self) -> Breakdown:
        """With every prompt, and the plain report."""
        self.series()
        whole = with_limits(breakdown(self.context, self.trend, None), self.context)
        return replace(whole, text=as_text(cost_report(whole)))

    def trends(self) -> Trends:
        return Trends(0, self.series().calls[:], as_text(trends_report(self.series(), self.title)))

"""All the detailed views of one session, each made at most once per change."""

from msgspec.structs import replace

from costline.engine.focus import Focus
from costline.views.breakdown import breakdown
from costline.views.draw.plain import as_text, cost_report, trends_report
from costline.views.draw.series import Series
from costline.views.summary import name_of
from costline.views.trends import Trend
from costline.views.wire import Breakdown, Trends

_DEAREST_PROMPTS = 20


class View:
    def __init__(self, focus: Focus) -> None:
        self.focus, self.trend = focus, Trend(focus)
        self._breakdown: Breakdown | None = None
        self._trend_is_current = False

    def invalidate(self) -> None:
        self._breakdown, self._trend_is_current = None, False

    @property
    def title(self) -> str:
        tree, node = self.focus.tree, self.focus.node
        return (name_of(tree, node) if tree and node else None) or ""

    def series(self) -> Series:
        if not self._trend_is_current:
            self.trend.update()
            self._trend_is_current = True
        return self.trend.series

    def breakdown(self) -> Breakdown:
        if self._breakdown is None:
            self.series()
            self._breakdown = breakdown(self.focus, self.trend, _DEAREST_PROMPTS)
        return self._breakdown

    def cost(self) -> Breakdown:
        """With every prompt, and the plain report."""
        self.series()
        whole = breakdown(self.focus, self.trend, None)
        return replace(whole, text=as_text(cost_report(whole)))

    def trends(self) -> Trends:
        return Trends(0, self.series().calls[:], as_text(trends_report(self.series(), self.title)))

"""All the detailed views of one session, each made at most once per change."""

from msgspec.structs import replace

from costline.engine.focus import Focus
from costline.views.breakdown import breakdown, with_limits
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
        self._spending: tuple[object, Breakdown] | None = None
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
            # An idle server looks again every few seconds, and must not then go through every prompt.
            basis = self.focus.chat and self.focus.chat.version, self.trend.version, self.title
            if self._spending is None or self._spending[0] != basis:
                self._spending = basis, breakdown(self.focus, self.trend, _DEAREST_PROMPTS)
            self._breakdown = with_limits(self._spending[1], self.focus)
        return self._breakdown

    def cost(self) -> Breakdown:
        """With every prompt, and the plain report."""
        self.series()
        whole = with_limits(breakdown(self.focus, self.trend, None), self.focus)
        return replace(whole, text=as_text(cost_report(whole)))

    def trends(self) -> Trends:
        return Trends(0, self.series().calls[:], as_text(trends_report(self.series(), self.title)))

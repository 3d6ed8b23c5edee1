"""The `report` view of `costline/render`."""

from costline.protocol.frame import Frame
from costline.protocol.listings import Why, WhyParams
from costline.protocol.report import Report, ReportParams
from costline.protocol.requests import RenderParams
from costline.queries.report import report
from costline.queries.why import why
from costline.render.report_frame import WHY, choice_after_key, report_frame
from costline.render.terminal.render import drawn
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services


class ReportView:
    """Keeps the last report, so that a key that only scrolls does not make it again."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._last: dict[tuple[str, str], Report | Why] = {}  # By its period and its tab.

    def frame(self, params: RenderParams) -> Job[Frame]:
        """Raises UserError for a period that cannot be understood."""
        choice = choice_after_key(params.cursor, params.key or "", params.period and clean(params.period))
        found = self._last.get((choice.period, choice.tab)) if params.key else None
        if found is None:
            if choice.tab == WHY:
                found = yield from why(self._services, WhyParams(period=choice.period))
            else:
                found = yield from report(self._services, ReportParams(by=choice.tab, period=choice.period))
            self._last = {(choice.period, choice.tab): found}
        return drawn(params, lambda screen: report_frame(found, choice, screen))

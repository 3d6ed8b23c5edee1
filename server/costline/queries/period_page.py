"""The page of a period: its cost by day, why it cost that, and its chats."""

import time

from msgspec.structs import asdict

from costline.protocol.listings import WhyParams
from costline.protocol.requests import ReportParams, ScopeParams
from costline.queries.dimensions import dimension_names
from costline.queries.report import report
from costline.queries.selection import period_of
from costline.queries.why import why
from costline.render.page.document import document
from costline.render.page.period import DIMENSIONS, PeriodContent, PeriodViews
from costline.render.terminal.why import period_name
from costline.render.text import clean
from costline.runtime.jobs import Job
from costline.runtime.services import Services

_FILTERS = {"project": "repository", "branch": "branch", "model": "model", "agent": "agent", "cwd": "folder"}


def period_page(
    services: Services, params: ReportParams, *, has_host: bool = False, nonce: str | None = None
) -> Job[str]:
    """The bars are stacked at first by the model, agent or project that `params.by` names, if it names one."""
    preferred = dimension_names(params.by)
    scope = {name: value for name, value in asdict(params).items() if name in ScopeParams.__struct_fields__}
    causes = yield from why(services, WhyParams(**scope))
    rows = yield from report(services, ReportParams(by=DIMENSIONS, **scope))
    period = period_of(params)
    content = PeriodContent(
        title=period_name(causes),
        report=rows,
        why=causes,
        first_day=period.first,
        last_day=period.last,
        preferred_dimensions=preferred,
        filters=[f"{label} {clean(scope[name])}" for name, label in _FILTERS.items() if scope[name]],
        made_at=int(time.time() * 1000),
        has_host=has_host,
    )
    return document(content.title, PeriodViews(content).all(), is_live=has_host, nonce=nonce)

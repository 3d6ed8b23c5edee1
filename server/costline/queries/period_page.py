"""The page of a period: its cost by day, why it cost that, and its chats."""

import time
from typing import Any

from costline.protocol.listings import Why, WhyParams
from costline.protocol.report import Report, ReportParams, ScopeParams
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
    dimension_names(params.by)  # A mistake in them is reported before the long work.
    scope = scope_fields(params)
    causes = yield from why(services, WhyParams(**scope))
    rows = yield from report(services, ReportParams(by=DIMENSIONS, **scope))
    return page_of(params, rows, causes, has_host=has_host, nonce=nonce)


def scope_fields(params: ScopeParams) -> dict[str, Any]:
    return {name: getattr(params, name) for name in ScopeParams.__struct_fields__}


def page_of(
    params: ReportParams, rows: Report, causes: Why, *, has_host: bool = False, nonce: str | None = None
) -> str:
    """`rows` must be by `DIMENSIONS`."""
    preferred, scope = dimension_names(params.by), scope_fields(params)
    period = period_of(params)
    content = PeriodContent(
        title=period_name(causes),
        report=rows,
        why=causes,
        first_day=period.first,
        last_day=min(period.last, period.today) if period.last else None,
        preferred_dimensions=preferred,
        filters=[f"{label} {clean(scope[name])}" for name, label in _FILTERS.items() if scope[name]],
        made_at=int(time.time() * 1000),
        has_host=has_host,
    )
    return document(content.title, PeriodViews(content).all(), is_live=has_host, nonce=nonce)

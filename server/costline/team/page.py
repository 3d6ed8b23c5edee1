"""`report --html` for the whole team."""

from costline.protocol.listings import WhyParams
from costline.protocol.report import ReportParams
from costline.queries.period_page import page_of, scope_fields
from costline.render.page.period import DIMENSIONS
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.team.report import team_report
from costline.team.why import team_why


def team_page(services: Services, params: ReportParams) -> Job[str]:
    scope = scope_fields(params)
    rows = yield from team_report(services, ReportParams(by=[*DIMENSIONS, "person", "machine"], **scope))
    causes = yield from team_why(services, WhyParams(**scope))
    titles = {chat.session.id: chat.session.title for chat in causes.chats if chat.session}
    for subtotal in rows.subtotals:
        subtotal.title = titles.get(subtotal.keys.get("chat") or "")
    return page_of(params, rows, causes)

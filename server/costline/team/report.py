"""`report` for the whole team."""

from costline.protocol.report import Report, ReportParams
from costline.queries.dimensions import dimension_names
from costline.queries.report import report_of
from costline.runtime.jobs import Job
from costline.runtime.services import Services
from costline.team.database import connected, snapshot
from costline.team.selection import TeamSelection


def team_report(services: Services, scope: ReportParams) -> Job[Report]:
    names = dimension_names(scope.by)
    with connected(services.config.team) as connection, snapshot(connection):
        selection = TeamSelection(services, connection, scope)
        selection.load(names, selection.period)
    found = yield from report_of(selection, names)
    found.machines = selection.machines
    return found

"""`costline why [PERIOD]`."""

from costline.cli.options import add_formats, add_period, add_team, nothing_found, print_json, scope_of, scope_parser
from costline.cli.running import columns, print_lines, started, visible_rows, with_progress
from costline.protocol.listings import WhyParams
from costline.queries.why import why
from costline.render.terminal.plain import why_report


def run(arguments: list[str]) -> int:
    command = scope_parser("why")
    add_period(command)
    command.add_argument("--as-model", metavar="ID", help="also price the same tokens at this model's rates")
    add_team(command)
    add_formats(command, json="print the result of costline/why")
    command.set_defaults(target=None, subscription=None)
    options = command.parse_args(arguments)
    scope = scope_of(options, WhyParams)
    with started() as services:
        if options.team:
            from costline.team.why import team_why

            found = with_progress(team_why(services, scope))
        else:
            found = with_progress(why(services, scope))
        if options.json:
            print_json(found)
        elif found.total.label == "absent" and not found.notes:
            print(nothing_found("calls", scope))
        else:
            print_lines(why_report(found, columns(100), visible_rows()))
    return 0

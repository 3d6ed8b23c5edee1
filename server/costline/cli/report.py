"""`costline report [DIMENSION]`."""

import sys

from costline.cli.options import add_formats, print_json, scope_of, scope_parser
from costline.cli.running import columns, print_lines, started, with_progress
from costline.protocol.listings import Report
from costline.protocol.requests import ReportParams
from costline.queries.dimensions import DIMENSIONS
from costline.queries.listings import report


def _print_table(found: Report, by: str) -> None:
    from costline.render.listings import report_table
    from costline.render.terminal.cells import styled, wrap

    room = columns(120)
    notes = f"{' '.join(found.notes)} See `costline doctor`." if found.notes else ""
    empty = [] if found.rows else ["No calls were found. `costline doctor` shows where costline looks."]
    table = report_table(found, DIMENSIONS[by].heading, DIMENSIONS[by].is_folder, room) if found.rows else []
    print_lines(table + styled((line for text in (*empty, notes) if text for line in wrap(text, room)), "muted"))


def run(arguments: list[str]) -> int:
    command = scope_parser("report")
    command.add_argument("by", nargs="?", default="daily", choices=list(DIMENSIONS), help="(default: daily)")
    add_formats(command, json="print the result of costline/report", csv="print the rows, without the total")
    options = command.parse_args(arguments)
    scope = scope_of(options, ReportParams)
    with started() as services:
        found = with_progress(report(services, scope))
        if options.json:
            print_json(found)
        elif options.csv:
            from costline.render.spreadsheet import TOTALS_HEADINGS, totals_cells, write_csv

            write_csv(
                sys.stdout, ("key", *TOTALS_HEADINGS), ((row.key, *totals_cells(row.totals)) for row in found.rows)
            )
        else:
            _print_table(found, scope.by)
    return 0

"""`costline report [DIMENSIONS] [PERIOD]`."""

import argparse
import sys

from msgspec import UNSET

from costline.cli.options import (
    add_formats,
    add_period,
    add_team,
    nothing_found,
    parse_in_any_order,
    print_json,
    scope_of,
    scope_parser,
)
from costline.cli.running import columns, print_lines, started, with_progress
from costline.model.errors import UserError
from costline.protocol.report import Report, ReportParams
from costline.queries.dimensions import DIMENSIONS, SHORT_FORMS
from costline.queries.period import typed_period
from costline.queries.report import report
from costline.runtime.services import Services


def _print_table(found: Report, scope: ReportParams) -> None:
    from costline.render.listings import report_table
    from costline.render.terminal.cells import styled, wrap

    room = columns(120)
    if found.machines is UNSET:
        remarks = [] if found.rows else [nothing_found("calls", scope)]
        if found.notes:
            remarks.append(f"{' '.join(found.notes)} See `costline doctor`.")
    else:
        # `doctor` knows only this machine, so it cannot explain a team's report.
        remarks = found.notes if found.rows else ["None of the team's calls match.", *found.notes]
    table = report_table(found, room) if found.rows else []
    print_lines(table + styled((line for remark in remarks for line in wrap(remark, room)), "muted"))


def _print_csv(found: Report) -> None:
    from costline.render.spreadsheet import TOTALS_HEADINGS, totals_cells, write_csv

    # With one dimension, `key` says it all.
    dimensions = found.by if len(found.by) > 1 else []
    rows = ((row.key, *totals_cells(row.totals), *(row.keys[name] for name in dimensions)) for row in found.rows)
    write_csv(sys.stdout, ("key", *TOTALS_HEADINGS, *dimensions), rows)
    if found.machines is not UNSET:
        print(*found.notes, file=sys.stderr)


def _print_page(services: Services, scope: ReportParams, *, is_for_team: bool) -> None:
    if is_for_team:
        from costline.team.page import team_page

        print(with_progress(team_page(services, scope)))
    else:
        from costline.queries.period_page import period_page

        print(with_progress(period_page(services, scope)))


def _is_period(word: str) -> bool:
    try:
        typed_period(period=word, since=None, until=None, timezone=None)
    except UserError:
        return False
    return True


def _sort_out_words(command: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Either word can be left out, so a single one may be the dimensions or the period."""
    word = options.dimensions
    if word is not None and options.period is None:
        names_dimension = word in DIMENSIONS or word in SHORT_FORMS
        # `week` and `month` can be either. They are the period only if the dimensions are given as an option.
        # No dimension begins with a digit, so `2026-13` is a wrong period and gets a period's error.
        is_meant_as_period = _is_period(word) or word[:1].isdigit()
        if is_meant_as_period and (options.by is not None or not names_dimension):
            options.period, word = word, None
    if word is not None and options.by is not None:
        command.error(f"{word!r} is no period, and --by already gives the dimensions")
    typed = options.by if options.by is not None else word
    options.by = ["day"] if typed is None else [name.strip() for name in typed.split(",")]


def run(arguments: list[str]) -> int:
    command = scope_parser("report")
    about = f"one or more of {', '.join(DIMENSIONS)}, with commas; or daily, weekly or monthly (default: day)"
    command.add_argument("dimensions", nargs="?", metavar="DIMENSIONS", help=about)
    add_period(command)
    command.add_argument("--by", metavar="DIMENSIONS", help="the same as the first word, such as branch,model")
    add_team(command)
    add_formats(
        command,
        json="print the result of costline/report",
        csv="print the rows, without totals",
        html="print a self-contained page: cost by day, why, and the chats",
    )
    options = parse_in_any_order(command, arguments)
    _sort_out_words(command, options)
    scope = scope_of(options, ReportParams)
    with started() as services:
        if options.html:
            _print_page(services, scope, is_for_team=options.team)
            return 0
        if options.team:
            from costline.team.report import team_report

            found = with_progress(team_report(services, scope))
        else:
            found = with_progress(report(services, scope))
        if options.json:
            print_json(found)
        elif options.csv:
            _print_csv(found)
        else:
            _print_table(found, scope)
    return 0

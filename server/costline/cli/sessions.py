"""`costline sessions`."""

import sys
from datetime import UTC, datetime

from costline.cli.options import add_formats, print_json, scope_of, scope_parser
from costline.cli.running import columns, print_lines, started, with_progress
from costline.protocol.listings import Sessions
from costline.protocol.requests import ScopeParams
from costline.queries.listings import sessions
from costline.queries.period import Period


def _print_csv(listing: Sessions) -> None:
    from costline.render.spreadsheet import TOTALS_HEADINGS, totals_cells, write_csv

    headings = "id", "agent", "updated", "cwd", "title", "gone", "subagents", "directUsd", *TOTALS_HEADINGS
    rows = []
    for each in listing.sessions:
        if chat := each.session:
            updated = chat.updated and f"{datetime.fromtimestamp(chat.updated / 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"
            about = chat.id, chat.agent, updated, chat.cwd, chat.title, str(chat.gone).lower(), each.subagents
            rows.append((*about, each.direct.usd, *totals_cells(each.inclusive)))
    write_csv(sys.stdout, headings, rows)


def run(arguments: list[str]) -> int:
    command = scope_parser("sessions")
    add_formats(command, json="print the result of costline/sessions", csv="print one row per chat")
    options = command.parse_args(arguments)
    scope = scope_of(options, ScopeParams)
    with started() as services:
        listing = with_progress(sessions(services, scope))
        if options.json:
            print_json(listing)
        elif options.csv:
            _print_csv(listing)
        elif not listing.sessions:
            print("No chats were found. `costline doctor` shows where costline looks.")
        else:
            from costline.render.listings import sessions_table

            print_lines(sessions_table(listing, Period(None, None, scope.timezone).zone, columns(140)))
    return 0

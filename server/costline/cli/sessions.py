"""`costline sessions`."""

import argparse
import sys
from datetime import UTC, datetime

from costline.cli.options import add_formats, add_period, nothing_found, print_json, scope_of, scope_parser
from costline.cli.running import columns, print_lines, started, with_progress
from costline.protocol.listings import Sessions
from costline.protocol.requests import SessionsParams
from costline.queries.listings import sessions
from costline.queries.period import time_zone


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


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, but got {text!r}")
    return int(text)


def run(arguments: list[str]) -> int:
    command = scope_parser("sessions")
    add_period(command)
    command.add_argument("--sort", choices=("time", "cost"), default="time", help="newest or most expensive first")
    command.add_argument("--limit", type=_positive, metavar="N", help="only the first N")
    add_formats(command, json="print the result of costline/sessions", csv="print one row per chat")
    options = command.parse_args(arguments)
    scope = scope_of(options, SessionsParams)
    with started() as services:
        listing = with_progress(sessions(services, scope))
        if options.json:
            print_json(listing)
        elif options.csv:
            _print_csv(listing)
        elif not listing.sessions:
            print(nothing_found("chats", scope))
        else:
            from costline.render.listings import sessions_table

            print_lines(sessions_table(listing, time_zone(scope.timezone), columns(140)))
    return 0

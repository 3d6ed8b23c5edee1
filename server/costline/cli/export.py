"""`costline export`."""

import sys

from msgspec.structs import astuple, fields

from costline.cli.options import add_formats, add_period, scope_of, scope_parser, write_json
from costline.cli.running import started, with_progress
from costline.protocol.listings import ExportRow
from costline.protocol.report import ScopeParams
from costline.protocol.wire import encode
from costline.queries.export import rows_of
from costline.queries.selection import select_for_trees


def run(arguments: list[str]) -> int:
    command = scope_parser("export")
    add_period(command)
    add_formats(command, json="print JSON Lines (the default)", csv="print CSV")
    options = command.parse_args(arguments)
    scope = scope_of(options, ScopeParams)
    with started() as services:
        selection = with_progress(select_for_trees(services, scope))
        trees = with_progress(selection.trees())
        if options.csv:
            from costline.render.spreadsheet import write_csv

            rows = (astuple(row) for tree in trees for row in rows_of(tree, selection))
            write_csv(sys.stdout, [field.encode_name for field in fields(ExportRow)], rows)
        else:
            for tree in trees:
                write_json(b"".join([encode(row) + b"\n" for row in rows_of(tree, selection)]))
    return 0

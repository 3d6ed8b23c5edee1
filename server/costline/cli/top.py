"""`costline top`."""

import gc
import sys

from costline.cli.options import add_formats, parser, print_json
from costline.cli.running import columns, print_lines, started, with_progress


def run(arguments: list[str]) -> int:
    command = parser("top")
    add_formats(command, json="print the result of costline/overview")
    options = command.parse_args(arguments)
    if sys.stdin.isatty() and sys.stdout.isatty() and not options.json:
        from costline.tui.app import Watch

        gc.enable()
        app = Watch(target=None)
        app.run()
        return app.return_code or 0

    from costline.queries.overview import OverviewContext
    from costline.render.terminal.overview import overview_report

    with started() as services:
        context = OverviewContext(services)
        with_progress(context.update())
        with_progress(context.save())
        if options.json:
            print_json(context.overview())
        else:
            print_lines(overview_report(context.overview(), columns(120)))
    return 0

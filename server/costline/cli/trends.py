"""`costline trends [TARGET]`."""

from costline.cli.chats import open_chat
from costline.cli.options import add_formats, chat_parser, print_json
from costline.cli.running import columns, print_lines, started, with_progress
from costline.views.draw.plain import trends_report
from costline.views.view import View


def run(arguments: list[str]) -> int:
    command = chat_parser("trends")
    add_formats(command, json="print the payload of costline/trends")
    options = command.parse_args(arguments)
    with started() as engine:
        view = View(with_progress(open_chat(engine, options.target, detailed=True)))
        if options.json:
            print_json(view.trends())
        else:
            print_lines(trends_report(view.series(), view.title, columns(80)))
    return 0

"""`costline trends [TARGET]`."""

from costline.cli.chats import open_chat
from costline.cli.options import add_formats, chat_parser, print_json
from costline.cli.running import columns, print_lines, started, with_progress
from costline.queries.detail import SessionDetail
from costline.render.terminal.plain import trends_report


def run(arguments: list[str]) -> int:
    command = chat_parser("trends")
    add_formats(command, json="print the payload of costline/trends")
    options = command.parse_args(arguments)
    with started() as services:
        view = SessionDetail(with_progress(open_chat(services, options.target, detailed=True)))
        if options.json:
            print_json(view.trends())
        else:
            print_lines(trends_report(view.series(), view.title, columns(80)))
    return 0

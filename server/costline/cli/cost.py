"""`costline cost [TARGET]`."""

from costline.cli.chats import open_chat
from costline.cli.options import add_formats, chat_parser, print_json
from costline.cli.running import columns, print_lines, started, with_progress
from costline.queries.detail import SessionDetail
from costline.render.terminal.plain import cost_report


def run(arguments: list[str]) -> int:
    command = chat_parser("cost")
    add_formats(command, json="print the result of costline/cost", html="print a self-contained page with the charts")
    options = command.parse_args(arguments)
    with started() as services:
        view = SessionDetail(with_progress(open_chat(services, options.target, detailed=True)))
        if options.json:
            print_json(view.cost())
        elif options.html:
            from costline.queries.page import chat_page

            print(with_progress(chat_page(view)))
        else:
            print_lines(cost_report(view.breakdown(), min(columns(80), 120)))
    return 0

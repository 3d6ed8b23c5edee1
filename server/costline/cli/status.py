"""`costline status [TARGET]`."""

from costline.cli.chats import open_chat
from costline.cli.options import add_formats, chat_parser, print_json
from costline.cli.running import started, with_progress
from costline.queries.status import status


def run(arguments: list[str]) -> int:
    command = chat_parser("status")
    add_formats(
        command, json="print the payload of costline/status", tmux="print text that is safe in tmux's status line"
    )
    options = command.parse_args(arguments)
    with started() as services:
        found = status(with_progress(open_chat(services, options.target)))
        if options.json:
            print_json(found)
        else:
            print(found.text.replace("#", "##") if options.tmux else found.text)
    return 0

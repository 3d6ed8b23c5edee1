"""`costline status [TARGET]`."""

import argparse
from typing import get_args

from costline.cli.chats import open_chat
from costline.cli.options import add_formats, chat_parser, print_json
from costline.cli.running import started, with_progress
from costline.queries.status import Layout, status
from costline.settings.config import SegmentName


def _segment_names(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in get_args(SegmentName):
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(get_args(SegmentName))}")
    return names


def _cells(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a number of columns, such as 40")
    return int(text)


def run(arguments: list[str]) -> int:
    command = chat_parser("status")
    command.add_argument(
        "--segments", type=_segment_names, metavar="NAMES", help=f"some of {', '.join(get_args(SegmentName))}"
    )
    command.add_argument("--width", type=_cells, metavar="COLUMNS", help="drop the least important segments to fit")
    add_formats(
        command, json="print the payload of costline/status", tmux="print text that is safe in tmux's status line"
    )
    options = command.parse_args(arguments)
    layout = Layout.of(options.segments, options.width)
    with started() as services:
        context = with_progress(open_chat(services, options.target))
        if layout.segments:
            layout.prepare(context)
            with_progress(context.update())
        found = status(context, layout)
        if options.json:
            print_json(found)
        else:
            print(found.text.replace("#", "##") if options.tmux else found.text)
    return 0

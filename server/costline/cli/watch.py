"""`costline watch`."""

import gc
import sys

from costline.cli.options import chat_parser, target
from costline.model.errors import UserError


def run(arguments: list[str]) -> int:
    options = chat_parser("watch").parse_args(arguments)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("watch needs a terminal; `costline cost` and `costline trends` print the same as text")
    from costline.tui.app import Watch

    gc.enable()
    app = Watch(target(options.target))
    app.run()
    return app.return_code or 0

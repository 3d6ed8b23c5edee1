"""`costline watch`."""

import gc
import sys

from costline.cli.chats import find_seed
from costline.cli.options import chat_parser, target
from costline.cli.running import started, with_progress
from costline.model.errors import UserError
from costline.protocol.chat import Target


def run(arguments: list[str]) -> int:
    options = chat_parser("watch").parse_args(arguments)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("watch needs a terminal; `costline cost` and `costline trends` print the same as text")
    named = target(options.target)
    if named.session_id:
        # Refuse an unknown id now, and complete one that is given in part.
        with started() as services:
            seed = with_progress(find_seed(services, named.session_id))
        named = Target(file=seed.path) if seed else named
    from costline.tui.app import Watch

    gc.enable()
    app = Watch(named)
    app.run()
    return app.return_code or 0

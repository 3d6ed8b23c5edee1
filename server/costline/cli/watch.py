"""`costline watch`."""

import gc
import sys

from costline.chats.targets import resolve_typed, typed_target
from costline.cli.options import chat_parser
from costline.cli.running import started, with_progress
from costline.model.errors import UserError
from costline.protocol.chat import Target


def run(arguments: list[str]) -> int:
    options = chat_parser("watch").parse_args(arguments)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("watch needs a terminal; `costline cost` and `costline trends` print the same as text")
    with started() as services:
        named = typed_target(services, options.target)
        # Refuse an unknown id now, and complete one that is given in part.
        if named.session_id and (seed := with_progress(resolve_typed(services, named.session_id))):
            named = Target(file=seed.path)
    from costline.tui.app import Watch

    gc.enable()
    app = Watch(named)
    app.run()
    return app.return_code or 0

"""`costline budget [USD|off] [TARGET]`."""

import os
import re
import sys

from costline.cli.chats import open_chat
from costline.cli.options import TARGET_HELP, parser, print_json
from costline.cli.running import started, with_progress
from costline.limits.caps import Scope, set_cap
from costline.queries.context import SessionContext
from costline.queries.gate import budgets_view
from costline.runtime.jobs import finish


def _is_a_cap(text: str) -> bool:
    """A lone argument can be a cap or a target. What is neither gets the message for a bad cap."""
    if text.lower() in ("off", "none", "default") or re.fullmatch(r"\d{1,5}([.,]\d+)?", text):
        return True
    return not (os.path.lexists(text) or os.sep in text or re.fullmatch(r"[\w-]{6,}|.*\.[a-z]{2,}", text))


def run(arguments: list[str]) -> int:
    command = parser("budget")
    command.add_argument(
        "cap", nargs="?", metavar="USD|off|default", help="the new cap; 'default' goes back to the settings"
    )
    command.add_argument("target", nargs="?", metavar="TARGET", help=TARGET_HELP)
    command.add_argument("--day", action="store_true", help="set the daily cap across all agents, not one chat's")
    command.add_argument("--json", action="store_true", help="print the result of costline/budget")
    options = command.parse_args(arguments)
    cap, target = options.cap, options.target
    if cap == "day":  # As it is typed in the agents.
        cap, target, options.day = target, None, True
    if cap is not None and target is None and not _is_a_cap(cap):
        cap, target = None, cap
    scope: Scope = "day" if options.day else "chat"
    # Raising a cap must work even when a settings file is broken.
    with started(strict=cap is None) as services:
        if options.day and target is None:
            finish((context := SessionContext(services, None, cwd=os.getcwd())).update())
        else:
            context = with_progress(open_chat(services, target, may_be_new=cap is not None))
        if cap is not None:
            set_cap(services, scope, context.chat.names if context.chat else [], cap)
            finish(context.update())
        if context.chat and not context.node:
            print("costline: that chat has no file yet; the cap will hold once it has", file=sys.stderr)
        found = budgets_view(context)
        if options.json:
            print_json(found)
        else:
            print(found.text)
    return 0

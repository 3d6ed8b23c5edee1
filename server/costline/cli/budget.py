"""`costline budget [USD|+USD|off|default] [TARGET]`."""

import os
import re
import sys

from costline.cli.chats import open_chat
from costline.cli.options import TARGET_HELP, parser, print_json
from costline.cli.running import started, with_progress
from costline.model.caps import BudgetCommand, looks_like_a_change, parse_budget_command, scope_named
from costline.model.errors import UserError
from costline.queries.budgets import run_budget_command
from costline.queries.context import SessionContext


def run(arguments: list[str]) -> int:
    command_line = parser("budget")
    command_line.usage = "costline budget [--day | --week | --month] [--json] [--check] [USD|+USD|off|default] [TARGET]"
    command_line.add_argument(
        "words",
        nargs="*",
        metavar="CAP, TARGET",
        help=f"the new cap, where +2 adds to it and 'default' goes back to the settings; and {TARGET_HELP}",
    )
    for period in ("day", "week", "month"):
        command_line.add_argument(
            f"--{period}",
            action="append_const",
            dest="periods",
            const=period,
            help=f"the cap on each {period}'s spend across all agents, not one chat's",
        )
    command_line.add_argument("--json", action="store_true", help="print the result of costline/budget")
    command_line.add_argument("--check", action="store_true", help="exit with 1 if a cap is reached, for scripts")
    options = command_line.parse_intermixed_args(arguments)
    command, target = _command_and_target([*(options.periods or ()), *options.words])
    # Raising a cap must work even when a settings file is broken.
    with started(strict=command.change is None) as services:
        if command.scope in (None, "chat") or target is not None:
            context = with_progress(open_chat(services, target, may_be_new=command.change is not None))
        else:
            context = SessionContext(services, None, cwd=os.getcwd())
        found = with_progress(run_budget_command(context, command))
        if context.chat and not context.node:
            print("costline: that chat has no file yet; the cap will apply once it has", file=sys.stderr)
        if options.json:
            print_json(found)
        else:
            print(found.text)
    return 1 if options.check and any(budget.level == "error" for budget in found.budgets) else 0


def _command_and_target(words: list[str]) -> tuple[BudgetCommand, str | None]:
    others = [word for word in words if not scope_named(word)]
    if len(others) > 2:
        raise UserError(f"expected a cap and a target at most, but got {len(others)} arguments")
    target = others.pop() if len(others) == 2 or (others and _is_a_target(others[0])) else None
    return parse_budget_command(" ".join([*filter(scope_named, words), *others])), target


def _is_a_target(word: str) -> bool:
    """A lone argument can be a cap or a target. What is neither gets the message for a bad cap."""
    # The short id of a chat has eight characters, which can all be digits. It must not become a huge cap.
    if looks_like_a_change(word) and not re.fullmatch(r"[0-9]{8,}", word):
        return False
    is_id_or_file_name = re.fullmatch(r"[\w-]{6,}|.*\.[a-z]{2,}", word) is not None
    return is_id_or_file_name or os.sep in word or os.path.lexists(word)

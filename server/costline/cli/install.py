"""`costline install CLIENT...` and `costline install all`."""

import argparse
import os
import sys
from collections.abc import Callable

from costline.agents import AGENT_NAMES
from costline.chats.all_chats import scan_all_chats
from costline.cli.options import parser
from costline.cli.running import started, with_progress
from costline.install import CLIENTS, Installer, client_named, codex_footer, installer, is_found
from costline.model.errors import UserError
from costline.render.text import counted

ALL = "all"


def clients_parser(name: str, all_means: str) -> argparse.ArgumentParser:
    command = parser(name)
    described = f"{', '.join(CLIENTS)}, or {ALL}: {all_means}"
    command.add_argument(
        "clients", nargs="+", type=client_named, choices=(*CLIENTS, ALL), metavar="CLIENT", help=described
    )
    return command


def for_each(clients: list[str], action: Callable[[Installer], list[str]], unchanged: str) -> int:
    """One client's trouble does not keep the others from being done."""
    status = 0
    names = list(dict.fromkeys(clients))
    for name in names:
        try:
            lines = action(installer(name))
            if lines and len(names) > 1:
                lines = [f"{name}:", *(f"  {line}" for line in lines)]
            print("\n".join(lines or [f"{name}: {unchanged}"]), flush=True)
        except (UserError, OSError) as error:
            print(f"costline: {name}: {error}", file=sys.stderr)
            status = 1
    return status


def run(arguments: list[str]) -> int:
    command = clients_parser("install", all_means="each one that is on this machine")
    command.add_argument("--force", action="store_true", help="replace a status line that is already there")
    command.add_argument("--statusline", action="store_true", help="with codex: also set its experimental footer")
    options = command.parse_args(arguments)
    if options.statusline and {"codex", ALL}.isdisjoint(options.clients):
        command.error("--statusline goes with codex; other agents' status lines are set without it")

    def install(client: Installer) -> list[str]:
        changes = client.install(options.force)
        wants_footer = options.statusline and client is installer("codex")
        return [*changes, *codex_footer.install()] if wants_footer else changes

    is_all = ALL in options.clients
    clients = [name for name in CLIENTS if name in options.clients or is_found(name)] if is_all else options.clients
    if not clients:
        raise UserError(f"none of {', '.join(CLIENTS)} was found here; name one to set it up all the same")
    status = for_each(clients, install, "already installed; nothing changed")
    if is_all and (missing := [name for name in CLIENTS if name not in clients]):
        print(f"Not found on this machine: {', '.join(missing)}.")
    if status == 0 or is_all:
        _read_history()
    return status


def _read_history() -> None:
    """Agents delete their old files, so what they hold now is put in the ledger at once."""
    with started(strict=False) as services:
        if not any(os.path.isdir(root) for name in AGENT_NAMES for root in services.agent(name).roots):
            return
        held_before = books.calls if (books := services.ledger.books()) else 0
        chats = len(with_progress(scan_all_chats(services, needs_detail=True)).trees)
        books = services.ledger.books()
        if books and books.calls > held_before:
            print(f"Saved the history of {counted(chats, 'chat')} in the ledger; see `costline report`.")

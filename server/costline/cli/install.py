"""`costline install CLIENT...`."""

import argparse
import sys
from collections.abc import Callable

from costline.cli.options import parser
from costline.install import CLIENTS, Installer, installer
from costline.model.errors import UserError


def clients_parser(name: str) -> argparse.ArgumentParser:
    command = parser(name)
    command.add_argument("clients", nargs="+", choices=CLIENTS, metavar="CLIENT", help=", ".join(CLIENTS))
    return command


def for_each(clients: list[str], action: Callable[[Installer], list[str]], unchanged: str) -> int:
    """One client's trouble does not keep the others from being done."""
    status = 0
    for name in dict.fromkeys(clients):
        try:
            print("\n".join(action(installer(name)) or [f"{name}: {unchanged}"]))
        except (UserError, OSError) as error:
            print(f"costline: {name}: {error}", file=sys.stderr)
            status = 1
    return status


def run(arguments: list[str]) -> int:
    command = clients_parser("install")
    command.add_argument("--force", action="store_true", help="replace a status line that is already there")
    options = command.parse_args(arguments)
    return for_each(options.clients, lambda client: client.install(options.force), "already installed; nothing changed")

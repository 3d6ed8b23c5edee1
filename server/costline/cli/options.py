"""Arguments and output that several commands share."""

import argparse
import re
import sys
from typing import TypeVar

import msgspec

from costline.agents import AGENT_NAMES
from costline.cli import COMMANDS

Scope = TypeVar("Scope", bound=msgspec.Struct)

TARGET_HELP = "a session file, a session id or a folder (default: the chat last prompted in this folder)"


def parser(name: str) -> argparse.ArgumentParser:
    about = COMMANDS[name]
    return argparse.ArgumentParser(
        prog=f"costline {name}",
        description=f"{about[0].upper()}{about[1:]}.",
        # Given no width, argparse imports shutil and three compression libraries to ask for one.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=80),
    )


def chat_parser(name: str) -> argparse.ArgumentParser:
    command = parser(name)
    command.add_argument("target", nargs="?", metavar="TARGET", help=TARGET_HELP)
    return command


def scope_parser(name: str) -> argparse.ArgumentParser:
    command = parser(name)
    command.add_argument("--since", metavar="DAY", help="the first day, as YYYY-MM-DD")
    command.add_argument("--until", metavar="DAY", help="the last day")
    command.add_argument("--agent", choices=AGENT_NAMES)
    command.add_argument("--cwd", metavar="FOLDER", help="only chats in or under this folder")
    command.add_argument("--timezone", metavar="ZONE", help="such as Europe/Paris or UTC (default: local)")
    return command


def scope_of(options: argparse.Namespace, kind: type[Scope]) -> Scope:
    return kind(**{name: getattr(options, name) for name in kind.__struct_fields__})


def add_formats(command: argparse.ArgumentParser, **formats: str) -> None:
    group = command.add_mutually_exclusive_group()
    for name, about in formats.items():
        group.add_argument(f"--{name}", action="store_true", help=about)


def print_json(value: object) -> None:
    write_json(msgspec.json.encode(value) + b"\n")


def write_json(data: bytes) -> None:
    # JSON may hold the C1 control characters as they are, and some terminals obey them.
    sys.stdout.buffer.write(re.sub(rb"\xc2([\x80-\x9f])", lambda found: b"\\u%04x" % found[1][0], data))

"""Arguments and output that several commands share."""

import argparse
import re
import sys
from typing import TYPE_CHECKING, TypeVar

import msgspec

from costline.agents import AGENT_NAMES
from costline.cli import COMMANDS
from costline.protocol.wire import encode

if TYPE_CHECKING:
    from costline.protocol.report import ScopeParams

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
    command.add_argument("--since", metavar="PERIOD", help="from the start of this day or period")
    command.add_argument("--until", metavar="PERIOD", help="to the end of this day or period")
    command.add_argument("--project", help="a repository with its worktrees: a name, or any folder in it such as .")
    command.add_argument("--branch", help="a git branch, or a pattern such as 'fix/*'")
    command.add_argument("--model", help="a model's id, or a part of one such as opus")
    command.add_argument("--agent", choices=AGENT_NAMES)
    command.add_argument("--cwd", metavar="FOLDER", help="only chats in or under this folder")
    command.add_argument("--timezone", metavar="ZONE", help="such as Europe/Paris or UTC (default: local)")
    return command


def add_period(command: argparse.ArgumentParser) -> None:
    about = "such as today, yesterday, tuesday, 7d, week, last-month, 2026-12 or mon..thu (default: all time)"
    command.add_argument("period", nargs="?", metavar="PERIOD", help=about)


def add_team(command: argparse.ArgumentParser) -> None:
    command.add_argument("--team", action="store_true", help="for every machine that syncs to the team's database")


def parse_in_any_order(command: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """Words can come between the options. The parser that allows it is slow, so it is only the second try."""
    options, left_over = command.parse_known_args(arguments)
    return command.parse_intermixed_args(arguments) if left_over else options


def scope_of(options: argparse.Namespace, kind: type[Scope]) -> Scope:
    return kind(**{name: getattr(options, name) for name in kind.__struct_fields__})


def nothing_found(things: str, scope: "ScopeParams") -> str:
    is_narrowed = any((scope.period, scope.since, scope.until, scope.project, scope.branch, scope.model, scope.cwd))
    if is_narrowed:
        return f"No {things} match that period and those options."
    return f"No {things} were found. `costline doctor` shows where costline looks."


def add_formats(command: argparse.ArgumentParser, **formats: str) -> None:
    group = command.add_mutually_exclusive_group()
    for name, about in formats.items():
        group.add_argument(f"--{name}", action="store_true", help=about)


def print_json(value: object) -> None:
    write_json(encode(value) + b"\n")


def write_json(data: bytes) -> None:
    # JSON may hold the C1 control characters as they are, and some terminals obey them.
    sys.stdout.buffer.write(re.sub(rb"\xc2([\x80-\x9f])", lambda found: b"\\u%04x" % found[1][0], data))

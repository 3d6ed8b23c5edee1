"""Reading the user's price file, and saying where it is wrong."""

import os
import re
import stat
import tomllib

from costline.model.errors import UserError
from costline.pricing.entries import Entry, entry
from costline.pricing.schema import Decimals, Fault, KeyPath, check

LIMIT = 2**20


def read(file: str) -> str:
    try:
        # Without O_NONBLOCK, opening a named pipe waits for a writer.
        with open(file, encoding="utf-8-sig", opener=_open_without_waiting) as stream:
            found = os.fstat(stream.fileno())
            if not stat.S_ISREG(found.st_mode) or found.st_size > LIMIT:
                raise UserError(f"{file}: expected a regular file of at most 1 MiB")
            return stream.read()
    except OSError as error:
        raise UserError(f"{file}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{file}: expected UTF-8 text; save it again in that encoding") from None


def _open_without_waiting(file: str, flags: int) -> int:
    return os.open(file, flags | getattr(os, "O_NONBLOCK", 0))


def parse(file: str, text: str) -> dict[tuple[str, str], Entry]:
    """The file's entries by section and id."""
    try:
        document = tomllib.loads(text, parse_float=Decimals)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}: not valid TOML: {error}") from None
    try:
        check(document)
    except Fault as fault:
        key = ".".join(part if part.isprintable() else repr(part) for part in fault.path if isinstance(part, str))
        raise UserError(f"{file}, line {_line_of(text, fault.path)}: {key}: {fault.problem}") from None
    entries = [(section, entry(fields)) for section, tables in document.items() for fields in tables]
    return {(section, model): found for section, found in entries for model in found.ids}


def _line_of(text: str, path: KeyPath) -> int:
    """The line of a key, or else of the nearest table around it. tomllib keeps no positions."""
    lines: dict[KeyPath, int] = {(): 1}
    latest: dict[KeyPath, int] = {}  # The last index of each array of tables.
    table: KeyPath = ()
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"""\s*(\[\[?)([\w\s."'-]+)\]\]?\s*(#|$)""", line):
            table, names = (), _names(header[2])
            for depth, name in enumerate(names, 1):
                table = (*table, name)
                lines.setdefault(table, number)
                if header[1] == "[[" and depth == len(names):
                    latest[table] = latest.get(table, -1) + 1
                if table in latest:
                    table = (*table, latest[table])
            lines.setdefault(table, number)
        elif key := re.match(r"""([\w\s."'-]+)=""", line):
            lines.setdefault((*table, *_names(key[1])), number)
    return next(lines[path[:length]] for length in range(len(path), -1, -1) if path[:length] in lines)


def _names(dotted: str) -> list[str]:
    return [name.strip(" \t\"'") for name in dotted.split(".")]

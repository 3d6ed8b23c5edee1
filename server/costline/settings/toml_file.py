"""Reads every TOML file that costline opens: within fixed limits, and with errors that name the file, line and key.

Import this module only once a file is known to exist, as the TOML parser is slow to import.
"""

import os
import re
import stat
import tomllib
from collections.abc import Callable
from typing import Any

from costline.model.errors import UserError
from costline.settings.checks import Check, Fault, KeyPath

KIB = 1024
MIB = 1024 * KIB

# tomllib's time and memory grow with the square of a dotted key's length: a key of 60 kB takes gigabytes.
MOST_KEY_PARTS = 16

# Every closing quote is optional, so that a search never fails after a long scan and starts again.
_STRING_OR_COMMENT = re.compile(
    r"""
      (?P<multiline> "{3} (?: [^"\\] | \\[\s\S] | "(?!"") )*+ "{0,5}  |  '{3} (?: [^'] | '(?!'') )*+ '{0,5} )
    | (?P<string> " (?: [^"\\\n] | \\. )*+ "?  |  ' [^'\n]*+ '? )
    | \# .*
    """,
    re.VERBOSE,
)
_TOO_MANY_PARTS = re.compile(rf"(?:\.[^.=,\n]*+){{{MOST_KEY_PARTS}}}")


def read_text(path: str, largest: int = MIB) -> str:
    """The file's text with plain line ends. Raises UserError unless it is a regular file of at most `largest` bytes."""
    try:
        with open(path, "rb", opener=_open_without_waiting) as file:
            is_regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            content = file.read(largest + 1) if is_regular else None
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from None
    if content is None or len(content) > largest:
        limit = f"{largest // MIB} MiB" if largest >= MIB else f"{largest // KIB} KiB"
        raise UserError(f"{path}: expected a regular file of at most {limit}")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise UserError(f"{path}: expected UTF-8 text; save it again in that encoding") from None


def _open_without_waiting(path: str, flags: int) -> int:
    # Without O_NONBLOCK, opening a named pipe waits for a writer.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def parse(
    path: str, text: str, check: Check | None = None, parse_float: Callable[[str], Any] = float
) -> dict[str, Any]:
    """The document in `text`. Raises UserError if it is not TOML, or fails `check`. `path` is for the message."""
    outline = _STRING_OR_COMMENT.sub(_harmless, text)
    if long_key := _TOO_MANY_PARTS.search(outline):
        line = outline.count("\n", 0, long_key.start()) + 1
        raise UserError(f"{path}, line {line}: expected a key of at most {MOST_KEY_PARTS} dotted parts")
    try:
        document = tomllib.loads(text, parse_float=parse_float)
    except RecursionError:
        raise UserError(f"{path}: not valid TOML: its lists or tables are nested too deeply") from None
    except ValueError as error:
        raise UserError(f"{path}: not valid TOML: {error}") from None
    try:
        if check:
            check(document, ())
    except Fault as fault:
        raise UserError(f"{path}, line {_line_of(fault.path, outline)}: {fault}") from None
    return document


def _harmless(found: re.Match[str]) -> str:
    """What stands for a string or comment in a file's outline: nothing that looks like a key, on the same lines."""
    if found["multiline"]:
        return "\n" * found[0].count("\n")
    if found["string"]:
        return re.sub(r"[^\w-]", "_", found[0][1:-1])
    return ""


def _line_of(wanted: KeyPath, outline: str) -> int:
    """The line of a key, or else of the nearest table around it. tomllib keeps no positions."""
    first_lines: dict[KeyPath, int] = {}
    last_indexes: dict[KeyPath, int] = {}  # Of each list of tables.
    table: KeyPath = ()
    for number, line in enumerate(outline.split("\n"), start=1):
        if header := re.fullmatch(r"(\[\[?)([\w\s.-]+)\]\]?", line.strip()):
            table = _table_path(_names(header[2]), is_list_item=header[1] == "[[", last_indexes=last_indexes)
            path = table
        elif key := re.match(r"([\w\s.-]+)=", line):
            path = (*table, *_names(key[1]))
        else:
            continue
        for length in range(1, len(path) + 1):
            first_lines.setdefault(path[:length], number)
    while wanted and wanted not in first_lines:
        wanted = wanted[:-1]
    return first_lines.get(wanted, 1)


def _table_path(names: list[str], *, is_list_item: bool, last_indexes: dict[KeyPath, int]) -> KeyPath:
    """Where a header's table is. A name that is a list of tables stands for the list's last item so far."""
    path: KeyPath = ()
    for depth, name in enumerate(names, start=1):
        path = (*path, name)
        if is_list_item and depth == len(names):
            last_indexes[path] = last_indexes.get(path, -1) + 1
        if path in last_indexes:
            path = (*path, last_indexes[path])
    return path


def _names(dotted_key: str) -> list[str]:
    return [name.strip() for name in dotted_key.split(".")]

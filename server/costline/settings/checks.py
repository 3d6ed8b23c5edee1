"""Checks from which the description of a valid settings or price file is put together.

A check takes a value and the path of its key, and raises a Fault at the first thing that is wrong. It knows nothing of
files or lines: `toml_file` adds those to the message.
"""

from collections.abc import Callable, Collection, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from msgspec import Struct, structs

KeyPath = tuple[str | int, ...]  # A number is a position in a list of tables.
Check = Callable[[Any, KeyPath], None]

_LONGEST_QUOTATION = 80


class Fault(Exception):
    def __init__(self, path: KeyPath, problem: str) -> None:
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        names = [name if name.isprintable() else repr(name) for name in self.path if isinstance(name, str)]
        key = ".".join(names)[:_LONGEST_QUOTATION]
        return f"{key}: {self.problem}" if key else self.problem


def _described(found: object) -> str:
    if isinstance(found, dict):
        return "a table"
    if isinstance(found, list):
        items = ["a list" if isinstance(item, list) else _described(item) for item in found[:_LONGEST_QUOTATION]]
        return f"[{', '.join(items)}]"
    if isinstance(found, bool):
        return "true" if found else "false"
    if isinstance(found, int) and found.bit_length() > 64:
        return "a huge number"  # Python refuses to print the very largest.
    if type(found) is str:
        return f"the text {found!r}"
    return str(found)


def value(expected: str, is_valid: Callable[[Any], object]) -> Check:
    """`expected` completes the sentence "expected ..., found ..."."""

    def check(found: object, path: KeyPath) -> None:
        if not is_valid(found):
            raise Fault(path, f"expected {expected}, found {_described(found)[:_LONGEST_QUOTATION]}")

    return check


def one_of(names: Collection[str]) -> Check:
    return value(f"one of {', '.join(names)}", lambda found: isinstance(found, str) and found in names)


def list_of(expected: str, is_valid_item: Callable[[Any], object]) -> Check:
    """A list of at least one item."""
    return value(expected, lambda found: isinstance(found, list) and found and all(map(is_valid_item, found)))


def table(*, required: Mapping[str, Check] = {}, optional: Mapping[str, Check] = {}) -> Check:
    """An unknown key is refused: ignoring a misspelt one could mean a cap or a price that never applies."""
    checks = {**required, **optional}
    check_is_table = value("a table", lambda found: isinstance(found, dict))

    def check(fields: Any, path: KeyPath) -> None:
        check_is_table(fields, path)
        for key, found in fields.items():
            if key not in checks:
                raise Fault((*path, key), f"unknown key; expected one of {', '.join(checks)}")
            checks[key](found, (*path, key))
        for key in required:
            if key not in fields:
                raise Fault((*path, key), f"missing; expected all of {', '.join(required)}")

    return check


def tables(*, each: Check, together: Check) -> Check:
    """A list of `[[tables]]`. `together` gets the whole list, once each table in it is known to be valid."""

    def check(found: Any, path: KeyPath) -> None:
        header = ".".join(name for name in path if isinstance(name, str))
        list_of(f"one or more [[{header}]] tables", lambda item: isinstance(item, dict))(found, path)
        for index, fields in enumerate(found):
            each(fields, (*path, index))
        together(found, path)

    return check


def of_type(kind: Any, special: Mapping[Any, Check]) -> Check:
    """The check that a type annotation implies, so that a new plain setting is one field of a Struct.

    `special` has the checks for types other than Structs, literals, `bool` and `str`.
    """
    if kind in special:
        return special[kind]
    if kind is bool:
        return value("true or false", lambda found: isinstance(found, bool))
    if kind is str:
        return value("text in quotes", lambda found: isinstance(found, str))
    if get_origin(kind) is Literal:
        return one_of(get_args(kind))
    if get_origin(kind) in (UnionType, Union):
        # TOML has no null, so None can only be a default.
        (written,) = (option for option in get_args(kind) if option is not NoneType)
        return of_type(written, special)
    assert issubclass(kind, Struct), f"no check is known for {kind}"
    return table(optional={field.name: of_type(field.type, special) for field in structs.fields(kind)})

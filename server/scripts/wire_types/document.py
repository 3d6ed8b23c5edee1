"""The type blocks of protocol.md.

A block follows a line such as `<!-- methods: subscribe unsubscribe -->` or `<!-- types: Target -->`. It gives what the
line names, and every type that this needs and no earlier block has given.
"""

import json
import re
import textwrap
import types
import typing
from typing import Annotated, Any, Literal, get_args, get_origin

from msgspec import UnsetType
from msgspec.structs import FieldInfo, fields

from wire_types.catalogue import (
    ALIASES,
    NOTIFICATIONS,
    REQUESTS,
    STRUCTS,
    choices,
    field_comments,
    has_fields,
    is_required,
    is_struct,
)

_BLOCK = re.compile(r"(?P<opening><!-- (?P<subject>methods|types): (?P<names>.*?) -->\n```ts\n).*?```", re.DOTALL)
_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null", None: "null"}
_WIDTH = 120


def with_current_types(document: str) -> str:
    declarations = _Declarations()

    def rewritten(block: re.Match[str]) -> str:
        lines = declarations.block(block["subject"], block["names"].split())
        return block["opening"] + "".join(f"{line}\n" for line in lines) + "```"

    return _BLOCK.sub(rewritten, document)


class _Declarations:
    """Writes types in the style of TypeScript, each once, in the first block that mentions it."""

    def __init__(self) -> None:
        self._mentioned: set[Any] = set()
        self._undeclared: list[Any] = []

    def block(self, subject: str, names: list[str]) -> list[str]:
        lines = []
        for name in names:
            if subject == "types":
                self._mention(STRUCTS[name])
            else:
                lines += self._signatures(f"costline/{name}")
        if lines and self._undeclared:
            lines.append("")
        while self._undeclared:
            kind = self._undeclared.pop(0)
            lines += self._interface(kind) if is_struct(kind) else _alias(kind)
        return lines

    def _signatures(self, method: str) -> list[str]:
        lines = []
        if signature := REQUESTS.get(method):
            lines.append(f"request {method}({self._spell(signature.params)}): {self._spell(signature.result)}")
        if method in NOTIFICATIONS:
            lines.append(f"notification {method}({self._spell(NOTIFICATIONS[method])})")
        return lines

    def _mention(self, kind: Any) -> None:
        if kind not in self._mentioned:
            self._mentioned.add(kind)
            self._undeclared.append(kind)

    def _spell(self, kind: Any) -> str:
        origin, parts = get_origin(kind), get_args(kind)
        if is_struct(kind) or (origin in (Literal, Annotated) and kind in ALIASES):
            self._mention(kind)
            return ALIASES.get(kind) or str(kind.__name__)
        if origin is Literal:
            return " | ".join(map(json.dumps, parts))
        if origin in (typing.Union, types.UnionType):
            return " | ".join(self._spell(part) for part in parts if part is not UnsetType)
        if origin is Annotated:
            return self._spell(parts[0])
        if origin is dict:
            return f"Record<string, {self._spell(parts[1])}>"
        if origin is list:
            item = self._spell(parts[0])
            return f"({item})[]" if " " in item else f"{item}[]"
        return _SCALARS[kind]

    def _member(self, struct: Any, field: FieldInfo) -> str:
        if is_required(struct, field):
            return f"{field.encode_name}: {self._spell(field.type)}"
        default = f" = {json.dumps(field.default)}" if isinstance(field.default, str | int) else ""
        return f"{field.encode_name}?: {self._spell(field.type)}{default}"

    def _interface(self, struct: Any) -> list[str]:
        """Members share a line, except that one with a comment has a line to itself."""
        about = [f"// {line}" for line in textwrap.wrap(" ".join((struct.__doc__ or "").split()), _WIDTH - 3)]
        base = f" extends {self._spell(struct.__base__)}" if has_fields(struct.__base__) else ""
        opening = f"interface {struct.__name__}{base} {{"
        comments = field_comments(struct)
        lines = [""]
        for field in fields(struct):
            if field.name not in comments:
                continue  # It is the base's.
            member = self._member(struct, field)
            if comment := comments[field.name]:
                lines += [f" {member};  // {comment}", ""]
            elif len(lines[-1]) + len(member) + 3 > _WIDTH:
                lines.append(f" {member};")
            else:
                lines[-1] += f" {member};"
        body = [f" {line}" for line in lines if line]
        fits_one_line = len(body) < 2 and not any(comments.values()) and len(opening + lines[0]) < _WIDTH
        if fits_one_line:
            return [*about, f"{opening}{lines[0].rstrip(';')} }}"]
        return [*about, opening, *body, "}"]


def _alias(kind: Any) -> list[str]:
    text = f"type {ALIASES[kind]} = {' | '.join(map(json.dumps, choices(kind)))}"
    return textwrap.wrap(text, _WIDTH, subsequent_indent="  ")

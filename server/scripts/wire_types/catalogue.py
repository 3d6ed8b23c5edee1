"""Every method and wire type that the server has, found from its handlers' annotations."""

import ast
import inspect
import sys
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin

from msgspec import UNSET, Struct
from msgspec.structs import FieldInfo, fields

from costline.agents import AGENT_NAMES
from costline.model.agent_name import AgentName
from costline.protocol.initialize import Options
from costline.protocol.report import Dimension, Grouping
from costline.protocol.requests import TopicName, ViewName
from costline.queries.dimensions import DIMENSIONS, SHORT_FORMS
from costline.render.terminal.views import VIEW_NAMES
from costline.rpc import methods
from costline.rpc.topics import TOPICS


class Signature(NamedTuple):
    params: Any
    result: Any


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def has_fields(kind: Any) -> bool:
    return is_struct(kind) and bool(fields(kind))


def _parts(kind: Any) -> Iterator[Any]:
    """A type and all that it is made of."""
    yield kind
    inner_kinds = [field.type for field in fields(kind)] if is_struct(kind) else get_args(kind)
    for inner in inner_kinds:
        yield from _parts(inner)


def _structs_within(*kinds: Any) -> dict[str, type[Struct]]:
    return {part.__name__: part for kind in kinds for part in _parts(kind) if is_struct(part)}


REQUESTS = {
    method: Signature(params=handler.__annotations__["params"], result=handler.__annotations__["return"])
    for method, handler in methods.REQUESTS.items()
}
NOTIFICATIONS = {f"costline/{name}": topic.payload for name, topic in TOPICS.items()}

_SENT = _structs_within(*NOTIFICATIONS.values(), *(signature.result for signature in REQUESTS.values()))
_RECEIVED = _structs_within(Options, *(signature.params for signature in REQUESTS.values()))
STRUCTS = _RECEIVED | _SENT

# These are strings to the wire types, which lie below the tables that list their values.
REGISTERED_NAMES = {
    "AgentName": list(AGENT_NAMES),
    "Topic": list(TOPICS),
    "ViewName": VIEW_NAMES,
    "Dimension": list(DIMENSIONS),
    "Grouping": [*DIMENSIONS, *SHORT_FORMS],
}

# The name of each set of choices that has one, such as `Level`.
ALIASES: dict[Any, str] = {
    value: name
    for struct in STRUCTS.values()
    for name, value in vars(sys.modules[struct.__module__]).items()
    if get_origin(value) is Literal
} | {AgentName: "AgentName", TopicName: "Topic", ViewName: "ViewName", Grouping: "Grouping", Dimension: "Dimension"}


def choices(alias: Any) -> list[str]:
    return REGISTERED_NAMES.get(ALIASES[alias]) or list(get_args(alias))


def is_required(struct: type[Struct], field: FieldInfo) -> bool:
    """The server also sends the fields that have a default, so clients need not know the defaults."""
    is_always_sent = struct.__name__ in _SENT and not struct.__struct_config__.omit_defaults
    return field.required or (is_always_sent and field.default is not UNSET)


def field_comments(struct: type[Struct]) -> dict[str, str]:
    """The comment at the end of each field that the class itself declares, or "" if it has none."""
    source = inspect.getsource(struct)
    lines = source.encode().splitlines()  # The parser counts columns in bytes.
    comments = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and node.end_lineno:
            rest_of_line = lines[node.end_lineno - 1][node.end_col_offset :].decode()
            comments[node.target.id] = rest_of_line.strip(" #").replace("None", "null")
    return comments

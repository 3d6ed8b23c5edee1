"""The base of every wire type, and its encoding."""

from msgspec import Struct, json, to_builtins


class Wire(Struct, rename="camel", gc=False):
    """Its fields are written in camel case on the wire."""


def encode(value: object) -> bytes:
    """As JSON. A path's bytes that are not UTF-8, which JSON cannot hold, become question marks."""
    try:
        return json.encode(value)
    except UnicodeEncodeError:
        from json import dumps

        return dumps(to_builtins(value), ensure_ascii=False, separators=(",", ":")).encode(errors="replace")

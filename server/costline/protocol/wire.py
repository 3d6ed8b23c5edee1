"""The base of every wire type."""

from msgspec import Struct


class Wire(Struct, rename="camel", gc=False):
    """Its fields are written in camel case on the wire."""

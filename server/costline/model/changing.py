"""The base of the structs whose fields are set for every line or call of a scan."""

from typing import Any

from msgspec import Struct, StructMeta


class _WithPlainAssignment(StructMeta):
    """msgspec sets a field through a function of its own, which serves only the garbage collector.

    Python's own assignment is four times as fast. Each subclass needs it put back, and both methods must be.
    """

    def __init__(cls, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments)
        for method in ("__setattr__", "__delattr__"):
            setattr(cls, method, getattr(object, method))


class Changing(Struct, metaclass=_WithPlainAssignment, gc=False):
    """The garbage collector does not see it, so it must never be part of a cycle."""

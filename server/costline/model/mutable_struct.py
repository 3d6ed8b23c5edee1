"""The base of the structs whose fields are set for every line or call of a scan."""

from typing import Any

from msgspec import Struct, StructMeta


class _WithPlainAssignment(StructMeta):
    """Gives a struct Python's own way of setting a field, which is four times as fast as msgspec's.

    msgspec's only adds bookkeeping for the garbage collector, and it is installed anew in every subclass. Python takes
    its fast path only if setting and deleting are both its own.
    """

    def __init__(cls, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments)
        for method in ("__setattr__", "__delattr__"):
            setattr(cls, method, getattr(object, method))


class MutableStruct(Struct, metaclass=_WithPlainAssignment, gc=False):
    """The garbage collector does not see it, so it must never be part of a cycle."""

"""What a client tells a view."""

from msgspec import Struct


class Screen(Struct, kw_only=True):
    width: int
    height: int
    cursor: int | None  # From the last frame. Each view gives it a meaning of its own.
    key: str  # The key that was just pressed, or "" to redraw.

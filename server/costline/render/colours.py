"""How each style looks in a terminal. The status line imports this, so it imports next to nothing."""

from typing import TYPE_CHECKING

from costline.render.text import SEPARATOR

if TYPE_CHECKING:
    from costline.protocol.chat import Segment
    from costline.protocol.frame import Style

# Only the terminal's own sixteen colours are used, so that they suit a light theme as well as a dark one.
# The words are the ones that Rich knows.
LOOKS: "dict[Style, tuple[str, ...]]" = {
    "text": (),
    "strong": ("bold",),
    "muted": ("dim",),
    "faint": ("bright_black",),
    "accent": ("cyan",),
    "info": ("blue",),
    "special": ("magenta",),
    "ok": ("green",),
    "warning": ("yellow",),
    "error": ("red",),
    "selected": ("cyan", "reverse"),
}

_ANSI_CODES = {
    "bold": "1",
    "dim": "2",
    "reverse": "7",
    "red": "31",
    "green": "32",
    "yellow": "33",
    "blue": "34",
    "magenta": "35",
    "cyan": "36",
    "bright_black": "90",
}

_SEGMENT_STYLES: "dict[str, tuple[Style, ...]]" = {"direct": ("strong",), "inclusive": ("strong", "accent")}


def paint(text: str, *styles: "Style") -> str:
    """`text` between the escape sequences that turn these styles on and off."""
    codes = [_ANSI_CODES[look] for style in styles for look in LOOKS[style]]
    return f"\x1b[{';'.join(codes)}m{text}\x1b[0m" if codes else text


def status_line(segments: "list[Segment]", *, coloured: bool) -> str:
    """The status as one line for a terminal."""
    if not coloured:
        return SEPARATOR.join(segment.text for segment in segments)
    return paint(SEPARATOR, "muted").join(map(_paint_segment, segments))


def _paint_segment(segment: "Segment") -> str:
    if segment.level != "ok":
        return paint(segment.text, segment.level)
    return paint(segment.text, *_SEGMENT_STYLES.get(segment.name, ()))

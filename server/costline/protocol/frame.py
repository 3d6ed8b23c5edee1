"""What `costline/render` returns. A client paints the lines and keeps nothing but `cursor`.

It sends that cursor back with the next key, and again with no key when the chat or its own size changes. Each view has
its own cursor. Keys are single characters or the names below; any other key just redraws.

    trends   left right, h l             one call
             shift+left shift+right, H L ten calls
             pageup pagedown             one screen of calls
             [ ]                         one prompt
             home, g                     the first call
             end, G                      the newest call, and follow it
    cost     up down, k j                one row
             pageup pagedown             one screen
             [ ]                         one section
             home end, g G               the first or last row
             enter                       sets `open` if the row is a subagent
    both     escape, q                   sets `close`
"""

from typing import Literal

from costline.protocol.chat import Target
from costline.protocol.wire import Wire

Style = Literal[
    "text",  # The default foreground.
    "strong",  # Bold, in the default foreground: figures, headings and the bar under the cursor.
    "muted",  # Labels and secondary text.
    "faint",  # Axes, rules and the empty part of a bar; fainter than muted if the theme can.
    "accent",  # The theme's main colour (cyan): cost, shares and keys.
    "info",  # A second colour (blue): input tokens and tools.
    "special",  # A third colour (magenta): output tokens, effort and compactions.
    "ok",  # Green.
    "warning",  # Yellow.
    "error",  # Red.
    "selected",  # The only one with a background (or reverse video): the cursor's prompt or row.
]


class Span(Wire):
    text: str  # Printable: never a control character or a line break.
    style: Style = "text"


Line = list[Span]


class Frame(Wire):
    lines: list[Line]  # At most `height` lines of at most `width` cells. Neither is padded.
    cursor: int | None = None  # In trends a call's index, or None to follow the newest call. In cost, opaque.
    close: bool = False  # The key asks to leave the view.
    open: Target | None = None  # The key asks to step into this subagent.

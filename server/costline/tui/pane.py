"""Paints lines of spans."""

from rich.segment import Segment
from rich.style import Style as Ink
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from costline.protocol.frame import Line, Style

# The terminal's own sixteen colours, so that the app suits a light theme as well as a dark one.
_INKS: dict[Style, Ink] = {
    "text": Ink(color="default"),
    "strong": Ink(color="default", bold=True),
    "muted": Ink(color="default", dim=True),
    "faint": Ink(color="bright_black"),
    "accent": Ink(color="cyan"),
    "info": Ink(color="blue"),
    "special": Ink(color="magenta"),
    "ok": Ink(color="green"),
    "warning": Ink(color="yellow"),
    "error": Ink(color="red"),
    "selected": Ink(color="cyan", reverse=True),
}


class Pane(Widget):
    ALLOW_SELECT = False

    class Resized(Message):
        pass

    class Wheeled(Message):
        def __init__(self, view: str, forward: bool) -> None:
            super().__init__()
            self.view, self.forward = view, forward

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self.lines: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        return Strip(Segment(span.text, _INKS[span.style]) for span in line).adjust_cell_length(
            self.size.width, _INKS["text"]
        )

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.post_message(self.Wheeled(self.id or "", True))

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.post_message(self.Wheeled(self.id or "", False))

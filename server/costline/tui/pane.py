"""Paints lines of spans."""

from rich.segment import Segment
from rich.style import Style as RichStyle
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from costline.protocol.frame import Line
from costline.render.colours import LOOKS

_RICH_STYLES = {style: RichStyle.parse(" ".join(["default", *looks])) for style, looks in LOOKS.items()}


class Pane(Widget):
    """Shows the lines that it is given, and tells the app when it is resized or scrolled."""

    ALLOW_SELECT = False

    class Resized(Message):
        pass

    class Wheeled(Message):
        def __init__(self, view: str, forward: bool) -> None:
            super().__init__()
            self.view = view
            self.forward = forward

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self.lines: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        strip = Strip(Segment(span.text, _RICH_STYLES[span.style]) for span in line)
        return strip.adjust_cell_length(self.size.width, _RICH_STYLES["text"])

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.post_message(self.Wheeled(self.id or "", forward=True))

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.post_message(self.Wheeled(self.id or "", forward=False))

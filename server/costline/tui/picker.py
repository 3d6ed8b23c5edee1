"""The list of chats to choose from."""

from costline.protocol.chat import Session, Summary
from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import clip, pad
from costline.render.terminal.describe import clock
from costline.render.terminal.keys import first_shown, help_line, move_row
from costline.render.text import clean


class Picker:
    def __init__(self, chats: list[Summary], everywhere: bool) -> None:
        self.chats = [(chat.session, chat.inclusive.text) for chat in chats if chat.session]
        self.everywhere = everywhere
        self.row = 0

    @property
    def chosen(self) -> Session | None:
        return self.chats[self.row][0] if self.chats else None

    def move(self, key: str, page: int) -> None:
        self.row = move_row(self.row, key, count=len(self.chats), page=page)

    def lines(self, width: int, height: int) -> list[Line]:
        room = max(height - 2, 1)
        first = first_shown(self.row, room, len(self.chats))
        rows = [self._line(row, width) for row in range(first, min(first + room, len(self.chats)))]
        rows = rows or [[Span("No chats were found.", "muted")]]
        keys = {"↑↓": "chat", "enter": "watch", "a": "this folder" if self.everywhere else "all folders", "esc": "back"}
        heading = [Span("Chats in all folders" if self.everywhere else "Chats in this folder", "strong")]
        return [heading, *rows, *[[]] * (room - len(rows)), help_line(keys, width)]

    def _line(self, row: int, width: int) -> Line:
        session, cost = self.chats[row]
        about = f"  {session.agent:<6}  {clock(session.updated, '%b %d %H:%M'):<12}" if width >= 60 else ""
        if self.everywhere and width >= 90:
            about += "  " + pad(clean((session.cwd or "").replace("\\", "/").rpartition("/")[2]), 18)
        title = pad(clean(session.title or session.id), min(width - len(about) - 11, 70))
        line = [Span(title, "selected" if row == self.row else "text"), Span(f"{cost:>11}"), Span(about, "muted")]
        return clip(line, width)

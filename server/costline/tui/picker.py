"""The list of chats to choose from."""

from pathlib import PureWindowsPath
from typing import NamedTuple

from costline.protocol.chat import Session, Summary
from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import clip
from costline.render.terminal.describe import clock
from costline.render.terminal.keys import first_shown, help_line, move_row
from costline.render.terminal.table import Column, Row, Table
from costline.render.text import clean

_LEAST_TITLE_WIDTH = 27
_WIDEST_TITLE = 70
_COST_WIDTH = 11
_FOLDER_WIDTH = 18


class _Chat(NamedTuple):
    session: Session
    cost: str


class Picker:
    """The chats of one folder or of all, and which of them is selected."""

    def __init__(self, summaries: list[Summary], everywhere: bool) -> None:
        self.chats = [_Chat(summary.session, summary.inclusive.text) for summary in summaries if summary.session]
        self.everywhere = everywhere
        self._selected = 0

    @property
    def chosen(self) -> Session | None:
        return self.chats[self._selected].session if self.chats else None

    def move(self, key: str, page: int) -> None:
        self._selected = move_row(self._selected, key, count=len(self.chats), page=page)

    def lines(self, width: int, height: int) -> list[Line]:
        heading = [Span("Chats in all folders" if self.everywhere else "Chats in this folder", "strong")]
        keys = {"↑↓": "chat", "enter": "watch", "a": "this folder" if self.everywhere else "all folders", "esc": "back"}
        room = max(height - 2, 1)
        body = self._rows(width, room) if self.chats else [[Span("No chats were found.", "muted")]]
        body += [[] for _ in range(room - len(body))]
        return [heading, *body, help_line(keys, width)]

    def _rows(self, width: int, room: int) -> list[Line]:
        first = first_shown(self._selected, room, len(self.chats))
        rows = [self._row(chat) for chat in self.chats[first : first + room]]
        table = Table(self._columns(), rows, width)
        return [clip(table.line(row, selected=index == self._selected), width) for index, row in enumerate(rows, first)]

    def _columns(self) -> list[Column]:
        # Fixed widths keep the columns still while the list scrolls.
        agent_width = max(len(chat.session.agent) for chat in self.chats)
        columns = [
            Column(stretches=True, least_width=_LEAST_TITLE_WIDTH, greatest_width=_WIDEST_TITLE),
            Column(align="right", gap=0, fixed_width=_COST_WIDTH),
            Column(style="muted", fixed_width=agent_width, drop_rank=1),
            Column(style="muted", fixed_width=len("Jan 01 00:00"), drop_rank=2),
        ]
        if self.everywhere:
            columns.append(Column(style="muted", fixed_width=_FOLDER_WIDTH, holds_names=True, drop_rank=3))
        return columns

    def _row(self, chat: _Chat) -> Row:
        session = chat.session
        cells = [clean(session.title or session.id), chat.cost, session.agent, clock(session.updated, "%b %d %H:%M")]
        if self.everywhere:
            # The chat may come from another system, so either kind of slash ends a folder.
            cells.append(clean(PureWindowsPath(session.cwd or "").name))
        return Row(cells)

"""What keys do. protocol/frame.py lists them for client authors."""

from collections.abc import Sequence

from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import clamp, joined
from costline.render.terminal.series import Series

CLOSE = ("escape", "q")
FIRST = ("home", "g")
LAST = ("end", "G")
PAGES = {"pageup": -1, "pagedown": 1}
CALL_STEPS = {"left": -1, "h": -1, "right": 1, "l": 1, "shift+left": -10, "H": -10, "shift+right": 10, "L": 10}
ROW_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}

TRENDS_HELP = {"←→": "call", "[ ]": "prompt", "H L": "ten", "g G": "ends", "q": "close"}


def first_shown(cursor: int, shown: int, count: int) -> int:
    """Clients keep no scroll position, so it follows from the cursor, which stays in the middle where it can."""
    return clamp(cursor - shown // 2, 0, count - shown)


def move_call(cursor: int | None, key: str, *, series: Series, page: int) -> int | None:
    """The cursor of the trends after a key. None follows the newest call, and so does moving onto that call."""
    last = len(series.calls) - 1
    if not series.calls or key in LAST:
        return None
    if key in FIRST:
        return 0
    index = last if cursor is None else clamp(cursor, 0, last)
    if key == "[":
        index = series.prompt_range(max(index - 1, 0)).start
    elif key == "]":
        index = series.prompt_range(index).stop
    elif key in CALL_STEPS:
        index += CALL_STEPS[key]
    elif key in PAGES:
        index += PAGES[key] * page
    else:
        return None if cursor is None else index
    return None if index >= last else max(index, 0)


def move_row(cursor: int | None, key: str, *, count: int, page: int, section_starts: Sequence[int] = ()) -> int:
    """The selected row of a list after a key."""
    last = count - 1
    row = clamp(cursor or 0, 0, last)
    if key in FIRST:
        row = 0
    elif key in LAST:
        row = last
    elif key == "[":
        row = max((start for start in section_starts if start < row), default=0)
    elif key == "]":
        row = min((start for start in section_starts if start > row), default=row)
    elif key in ROW_STEPS:
        row += ROW_STEPS[key]
    elif key in PAGES:
        row += PAGES[key] * page
    return clamp(row, 0, last)


def help_line(keys: dict[str, str], cells: int) -> Line:
    """Each key and what it does, as many as fit."""
    parts = [[Span(key, "accent"), Span(f" {action}", "muted")] for key, action in keys.items()]
    return joined(parts, cells, separator="  ")

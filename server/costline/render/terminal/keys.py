"""What keys do. frame.py lists them for client authors."""

from costline.protocol.frame import Line, Span
from costline.render.terminal.cells import joined
from costline.render.terminal.series import Series

CLOSE = ("escape", "q")
FIRST = ("home", "g")
LAST = ("end", "G")
PAGES = {"pageup": -1, "pagedown": 1}
CALL_STEPS = {"left": -1, "h": -1, "right": 1, "l": 1, "shift+left": -10, "H": -10, "shift+right": 10, "L": 10}
ROW_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}

TRENDS_HELP = {"←→": "call", "[ ]": "prompt", "H L": "ten", "g G": "ends", "q": "close"}


def clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def first_shown(cursor: int, shown: int, count: int) -> int:
    """Clients keep no scroll position, so it follows from the cursor, which stays in the middle where it can."""
    return clamp(cursor - shown // 2, 0, count - shown)


def move_call(series: Series, cursor: int | None, key: str, page: int) -> int | None:
    """The cursor after a key. Moving onto the newest call follows it again."""
    last = len(series.calls) - 1
    if last < 0 or key in LAST:
        return None
    index = last if cursor is None else clamp(cursor, 0, last)
    if key in FIRST:
        return 0
    if key == "[":
        index = series.prompt_range(max(index - 1, 0)).start
    elif key == "]":
        index = series.prompt_range(index).stop
    elif key in CALL_STEPS or key in PAGES:
        index += CALL_STEPS.get(key) or PAGES[key] * page
    else:
        return None if cursor is None else index
    return None if index >= last else max(index, 0)


def move_row(section_starts: list[int], count: int, cursor: int | None, key: str, page: int) -> int:
    row = clamp(cursor or 0, 0, count - 1)
    if key in FIRST or key in LAST:
        row = 0 if key in FIRST else count
    elif key == "[":
        row = max((start for start in section_starts if start < row), default=0)
    elif key == "]":
        row = min((start for start in section_starts if start > row), default=row)
    return clamp(row + ROW_STEPS.get(key, 0) + PAGES.get(key, 0) * page, 0, count - 1)


def help_line(keys: dict[str, str], cells: int) -> Line:
    return joined(([Span(key, "accent"), Span(f" {does}", "muted")] for key, does in keys.items()), cells, "  ")

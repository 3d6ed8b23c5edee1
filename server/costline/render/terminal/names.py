"""Cuts long names, such as projects' paths, so that each keeps the part that tells it from the others."""

from collections import defaultdict
from collections.abc import Iterable

from costline.render.terminal.cells import ELLIPSIS, fit, tail, width

# Each round adds a piece to the names that still look alike. More pieces than this would be too short to read.
_ROUNDS = 4


def cut_names(names: Iterable[str], cells: int) -> dict[str, str]:
    """Each name's form in at most `cells` cells.

    A path keeps its end, and any other name its start. Names that would then look alike also keep the place where
    they first differ.
    """
    piece_starts: dict[str, set[int]] = {name: set() for name in names}
    short = {name: _excerpt(name, set(), cells) for name in piece_starts}
    for _ in range(_ROUNDS):
        for alike in _groups_that_look_alike(short):
            difference = _first_difference(alike)
            word_start = _start_of_word(alike[0], difference, furthest=cells // 4)
            for name in alike:
                starts = piece_starts[name]
                if word_start in starts:
                    # The piece that starts at the word turned out too short to reach the difference.
                    starts.remove(word_start)
                    starts.add(difference)
                else:
                    starts.add(word_start)
                short[name] = _excerpt(name, starts, cells)
    return short


def _groups_that_look_alike(short: dict[str, str]) -> list[list[str]]:
    names_by_form = defaultdict(list)
    for name, form in short.items():
        names_by_form[form].append(name)
    return [names for names in names_by_form.values() if len(names) > 1]


def _first_difference(names: list[str]) -> int:
    for position, characters in enumerate(zip(*names, strict=False)):
        if len(set(characters)) > 1:
            return position
    return min(map(len, names))


def _start_of_word(name: str, position: int, furthest: int) -> int:
    """Where the word at `position` starts, looking back no more than `furthest` characters."""
    start = position
    while start > max(position - furthest, 0) and name[start - 1].isalnum():
        start -= 1
    return start


def _is_path(name: str) -> bool:
    """The slash in "shop:fix/cart", a repository and its branch, makes no path. The colon of a drive does no harm."""
    first_part, slash, _ = name.replace("\\", "/").partition("/")
    return bool(slash) and ":" not in first_part[:-1]


def _excerpt(name: str, piece_starts: set[int], cells: int) -> str:
    """Pieces of `name` that share the cells evenly, with an ellipsis wherever something is left out."""
    if width(name) <= cells or cells <= 1:
        return fit(name, cells)
    is_path = _is_path(name)
    starts = sorted(piece_starts if is_path else {0, *piece_starts})
    piece_count = len(starts) + 1 if is_path else len(starts)
    piece_cells = (cells - 1) // piece_count

    text = "" if starts and starts[0] == 0 else ELLIPSIS
    for start in starts if is_path else starts[:-1]:
        text += fit(name[start:], piece_cells)
    cells_left = cells - width(text)
    if is_path:
        return text + tail(name, cells_left)
    return text + fit(name[starts[-1] :], cells_left)

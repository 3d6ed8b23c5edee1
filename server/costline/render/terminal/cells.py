"""Text measured in terminal cells."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from costline.protocol.frame import Line, Span, Style
from costline.render.text import SEPARATOR

ELLIPSIS = "…"

_ZERO_WIDTH_JOINER = "\u200d"
_ASCII = map(chr, range(0x20, 0x7F))
_BOXES_AND_BLOCKS = map(chr, range(0x2500, 0x25A0))
# Everything the views draw by themselves is one cell wide, so only text from a session file needs Rich's tables,
# which are slow to import.
_ONE_CELL_WIDE = frozenset([*_ASCII, *_BOXES_AND_BLOCKS, *"·—–…≥←→↑↓‹›◆▲●"])


def clamp(value: int, low: int, high: int) -> int:
    """`value` within the bounds. If they contradict each other, `low` wins."""
    return max(low, min(value, high))


def width(text: str) -> int:
    if text.isascii() or _ONE_CELL_WIDE.issuperset(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def head(text: str, cells: int) -> str:
    """The longest start of `text` that fits, with no character torn from its accents or joiners."""
    if _ONE_CELL_WIDE.issuperset(text):
        return text[:cells]
    from rich.cells import split_graphemes

    graphemes, _ = split_graphemes(text)
    for start, _, size in graphemes:
        cells -= size
        if cells < 0:
            return text[:start]
    return text


def tail(text: str, cells: int) -> str:
    """The longest end of `text` that fits, with no character torn from its accents or joiners."""
    if _ONE_CELL_WIDE.issuperset(text):
        return text[max(len(text) - cells, 0) :]
    from rich.cells import split_graphemes

    graphemes, _ = split_graphemes(text)
    for _, end, size in reversed(graphemes):
        cells -= size
        if cells < 0:
            return text[end:]
    return text


def fit(text: str, cells: int) -> str:
    """`text` in at most `cells` cells, ending in an ellipsis if it was cut."""
    if width(text) <= cells:
        return text
    if cells <= 0:
        return ""
    return head(text, cells - 1).rstrip(_ZERO_WIDTH_JOINER) + ELLIPSIS


def pad(text: str, cells: int) -> str:
    """`text` in exactly `cells` cells, aligned left."""
    spare = cells - width(text)
    if spare < 0:
        text = fit(text, cells)
        spare = cells - width(text)
    return text + " " * spare


def pad_left(text: str, cells: int) -> str:
    """`text` in exactly `cells` cells, aligned right."""
    spare = cells - width(text)
    return " " * spare + text if spare >= 0 else pad(text, cells)


def bar(fraction: float, cells: int) -> str:
    """A bar in exactly `cells` cells. Anything above zero shows, and only the whole reaches the end."""
    if cells <= 0:
        return ""
    if fraction >= 1:
        return "━" * cells
    least_halves = 1 if fraction > 0 else 0
    halves = clamp(round(fraction * 2 * cells), least_halves, 2 * cells - 1)
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(cells)


def wrap(text: str, cells: int) -> Iterator[str]:
    """Lines broken at spaces, or inside a word such as a path that is longer than a line."""
    while width(text) > cells:
        # A character that is wider than the line gets a line to itself.
        line = head(text, cells) or text[0]
        ends_inside_a_word = not text.startswith(" ", len(line))
        if ends_inside_a_word:
            line = line.rpartition(" ")[0] or line
        yield line
        text = text[len(line) :].lstrip()
    if text:
        yield text


def line_text(line: Line) -> str:
    return "".join([span.text for span in line])


def line_width(line: Line) -> int:
    return width(line_text(line))


def clip(line: Line, cells: int) -> Line:
    """`line` in at most `cells` cells, ending in an ellipsis if it was cut."""
    if line_width(line) <= cells:
        return line
    clipped = []
    for span in line:
        if width(span.text) >= cells:
            # More follows even if this span would just fit, so it is lengthened to make `fit` cut it.
            clipped.append(Span(fit(span.text + 2 * ELLIPSIS, cells), span.style))
            break
        clipped.append(span)
        cells -= width(span.text)
    return clipped


def joined(parts: Iterable[Line], cells: int, separator: str = SEPARATOR) -> Line:
    """The first part, and as many of the next ones as fit whole."""
    line: Line = []
    for part in parts:
        if not line:
            line = part
            continue
        longer = [*line, Span(separator, "faint"), *part]
        if line_width(longer) > cells:
            break
        line = longer
    return clip(line, cells)


def flowed(parts: Iterable[Line], cells: int) -> list[Line]:
    """Every part, on as many lines as it takes."""
    lines: list[Line] = []
    for part in parts:
        if lines and line_width(lines[-1]) + len(SEPARATOR) + line_width(part) <= cells:
            lines[-1] = [*lines[-1], Span(SEPARATOR, "faint"), *part]
        else:
            lines.append(clip(part, cells))
    return lines


def spread(left: Line, right: Line, cells: int) -> Line:
    """One line with `right` at its end; `left` is cut to make room."""
    if not right:
        return clip(left, cells)
    left = clip(left, max(cells - line_width(right) - 2, 0))
    between = Span(" " * (cells - line_width(left) - line_width(right)))
    return clip([*left, between, *right], cells)


def tidy(line: Line) -> Line:
    """The same line in the fewest spans, without trailing blanks."""
    runs = groupby((span for span in line if span.text), lambda span: span.style)
    return trimmed([Span("".join([span.text for span in run]), style) for style, run in runs])


def trimmed(line: Line) -> Line:
    """The line without trailing blanks."""
    spans = list(line)
    # A selected span has a background, so its blanks are visible and stay.
    while spans and spans[-1].style != "selected":
        last = spans.pop()
        if text := last.text.rstrip(" "):
            return [*spans, Span(text, last.style)]
    return spans


def styled(texts: Iterable[str], style: Style) -> list[Line]:
    """A line for each text."""
    return [[Span(text, style)] for text in texts]

"""Text measured in terminal cells."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from costline.protocol.frame import Line, Span, Style

DOT = " · "

# Everything the views draw by themselves is one cell wide, so only text from a session file can need Rich's tables.
_NARROW = frozenset(map(chr, [*range(0x20, 0x7F), *range(0x2500, 0x25A0)])) | frozenset("·—–…≥←→↑↓‹›◆▲●")


def width(text: str) -> int:
    if text.isascii() or _NARROW.issuperset(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _head(text: str, cells: int) -> str:
    """The longest start of `text` that fits, with no character torn from its accents or joiners."""
    if _NARROW.issuperset(text):
        return text[:cells]
    from rich.cells import split_graphemes

    for start, _, size in split_graphemes(text)[0]:
        cells -= size
        if cells < 0:
            return text[:start]
    return text


def fit(text: str, cells: int) -> str:
    """`text` in at most `cells` cells, ending in an ellipsis if it was cut."""
    if width(text) <= cells:
        return text
    return _head(text, cells - 1).rstrip("\u200d") + "…" if cells > 0 else ""


def pad(text: str, cells: int) -> str:
    """`text` in exactly `cells` cells."""
    text = fit(text, cells)
    return text + " " * (cells - width(text))


def bar(fraction: float, cells: int) -> str:
    """Exactly `cells` cells. Anything above zero shows, and only the whole fills it."""
    halves = 2 * cells if fraction >= 1 else min(max(round(fraction * 2 * cells), fraction > 0), 2 * cells - 1)
    return ("━" * (halves // 2) + "╸" * (halves % 2)).ljust(cells) if cells > 0 else ""


def wrap(text: str, cells: int) -> Iterator[str]:
    """Lines broken at spaces, or inside a word such as a path that is longer than a line."""
    while width(text) > cells:
        head = _head(text, cells) or text[0]
        if text[len(head) : len(head) + 1] != " ":
            head = head.rpartition(" ")[0] or head
        yield head
        text = text[len(head) :].lstrip()
    if text:
        yield text


def line_width(line: Line) -> int:
    return width("".join([span.text for span in line]))


def clip(line: Line, cells: int) -> Line:
    if line_width(line) <= cells:
        return line
    clipped = []
    for span in line:
        if width(span.text) >= cells:
            clipped.append(Span(fit(span.text + "……", cells), span.style))
            break
        clipped.append(span)
        cells -= width(span.text)
    return clipped


def joined(parts: Iterable[Line], cells: int, separator: str = DOT) -> Line:
    """The first part, and as many of the next ones as fit whole."""
    line: Line = []
    for part in parts:
        longer = [*line, Span(separator, "faint"), *part] if line else part
        if line and line_width(longer) > cells:
            break
        line = longer
    return clip(line, cells)


def flowed(parts: Iterable[Line], cells: int) -> list[Line]:
    """Every part, on as many lines as it takes."""
    lines: list[Line] = []
    for part in parts:
        if lines and line_width(lines[-1]) + len(DOT) + line_width(part) <= cells:
            lines[-1] = [*lines[-1], Span(DOT, "faint"), *part]
        else:
            lines.append(clip(part, cells))
    return lines


def spread(left: Line, right: Line, cells: int) -> Line:
    """One line with `right` at its end; `left` is cut to make room."""
    if not right:
        return clip(left, cells)
    left = clip(left, max(cells - line_width(right) - 2, 0))
    return clip([*left, Span(" " * (cells - line_width(left) - line_width(right))), *right], cells)


def tidy(line: Line) -> Line:
    """The same line in the fewest spans, without trailing blanks."""
    runs = groupby((span for span in line if span.text), lambda span: span.style)
    spans = [Span("".join([span.text for span in run]), style) for style, run in runs]
    while spans and spans[-1].style != "selected":
        last = spans.pop()
        if text := last.text.rstrip(" "):
            return [*spans, Span(text, last.style)]
    return spans


def styled(texts: Iterable[str], style: Style) -> list[Line]:
    return [[Span(text, style)] for text in texts]

"""Lines as one text, with or without colours."""

from costline.protocol.frame import Line
from costline.render.colours import paint
from costline.render.terminal.cells import line_text


def as_text(lines: list[Line]) -> str:
    return "\n".join(map(line_text, lines))


def as_ansi(lines: list[Line]) -> str:
    return "\n".join("".join(paint(span.text, span.style) for span in line) for line in lines)

"""Tells what the user typed from the other text that Claude Code files under the user's name."""

from collections.abc import Iterable
from typing import Any, Literal

from costline.agents.decoding import dig

TextKind = Literal["typed", "command", "command output", "interruption", "from teammate", "notice"]

_KINDS_BY_OPENING: dict[str, TextKind] = {
    "<command-name>": "command",
    "<local-command-": "command output",
    "[Request interrupted": "interruption",
    "<teammate-message": "from teammate",
    "<task-notification>": "notice",
    # A `!` shell escape and its output are sent along with the next prompt, and start no turn.
    "<bash-input>": "notice",
    "<bash-stdout>": "notice",
    "<bash-stderr>": "notice",
}
_OPENINGS = tuple(_KINDS_BY_OPENING)
_CONTEXT_TAGS = ("<ide_", "<system-reminder>")  # An editor or Claude Code puts these before the user's words.


def kind_of(texts: Iterable[str]) -> TextKind:
    text = _first_words(texts)
    if not text.startswith(_OPENINGS):
        return "typed"
    return next(kind for opening, kind in _KINDS_BY_OPENING.items() if text.startswith(opening))


def words_of(entry: dict[str, Any]) -> str | None:
    """What to show for a line that holds a title or a prompt."""
    title = entry.get("customTitle") or entry.get("aiTitle")
    if isinstance(title, str):
        return title
    content = dig(entry, "message", "content") or dig(entry, "attachment", "prompt")
    texts = [dig(block, "text") for block in content] if isinstance(content, list) else [content]
    text = _first_words(text for text in texts if isinstance(text, str))
    if text.startswith("<command-") and "<command-name>" in text:
        return f"{_inside(text, 'command-name')} {_inside(text, 'command-args')}"
    if text.startswith("<teammate-message"):
        return _inside(text, "teammate-message")
    return text or None


def _first_words(texts: Iterable[str]) -> str:
    """The first text of a message that is more than context."""
    for text in texts:
        if words := _without_context(text):
            return words
    return ""


def _without_context(text: str) -> str:
    text = text.lstrip()
    while text.startswith(_CONTEXT_TAGS):
        tag = text[1:].partition(">")[0].partition(" ")[0]
        _, closing_tag, after = text.partition(f"</{tag}>")
        if not closing_tag:
            break
        text = after.lstrip()
    return text


def _inside(text: str, tag: str) -> str:
    after_opening = text.partition(f"<{tag}")[2].partition(">")[2]
    return after_opening.partition(f"</{tag}>")[0]

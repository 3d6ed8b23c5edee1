"""Reads titles and the opening words of prompts from the files. The ledger stores only where they are."""

from contextlib import suppress

from costline.chats.tree import Tree
from costline.ingest.tracked_session import TrackedSession
from costline.model.tree import Node
from costline.sources.lines import Source, decode_any

_LONGEST = 80


def words_at(log: TrackedSession, offsets: list[int]) -> dict[int, str | None]:
    """Kept with the log once read, as a status needs its title at every push."""
    known = log.words = log.words or {}
    missing = sorted(set(offsets) - known.keys())
    if missing and not log.file.gone:
        reader = log.agent.reader(log.path)
        with suppress(OSError), Source(log.path) as source:
            for offset in missing:
                entry = decode_any(source.whole() if reader.document else source.line_at(offset))
                known[offset] = _opening(reader.words(entry)) if isinstance(entry, dict) else None
    return {offset: known.get(offset) for offset in offsets}


def _opening(text: str | None) -> str | None:
    words = " ".join((text or "").lstrip()[: _LONGEST * 4].split())
    return (words if len(words) <= _LONGEST else words[: _LONGEST - 1].rstrip() + "…") or None


def title_of(tree: Tree, node: Node) -> str | None:
    if title := tree.files.agent.title(node.id):
        return _opening(title)
    places = [(node.titled.path, node.titled.facts.title)] if node.titled else []
    places += [(part.file.path, tree.sums(part).opening) for part in node.parts]
    for path, offset in places:
        if offset is not None and (words := words_at(tree.files.logs[path], [offset])[offset]):
            return words
    return None

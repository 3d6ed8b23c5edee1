"""Reads titles and the opening words of prompts from the sources. The ledger stores only where they are."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from costline.chats.tree import Tree
from costline.ingest.tracked_session import TrackedSession
from costline.model.tree import Node, SessionStream
from costline.runtime.jobs import Job
from costline.sources.lenient_json import decode_any

_LONGEST = 80
_PROMPTS_PER_STEP = 200


class _SourceWords(Struct, frozen=True):
    content_version: object  # The session's, when these were read.
    by_position: dict[int, str | None]
    turns_read: dict[str, tuple[object, int]]  # By stream: the history, and how many of its turns.


class Previews:
    """The `load_` methods read the sources, each record once. The others read only memory."""

    def __init__(self) -> None:
        self._sources: dict[str, _SourceWords] = {}
        self._titles: dict[str, str | None] = {}

    def title(self, node: Node) -> str | None:
        return self._titles.get(node.id)

    def prompt(self, stream: SessionStream, position: int | None) -> str | None:
        words = self._sources.get(stream.file.path)
        return words.by_position.get(position) if words and position is not None else None

    def load_title(self, tree: Tree, node: Node) -> bool:
        """The title that the agent gave it, or else its first prompt. Returns whether that has changed."""
        title = _shortened(tree.agent.title(node.id))
        places = [(node.titled.path, node.titled.facts.title)] if node.titled else []
        places += [(stream.file.path, tree.sums(stream).first_prompt) for stream in node.streams]
        for path, position in places:
            if title is None and position is not None:
                title = self._load(tree.sessions.tracked[path], [position]).get(position)
        has_changed = title != self._titles.get(node.id)
        self._titles[node.id] = title
        return has_changed

    def load_prompt(self, session: TrackedSession, position: int | None) -> str | None:
        return None if position is None else self._load(session, [position]).get(position)

    def load_prompts(self, tree: Tree, node: Node) -> Job[None]:
        """Of a session whose histories are loaded."""
        for stream in node.streams:
            session = tree.tracked(stream)
            history = (session.histories or {}).get(stream.name)
            if history is None:
                continue
            turns_read = self._words_of(session).turns_read
            known_history, done = turns_read.get(stream.name, (None, 0))
            for start in range(done if known_history is history else 0, len(history.turns), _PROMPTS_PER_STEP):
                prompts = [turn.prompt for turn in history.turns[start : start + _PROMPTS_PER_STEP] if turn.prompt]
                self._load(session, [prompt.position for prompt in prompts if prompt.position is not None])
                yield None
            turns_read[stream.name] = history, len(history.turns)

    def _words_of(self, session: TrackedSession) -> _SourceWords:
        words = self._sources.get(session.path)
        if words is None or words.content_version != session.content_version:
            words = self._sources[session.path] = _SourceWords(session.content_version, {}, {})
        return words

    def _load(self, session: TrackedSession, positions: Iterable[int]) -> dict[int, str | None]:
        known = self._words_of(session).by_position
        missing = sorted({position for position in positions if position not in known})
        if missing and not session.file.gone:
            reader = session.agent.reader(session.path)
            with suppress(OSError):
                for position, record in zip(missing, session.source.records_at(missing), strict=True):
                    entry = decode_any(record)
                    known[position] = _shortened(reader.words(entry)) if isinstance(entry, dict) else None
        return known


def _shortened(text: str | None) -> str | None:
    words = " ".join((text or "").lstrip()[: _LONGEST * 4].split())
    if len(words) > _LONGEST:
        return words[: _LONGEST - 1].rstrip() + "…"
    return words or None

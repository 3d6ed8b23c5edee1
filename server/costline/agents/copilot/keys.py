"""Names Copilot's calls. One call can be known from a row, from an event or from a total, and they share no id."""

from collections import Counter
from collections.abc import Set
from typing import Literal, NamedTuple
from zlib import crc32

Origin = Literal["row", "event", "total"]


class Key(NamedTuple):
    session: str
    process: str  # When the process that made the call began.
    origin: str
    likeness: str  # Equal for a call's row and its event.
    id: str  # Of the row or the event.

    def __str__(self) -> str:
        return ":".join(self)


def likeness(*figures: object) -> str:
    return f"{crc32(repr(figures).encode(errors='replace')):08x}"


def same_calls(keys: Set[str], other_keys: Set[str]) -> set[str]:
    """Those of `keys` whose calls are also among `other_keys`, under any name."""
    same = set(keys & other_keys)
    if len(same) == len(keys):
        return same
    ours, theirs = _parsed(keys - same), _parsed(other_keys - same)
    # A row keeps its id when the events that gave its process are cut or deleted.
    their_ids = {(key.origin, key.likeness, key.id) for key in theirs if key.origin != "total"}
    our_ids = {(key.origin, key.likeness, key.id) for key in ours}
    unmatched = Counter(
        (key.origin, key.likeness) for key in theirs if (key.origin, key.likeness, key.id) not in our_ids
    )
    processes = {(key.session, key.process, key.origin == "total") for key in _parsed(other_keys)}
    for key in ours:
        counterpart = ("row" if key.origin == "event" else "event", key.likeness)
        # A process is counted either by its total or call by call.
        is_counted_otherwise = (key.session, key.process, key.origin != "total") in processes
        if is_counted_otherwise or (key.origin, key.likeness, key.id) in their_ids:
            same.add(str(key))
        elif unmatched[counterpart] > 0:
            unmatched[counterpart] -= 1
            same.add(str(key))
    return same


def _parsed(keys: Set[str]) -> list[Key]:
    return [Key(*key.rsplit(":", len(Key._fields) - 1)) for key in sorted(keys)]

"""Recognises the lines that an outline can pass over: tool output, which is most of a file and holds no usage."""

import re
from itertools import compress, repeat
from operator import contains

from stringzilla import count

KeyCounts = tuple[tuple[bytes, int], ...]

_ENDINGS = (b"}\n", b"}\r\n")


def find_openings(lines: list[bytes], opening: bytes, key_counts: KeyCounts) -> list[re.Match[bytes] | None] | None:
    """For each line, how it matches `opening`. One with another order of keys or with spaces does not, and is decoded.

    None if any that matches shows a sign of damage, since the rest of that line may be a call.
    """
    openings = list(map(re.compile(opening).match, lines))
    return openings if _are_whole(list(compress(lines, openings)), key_counts) else None


def _are_whole(lines: list[bytes], key_counts: KeyCounts) -> bool:
    """Whether none was cut off, holds the null bytes of a power cut, or runs into the next record.

    The last shows in `key_counts`, which says how often some keys occur in a whole record.
    """
    if not all(map(bytes.endswith, lines, repeat(_ENDINGS))) or any(map(contains, lines, repeat(0))):
        return False
    # Python's own search is ten times slower, and would take most of the time that decoding does.
    return all(set(map(count, lines, repeat(key))) <= {expected} for key, expected in key_counts)

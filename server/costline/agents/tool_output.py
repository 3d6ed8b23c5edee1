"""Recognises the lines that a first scan can pass over: tool output, which is most of a file and holds no usage."""

import re

from stringzilla import count

_ENDINGS = (b"}\n", b"}\r\n")


def find_openings(
    lines: list[bytes], opening: bytes, key_counts: tuple[tuple[bytes, int], ...]
) -> list[re.Match[bytes] | None]:
    """For each line, how it matches `opening`, or None if it must be decoded.

    A line with another order of keys or with spaces does not match. Nor does one that shows a sign of damage, since
    the rest of it may be a call: one that was cut off, holds the null bytes of a power cut, or runs into the next
    record. The last shows in `key_counts`, which says how often some keys occur in a whole record.
    """
    found = list(map(re.compile(opening).match, lines))
    for index, line in enumerate(lines):
        if found[index] is None:
            continue
        if not line.endswith(_ENDINGS) or 0 in line:
            found[index] = None
        for key, expected in key_counts:
            # Python's own search is ten times slower, and would take most of the time that decoding does.
            if count(line, key) != expected:
                found[index] = None
    return found

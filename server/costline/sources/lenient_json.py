"""JSON as agents really write it, which is not always what msgspec accepts."""

import re
from itertools import islice

from msgspec import Raw, json

BLANK = b" \t\r\n\xef\xbb\xbf"  # White space and the byte-order mark.

_LONGEST_REPAIRED = 16 << 20  # Lenient parsing builds every value, and takes many times the size of a record.
_MOST_OPENINGS_TRIED = 16  # Each try can read the whole line.


def is_json(data: bytes) -> bool:
    try:
        json.decode(data, type=Raw)
    except (ValueError, RecursionError):
        return parse_leniently(data) is not None
    return True


def decode_any(data: bytes) -> object:
    """Of a line that holds several records, the first."""
    try:
        return json.decode(data)
    except (ValueError, RecursionError):
        records, _ = split_records(data)
        return parse_leniently(records[0][1] if records else data)


def split_records(line: bytes) -> tuple[list[tuple[int, bytes]], bool]:
    """The whole objects that a line begins or ends with, each with its offset, and whether they are all that it holds.

    Two records end up on one line when a program is stopped before a record's newline, and later appends another.
    """
    # No agent parts its records with bare carriage returns, so such a file is not taken for a session.
    if len(line) > _LONGEST_REPAIRED or b"}\r{" in line:
        return [], False
    import json

    text = line.decode("latin-1")  # One character for each byte, so that offsets in the two agree.
    decoder, blanks = json.JSONDecoder(), re.compile(b"[%s]*" % BLANK)
    records: list[tuple[int, bytes]] = []
    end = 0
    while True:
        gap = blanks.match(line, end)
        start = gap.end() if gap else end
        # After a power cut, a file can hold null bytes in place of what was last written.
        if not text.startswith(("{", "\0"), start):
            return records, start == len(line)
        try:
            _, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return records + _record_after_torn_one(line, start), False
        records.append((start, line[start:end]))


def _record_after_torn_one(line: bytes, torn_at: int) -> list[tuple[int, bytes]]:
    """The whole record that ends the line, if there is one.

    An object that follows a colon, a comma or a bracket may be a part of the torn record, so it is never taken.
    """
    openings = re.compile(rb'[^:,\[\s]\s*+(\{")').finditer(line, torn_at)
    for opening in islice(openings, _MOST_OPENINGS_TRIED):
        start = opening.start(1)
        if is_json(line[start:]):
            return [(start, line[start:])]
    return []


def parse_leniently(line: bytes) -> object:
    """JSON that msgspec refuses: half an emoji, a byte-order mark, NaN. None if it is no JSON at all."""
    if len(line) > _LONGEST_REPAIRED:
        return None
    import json

    try:
        return json.loads(line.decode("utf-8-sig", "replace"), parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError):
        return None


def encode_soundly(value: object) -> bytes:
    """What `parse_leniently` gave, as JSON that msgspec accepts: half an emoji becomes a question mark."""
    import json

    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _finite(text: str) -> float | str:
    return float(text) if abs(float(text)) < 1e300 else text


def blank_comments(text: str) -> str:
    """Settings with spaces in place of their `//` and `/* */` comments, so that everything else keeps its position."""

    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith('"') else re.sub(r"[^\r\n]", " ", match[0])

    return re.sub(r'"(?:[^"\\]|\\.)*+"|//[^\r\n]*|/\*.*?\*/', blank, text, flags=re.DOTALL)

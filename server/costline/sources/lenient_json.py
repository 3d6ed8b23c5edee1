"""JSON as agents really write it, which is not always what msgspec accepts."""

from msgspec import Raw, json

BLANK = b" \t\r\n\xef\xbb\xbf"  # White space and the byte-order mark.

_LONGEST_REPAIRED = 16 << 20  # Lenient parsing builds every value, and takes many times the size of a record.


def is_json(data: bytes) -> bool:
    try:
        json.decode(data, type=Raw)
    except (ValueError, RecursionError):
        return parse_leniently(data) is not None
    return True


def decode_any(data: bytes) -> object:
    try:
        return json.decode(data)
    except (ValueError, RecursionError):
        return parse_leniently(data)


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

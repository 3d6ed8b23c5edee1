"""Typed decoding that keeps what is sound in a damaged line."""

import re
from datetime import datetime
from functools import lru_cache
from math import floor
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from costline.sources.lenient_json import encode_soundly, parse_leniently

T = TypeVar("T")

# Far above any real request, and low enough that one bad number cannot swamp a total.
Count = Annotated[int, Meta(ge=0, le=10**9)]
Dollars = Annotated[float, Meta(ge=0, le=10**5)]
Time = Annotated[datetime, Meta(tz=True)]
Name = Annotated[str, Meta(max_length=512)]

DECODE_ERRORS = (ValueError, RecursionError)
NO_TEXT = Raw()
LATEST = 2**42  # Milliseconds; the year 2109.

_LATEST_AS_FLOAT = float(LATEST)
_QUOTE = ord('"')
_MOST_REPAIRS = 24
_decoders: dict[object, msgspec.json.Decoder[Any]] = {}


class Shape(Struct, gc=False):
    """Names only the fields that are needed; the decoder skips the rest without building it."""


class Text(Shape):
    text: Raw = NO_TEXT


_TEXTS = list[Text]


def milliseconds(time: datetime | None) -> int:
    if time is None:
        return 0
    # Floats compare faster than large integers, and this runs for most lines of a scan.
    rounded_up = time.timestamp() * 1000.0 + 0.5
    return floor(rounded_up) if 1.0 <= rounded_up < _LATEST_AS_FLOAT else 0


def salvage(line: bytes, kind: type[T]) -> tuple[T | None, list[str]]:
    """Decode a line without its ill-typed fields. Also gives the paths of those whose loss matters."""
    data = parse_leniently(line)
    lost: list[str] = []
    if not isinstance(data, dict | list | str):
        return None, lost
    for _ in range(_MOST_REPAIRS):
        try:
            return msgspec.json.decode(encode_soundly(data), type=kind), lost
        except msgspec.ValidationError as error:
            place = re.search(r"`\$([.\[][^`]*)`$", str(error))
            if place is None or not _repair(data, place[1], lost):
                break
        except DECODE_ERRORS:
            break
    return None, lost


def _repair(data: Any, path: str, lost: list[str]) -> bool:
    *parents, last = [int(index) if index else name for name, index in re.findall(r"\.([^.\[]+)|\[(\d+)\]", path)]
    try:
        for key in parents:
            data = data[key]
        value = data.pop(last)
    except (LookupError, TypeError, AttributeError):
        return False
    if isinstance(value, float) and value.is_integer() and isinstance(data, dict):
        data[last] = int(value)
    elif value is not None or last in ("input", "output", "input_tokens", "output_tokens"):
        # Gateways write null for a cache figure that does not apply.
        lost.append(path)
    return True


def decode_or_salvage(data: bytes | Raw, kind: type[T]) -> tuple[T | None, list[str]]:
    decoder = _decoders.get(kind) or _decoders.setdefault(kind, msgspec.json.Decoder(kind))
    try:
        return decoder.decode(data), []
    except DECODE_ERRORS:
        return salvage(bytes(data), kind)


def parse(data: bytes | Raw, kind: type[T]) -> T | None:
    return decode_or_salvage(data, kind)[0]


def string_in(raw: Raw) -> str:
    return (parse(raw, str) or "") if raw else ""


def stored_size(content: Raw) -> int | None:
    """The bytes of text in a string or a list of text blocks, as the file stores them."""
    if not content:
        return None
    if memoryview(content)[0] == _QUOTE:
        return len(content) - 2
    blocks = parse(content, _TEXTS)
    return None if blocks is None else sum(len(block.text) - 2 for block in blocks if block.text)


def words_in(content: object) -> str | None:
    """The text of message content that was decoded without a type."""
    if isinstance(content, list):
        content = next((block["text"] for block in content if isinstance(block, dict) and "text" in block), None)
    return content if isinstance(content, str) else None


def dig(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


@lru_cache(maxsize=64)  # Thousands of files name the same few releases.
def version_of(text: str | None) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,9}", text or "")[:3]))

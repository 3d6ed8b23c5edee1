"""Changes one member of a JSON object, and leaves the text of the others as it was written."""

import json
from typing import NamedTuple


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def _members(text: str) -> list[_Member]:
    """`text` is a valid object."""
    decoder, found = json.JSONDecoder(), []
    start = _skip(text, 0, "{")
    while text[start] != "}":
        key, key_end = decoder.raw_decode(text, start)
        value_start = _skip(text, key_end, ":")
        _, end = decoder.raw_decode(text, value_start)
        found.append(_Member(key, start, value_start, end))
        start = _skip(text, end, ",")
    return found


def _skip(text: str, position: int, punctuation: str) -> int:
    """The first position from there on that holds neither white space nor that punctuation."""
    while text[position] in " \t\r\n" + punctuation:
        position += 1
    return position


def with_member(text: str, key: str, value: object) -> str:
    members = _members(text)
    if not members:
        return text.replace(text.strip(), json.dumps({key: value}, indent=2, ensure_ascii=False))
    lead = text[text.index("{") + 1 : members[0].start]  # A line break and the indentation, if the file has them.
    indent = lead.rpartition("\n")[2] if "\n" in lead else None
    written = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", lead)
    for member in reversed(members):
        if member.key == key:
            return text[: member.value_start] + written + text[member.end :]
    end = members[-1].end
    return f"{text[:end]},{lead}{json.dumps(key)}: {written}{text[end:]}"


def without_member(text: str, key: str) -> str:
    members = _members(text)
    for index, member in enumerate(members):
        if member.key == key:
            if index:
                start, end = members[index - 1].end, member.end
            elif len(members) > 1:
                start, end = member.start, members[1].start
            else:
                start, end = text.index("{") + 1, text.rindex("}")
            return without_member(text[:start] + text[end:], key)
    return text

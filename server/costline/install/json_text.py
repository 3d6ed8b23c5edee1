"""Changes one member of a JSON object, and leaves the text of the others as it was written."""

import json
import re
from typing import NamedTuple

from costline.sources.lenient_json import blank_comments


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def _members(text: str) -> list[_Member]:
    """`text` is a valid object, apart from its comments."""
    text = blank_comments(text)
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
    bare = blank_comments(text)
    if not members:
        start, end = bare.index("{"), bare.rindex("}")
        written = json.dumps({key: value}, indent=2, ensure_ascii=False)
        return text[:start] + written[:-1] + text[start + 1 : end].lstrip() + text[end:]
    # A line break and the indentation, if the file has them.
    lead = re.split(r"(?=\r\n)|(?<!\r)(?=\n)", bare[bare.index("{") + 1 : members[0].start])[-1]
    indent = lead.rpartition("\n")[2] if "\n" in lead else None
    written = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", lead)
    for member in reversed(members):
        if member.key == key:
            old, old_bare = text[member.value_start : member.end], bare[member.value_start : member.end]
            if old != old_bare and old.startswith("{") and isinstance(value, dict):
                written = _changed_in_place(old, json.loads(old_bare), value)  # It has comments to keep.
            return text[: member.value_start] + written + text[member.end :]
    end = members[-1].end
    return f"{text[:end]},{lead}{json.dumps(key)}: {written}{text[end:]}"


def _changed_in_place(text: str, old: dict[str, object], new: dict[str, object]) -> str:
    for key in old | new:
        if key not in new:
            text = without_member(text, key)
        elif key not in old or old[key] != new[key]:
            text = with_member(text, key, new[key])
    return text


def _without_comma(text: str, bare: str) -> str:
    comma = bare.find(",")
    return text if comma < 0 else text[:comma] + text[comma + 1 :]


def without_member(text: str, key: str) -> str:
    members, bare = _members(text), blank_comments(text)
    for index, member in enumerate(members):
        if member.key == key:
            if index:
                start, end = members[index - 1].end, member.end
            elif len(members) > 1:
                start, end = member.start, members[1].start
            else:
                start, end = bare.index("{") + 1, bare.rindex("}")
            # Comments before and after the member may be about something else.
            around = text[start : member.start], text[member.end : end]
            blanked = bare[start : member.start], bare[member.end : end]
            kept = "" if around == blanked else "".join(map(_without_comma, around, blanked))
            return without_member(text[:start] + kept + text[end:], key)
    return text

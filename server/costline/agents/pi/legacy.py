"""Support for what older releases of Pi wrote."""

import re
from collections import Counter
from collections.abc import Set

_ENTRY_ID_LENGTH = 8


def file_named_in_notice(text: str) -> str | None:
    """Before pi-subagents' notices had details, their last line named the child's file."""
    named = re.search(r"^Session file: (.+\.jsonl)\s*\Z", text, re.MULTILINE)
    return named[1] if named else None


def same_calls(keys: Set[str], other_keys: Set[str]) -> Set[str]:
    """A key is `<entry>-<time>`. Version 1 has no entry ids, so its keys count entries instead.

    Pi adds ids when it opens such a file, and then only the time shows that two keys are one call.
    """
    same = set(keys & other_keys)
    unmatched = sorted(keys - same)
    if not unmatched:
        return same
    times_of_any = Counter(_time(key) for key in other_keys if key not in same)
    times_of_counted = Counter(_time(key) for key in other_keys if key not in same and is_counted(key))
    for key in unmatched:
        time = _time(key)
        candidates = times_of_any if is_counted(key) else times_of_counted
        if time != "0" and candidates[time] > 0:
            candidates[time] -= 1
            same.add(key)
    return same


def _time(key: str) -> str:
    return key.rpartition("-")[2]


def is_counted(key: str) -> bool:
    """Whether it is a key of version 1."""
    entry = key.partition("-")[0]
    return entry.isdecimal() and len(entry) < _ENTRY_ID_LENGTH and not entry.startswith("0")

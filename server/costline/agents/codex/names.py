"""What Codex's ids and file names say."""

import os
from functools import lru_cache

UNKNOWN_PARENT = "?"  # Of a subagent whose header names none.

_UUID_LENGTH = 36


def is_uuid7(text: str) -> bool:
    return len(text) == _UUID_LENGTH and text[13:15] == "-7"


def time_in(uuid7: str) -> int:
    """In Unix milliseconds. 0 if it has none."""
    try:
        return int(uuid7[:8] + uuid7[9:13], 16)
    except ValueError:
        return 0


def is_younger(one: str, other: str) -> bool:
    """Whether one id was made no earlier than another. True unless both are UUIDv7, which begin with their time."""
    return one[:13] >= other[:13] or not (is_uuid7(one) and is_uuid7(other))


@lru_cache(maxsize=1 << 15)  # A search goes through every name at each of its passes.
def ids_in(path: str) -> tuple[str, str]:
    """The thread id and the rollout id, which differ only after a revert. Empty if the name has none."""
    name = path.rpartition(os.sep)[2].partition(".jsonl")[0]
    start, _, rollout = name.partition("_")
    thread = start[-_UUID_LENGTH:]
    if not name.startswith("rollout-") or thread.count("-") != 4:
        thread = ""
    return thread, rollout or thread

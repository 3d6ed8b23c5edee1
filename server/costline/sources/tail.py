"""The end of a file, where a hook looks for what its agent has just written."""

import os

from costline.sources.files import open_regular_file

_TAIL = 1 << 20


def read_tail(path: str) -> bytes:
    """Empty if it cannot be read."""
    try:
        with open_regular_file(path) as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _TAIL, 0))
            return file.read()
    except (OSError, ValueError):
        return b""

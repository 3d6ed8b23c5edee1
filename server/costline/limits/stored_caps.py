"""The caps that people set by command, stored so that damage cannot lift one.

Each is two files. One holds the bare number of picodollars, which every release reads and writes. The other is a
copy with a checksum.
"""

import time
from zlib import crc32

from costline.ledger.shared_state import DamagedEntryError, SharedState
from costline.model.caps import LARGEST_CAP, Scope

OFF = 0
_TIME_TO_WRITE = 0.02  # Seconds.


class StoredCap:
    def __init__(self, picodollars: int | None, is_damaged: bool) -> None:
        self.picodollars = picodollars  # OFF if the cap was lifted, and None if damage has left no amount.
        self.is_damaged = is_damaged


def read_cap(shared_state: SharedState, scope: Scope, name: str) -> StoredCap | None:
    """None if no cap was set. Where the two files differ, the stricter one holds."""
    stored = _read_both(shared_state, scope, name)
    if stored and stored.is_damaged:
        time.sleep(_TIME_TO_WRITE)  # Another process may be between writing the one file and the other.
        return _read_both(shared_state, scope, name)
    return stored


def _read_both(shared_state: SharedState, scope: Scope, name: str) -> StoredCap | None:
    amounts, is_damaged = set(), False
    for read in (_read_number, _read_copy):
        try:
            amounts.add(read(shared_state, scope, name))
        except DamagedEntryError:
            is_damaged = True
    known = [amount for amount in amounts if amount is not None]
    if not known:
        return StoredCap(None, is_damaged=True) if is_damaged else None
    strictest = min((amount for amount in known if amount != OFF), default=OFF)
    return StoredCap(strictest, is_damaged=is_damaged or len(known) > 1)


def write_cap(shared_state: SharedState, scope: Scope, name: str, picodollars: int | None) -> None:
    """None removes it. Raises OSError."""
    copy = None if picodollars is None else (picodollars, _checksum(picodollars))
    shared_state.write(f"cap-{scope}", name, picodollars)
    shared_state.write(f"cap-copy-{scope}", name, copy)


def _read_number(shared_state: SharedState, scope: Scope, name: str) -> int | None:
    picodollars = shared_state.read_or_fail(f"cap-{scope}", name, int)
    if picodollars is not None and not 0 <= picodollars <= LARGEST_CAP:
        raise DamagedEntryError
    return picodollars


def _read_copy(shared_state: SharedState, scope: Scope, name: str) -> int | None:
    copy = shared_state.read_or_fail(f"cap-copy-{scope}", name, tuple[int, int])
    if copy is None:
        return None
    picodollars, checksum = copy
    if checksum != _checksum(picodollars):
        raise DamagedEntryError
    return picodollars


def _checksum(picodollars: int) -> int:
    return crc32(str(picodollars).encode())

"""SQLite notices damage to its own structure, but not to the values in it. So every stored value has a checksum."""

import sqlite3
from zlib import crc32

_SIZE = 4
# Damage to the schema shows as an ordinary error, and damage to an index as a broken constraint.
_SIGNS_OF_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)


class Damaged(Exception):
    """The ledger does not hold what was written to it."""


def is_sign_of_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _SIGNS_OF_DAMAGE
    return isinstance(error, Damaged | UnicodeDecodeError)  # SQLite's message can quote a damaged schema.


def with_checksum(value: bytes, place: bytes) -> bytes:
    """`place` names where the value is stored, so that damage to that name shows too."""
    return crc32(value, crc32(place)).to_bytes(_SIZE) + value


def checked(stored: object, place: object) -> bytes:
    """The value that `with_checksum` was given. Damage can change even the type of a column, hence `object`."""
    if type(stored) is bytes and type(place) is bytes:
        value = stored[_SIZE:]
        if crc32(value, crc32(place)).to_bytes(_SIZE) == stored[:_SIZE]:
            return value
    raise Damaged("a stored value does not match its checksum")


def inventory_term(name: bytes, calls: int) -> int:
    """One source's part of a sum that shows whether any source has gone missing."""
    return crc32(name, calls & 0xFFFFFFFF)

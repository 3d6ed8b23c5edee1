"""What a search for one folder's chats learnt of the agents' folders, so that the next lists only those that changed.

It is only a cache: an entry that is damaged or a day old counts as none.
"""

import sqlite3
import time
from contextlib import suppress

from msgspec import msgpack

from costline.ledger.checksums import Damaged, checked, with_checksum
from costline.ledger.database import Database
from costline.ledger.schema import Books
from costline.sources.folders import FolderContents

_KEPT_FOR = 86_400  # Seconds.

Folders = dict[str, FolderContents]


def recall_search(database: Database, name: bytes) -> Folders:
    def read(connection: sqlite3.Connection) -> Folders:
        query = "SELECT folders FROM searches WHERE name = ? AND begun > ?"
        row = connection.execute(query, (name, time.time() - _KEPT_FOR)).fetchone()
        with suppress(Damaged):
            return msgpack.decode(checked(row and row[0], name), type=Folders)
        return {}

    return database.read(read) or {}


def remember_search(database: Database, name: bytes, folders: Folders) -> None:
    def write(connection: sqlite3.Connection, _: Books) -> None:
        connection.execute("DELETE FROM searches WHERE begun <= ?", (time.time() - _KEPT_FOR,))
        query = "INSERT INTO searches VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET folders = excluded.folders"
        connection.execute(query, (name, int(time.time()), stored))

    with suppress(UnicodeEncodeError):  # A name that is not UTF-8 cannot be stored, and the search is only slower.
        stored = with_checksum(msgpack.encode(folders), name)
        database.write(write)

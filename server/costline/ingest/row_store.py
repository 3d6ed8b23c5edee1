"""One file's rows: those in the ledger, then those that are not saved yet."""

from collections.abc import Iterator

from costline.ledger.store import AgentLedger, StoredKeys, decode_keys, decode_rows, encode_line
from costline.model.rows import Call, Row


class Outdated(Exception):
    """The ledger no longer holds the revision that this process began from, or cannot be read."""


class RowStore:
    def __init__(self, shelf: AgentLedger, path: str, revision: int | None, replaces: bool) -> None:
        self.shelf, self._path = shelf, path
        self.revision = revision  # The ledger's, when this process last agreed with it.
        self.replaces = replaces  # The unsaved rows start from the beginning of the file.
        self._rows: list[bytes] = []
        self._key_lines: list[bytes] = []
        self._keys: dict[str, set[str]] | None = {} if replaces else None

    def append(self, stream: str, rows: list[Row]) -> list[str]:
        """Returns the keys of the calls that are not inherited."""
        keys = [row.key for row in rows if type(row) is Call and not row.inherited]
        self._rows.append(encode_line(stream, rows))
        self._key_lines.append(encode_line(stream, keys))
        return keys

    def keys(self, stored: StoredKeys | None = None) -> dict[str, set[str]]:
        """The keys of each stream's own calls. `stored` spares a query when they were fetched for many files."""
        if self._keys is None:
            if stored is None:
                found = self.shelf.keys([self._path])
                if found is None:
                    raise Outdated
                stored = found.get(self._path, [])
            self._keys = {}
            for stream, keys in (*stored, *decode_keys(b"".join(self._key_lines))):
                self._keys.setdefault(stream, set()).update(keys)
        return self._keys

    @property
    def has_keys(self) -> bool:
        return self._keys is not None

    def drop_keys(self) -> None:
        if not self.replaces:
            self._keys = None

    def replay(self) -> Iterator[tuple[str, list[Row]]]:
        stored = [] if self.replaces else self.shelf.rows(self._path, self.revision)
        if stored is None:
            raise Outdated
        for chunk in (*stored, *self._rows):
            for line in chunk.splitlines():
                yield self._decoded(line)

    def _decoded(self, line: bytes) -> tuple[str, list[Row]]:
        try:
            return decode_rows(line)
        except ValueError:
            # SQLite has no checksums, so damage inside a chunk shows only here.
            self.shelf.database.move_aside()
            raise Outdated from None

    def reader_state(self) -> bytes:
        state = self.shelf.reader(self._path, self.revision)
        if state is None:
            raise Outdated
        return state

    def unsaved(self) -> tuple[bytes, bytes]:
        """Keys and rows, as the ledger stores them."""
        return b"".join(self._key_lines), b"".join(self._rows)

    def saved(self, revision: int) -> None:
        self.revision, self.replaces, self._rows, self._key_lines = revision, False, [], []

"""One source's rows: those in the ledger, then those that are not saved yet."""

from collections.abc import Generator, Iterator

from costline.ledger.agent_ledger import AgentLedger
from costline.ledger.records import Chunk, StoredKeys, decode_keys, decode_rows, encode_line, lines_in, packed
from costline.model.rows import Call, Row

Streams = dict[str, list[Row]]

_CHUNK_SIZE = 128 << 10  # Damage to the ledger takes a whole chunk, so none is much larger than this.


class Outdated(Exception):
    """The ledger no longer holds the revision that this process began from, or cannot be read."""


class RowStore:
    """Rows are only ever appended. To change earlier ones, make a new store that replaces the ledger's rows."""

    def __init__(self, ledger: AgentLedger, path: str, revision: int | None, replaces_rows: bool) -> None:
        self.revision = revision  # The ledger's, when this process last agreed with it.
        self.replaces_rows = replaces_rows  # The unsaved rows are all that there are.
        self._ledger, self._path = ledger, path
        self._unsaved: list[Chunk] = []
        self._keys: dict[str, set[str]] | None = {} if replaces_rows else None

    def append(self, stream: str, rows: list[Row]) -> list[str]:
        """Returns the keys of the calls that are not inherited. The caller adds them to `keys`."""
        keys = [row.key for row in rows if type(row) is Call and not row.inherited]
        self._unsaved.append(Chunk(encode_line(stream, keys), encode_line(stream, rows)))
        return keys

    @property
    def has_keys(self) -> bool:
        return self._keys is not None

    def keys(self) -> dict[str, set[str]]:
        """The keys of each stream's own calls. Raises Outdated."""
        if self._keys is not None:
            return self._keys
        stored = self._ledger.keys({self._path: self.revision})
        if self._path not in stored:
            raise Outdated
        return self.load_keys(stored[self._path])

    def load_keys(self, stored: StoredKeys) -> dict[str, set[str]]:
        self._keys = {}
        unsaved = decode_keys(b"".join(chunk.keys for chunk in self._unsaved))
        for stream, keys in (*stored, *unsaved):
            self._keys.setdefault(stream, set()).update(keys)
        return self._keys

    def drop_keys(self) -> None:
        if not self.replaces_rows:
            self._keys = None

    def replay(self) -> Iterator[tuple[str, list[Row]]]:
        """Every row in order, in small runs that each name their stream. Raises Outdated."""
        stored = [] if self.replaces_rows else self._ledger.rows(self._path, self.revision)
        if stored is None:
            raise Outdated
        for lines in (*stored, *(chunk.rows for chunk in self._unsaved)):
            yield from map(decode_rows, lines_in(lines))

    def all_rows(self) -> Generator[int, None, Streams]:
        streams: Streams = {}
        for stream, rows in self.replay():
            streams.setdefault(stream, []).extend(rows)
            yield 0
        return streams

    def unsaved_rows(self) -> Streams:
        streams: Streams = {}
        for chunk in self._unsaved:
            stream, rows = decode_rows(chunk.rows)
            streams.setdefault(stream, []).extend(rows)
        return streams

    def unsaved_chunks(self) -> list[Chunk]:
        groups: list[list[Chunk]] = []
        size = _CHUNK_SIZE
        for chunk in self._unsaved:
            if size >= _CHUNK_SIZE:
                groups.append([])
                size = 0
            groups[-1].append(chunk)
            size += len(chunk.rows)
        return [
            Chunk(b"".join(chunk.keys for chunk in group), packed(b"".join(chunk.rows for chunk in group)))
            for group in groups
        ]

    def reader_state(self) -> bytes:
        """Empty if there is none. Raises Outdated."""
        state = self._ledger.reader_state(self._path, self.revision)
        if state is None:
            raise Outdated
        return state

    def saved(self, revision: int) -> None:
        self.revision, self.replaces_rows, self._unsaved = revision, False, []

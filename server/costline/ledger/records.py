"""What the ledger holds for each source: a record, its reader's state, and append-only chunks of rows."""

import os
from functools import cache
from typing import Literal

from msgspec import Raw, Struct, json
from msgspec.structs import replace

from costline.ledger.checksums import Damaged
from costline.model.facts import SessionFile, SessionHeader
from costline.model.rows import Row
from costline.model.sums import SUMS_VERSION, Sums
from costline.sources.source import Checkpoint

SMALL_CHUNK = 8 << 10  # Appends join the last chunk up to this size, so that a long chat is not a chunk per call.

# Why a source belongs in reports: it was found under a root, or its agent's client named it. One that somebody only
# looked at does not.
Listing = Literal["none", "root", "client"]


class Loss(Struct, array_like=True, gc=False):
    """Damage took some of a source's rows. Reading the source again may bring them back."""

    time: int
    calls_before: int  # How many calls the ledger held for it until then.


class Record(Struct, array_like=True, gc=False):
    """Stored as an array, so a new field goes last and needs a default."""

    checkpoint: Checkpoint
    file: SessionFile
    reader_version: int
    prices: str  # The fingerprint of the table behind the sums; empty if they must be made again.
    listing: Listing = "none"
    has_kept_rows: bool = False
    loss: Loss | None = None
    model_prices: dict[str, str] | None = None  # The fingerprint of the prices of each model in the sums.
    is_outline: bool = False  # Tool output was passed over. Its totals are exact, and its detail is still to be read.


class StoredHeader(Struct, array_like=True, gc=False):
    header: SessionHeader
    reader_version: int  # A later reader may find more in the same opening lines.


class Chunk(Struct, frozen=True):
    """Lines of JSON, so that chunks can be joined. The calls' keys lie apart, as they are needed far more often."""

    keys: bytes
    rows: bytes  # Through `packed`.


class Stored(Struct, frozen=True):
    revision: int  # Random, so that a revision from a ledger that has since been replaced matches nothing.
    record: Record


class Change(Struct, frozen=True):
    name: bytes
    base: int | None  # The revision that this builds on. The change is dropped if the ledger has another.
    revision: int
    record: Record
    calls: int | None  # How many the source's rows hold in all. None keeps the stored number.
    reader: bytes | None  # None keeps the stored state.
    chunks: list[Chunk]
    replaces_rows: bool


StoredKeys = list[tuple[str, list[str]]]  # Each with its stream.

_keys = json.Decoder(tuple[str, list[str]])
_records = json.Decoder(tuple[Record, int, Raw])
_sums = json.Decoder(dict[str, Sums])
_headers = json.Decoder(StoredHeader)


def stored_name(agent: str, path: str) -> bytes:
    """With the agent's name, as two agents' roots can overlap."""
    return agent.encode() + b":" + os.fsencode(path)


def agent_in(name: bytes) -> str:
    return name.partition(b":")[0].decode()


def place_of(name: object, number: object) -> bytes:
    """For the checksum of a value that is stored under a name and a number."""
    if type(name) is not bytes or type(number) is not int:
        raise Damaged("a key has another type than it was given")
    return b"%b %d" % (name, number)


def encode_line(stream: str, items: list[Row] | list[str]) -> bytes:
    return json.encode((stream, items)) + b"\n"


def packed(lines: bytes) -> bytes:
    """Rows as a chunk stores them. A small chunk stays plain, so that appends can join it."""
    if len(lines) < 2 * SMALL_CHUNK:
        return lines
    from costline.sources.zstd import compress

    return compress(lines, level=1)


def is_plain(rows: bytes) -> bool:
    return rows.startswith(b"[")


def lines_in(rows: bytes) -> list[bytes]:
    """Undoes `packed`."""
    if is_plain(rows):
        return rows.splitlines()
    from costline.sources.zstd import decompress

    return decompress(rows).splitlines()


def decode_rows(line: bytes) -> tuple[str, list[Row]]:
    return _rows_decoder().decode(line)


@cache
def _rows_decoder() -> "json.Decoder[tuple[str, list[Row]]]":
    """Made late, since a status line seldom reads rows."""
    return json.Decoder(tuple[str, list[Row]])


def decode_keys(lines: bytes) -> StoredKeys:
    return _keys.decode_lines(lines)


def decode_header(data: bytes) -> StoredHeader:
    return _headers.decode(data)


def encode_record(record: Record) -> bytes:
    """The sums go apart, so that they can change shape between releases while the rest stays readable."""
    file = replace(record.file, sums={}, path="", gone=False, problem=None)
    return json.encode((replace(record, file=file), SUMS_VERSION, record.file.sums))


def decode_record(data: bytes) -> Record:
    record, sums_version, sums = _records.decode(data)
    if sums_version == SUMS_VERSION:
        record.file.sums = _sums.decode(sums)
    else:
        record.prices = ""
    return record

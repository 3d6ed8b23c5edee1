"""The door to a session's storage. Nothing above it knows whether that is a file of lines, a document or a database."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from msgspec import Struct

LARGEST_RECORD = 64 << 20


class Stamp(Struct, array_like=True, frozen=True, gc=False):
    """A cheap summary of a session's storage. It differs whenever the content may have changed."""

    size: int  # About how many bytes there are to read in all.
    modified: int  # Unix nanoseconds.
    revision: int  # Anything else that moves with a change.
    identity: int  # It differs when the storage was replaced, as a file's inode does.


class Checkpoint(Struct, array_like=True, gc=False):
    """How far a source has been read. The ledger stores it, so a new field goes last and needs a default."""

    stamp: Stamp | None = None  # Set once the source has been read to its end.
    identity: int = 0
    offset: int = 0  # Bytes read so far. 0 means that nothing was.
    records: int = 0
    first_sample: tuple[int, int] = (0, 0)  # The length and checksum of a file's first bytes.
    last_sample: tuple[int, int] = (0, 0)  # The same for the bytes just before `offset`.
    cursor: dict[str, int | str] | None = None  # Whatever a database needs in order to go on.


class Block(Struct, gc=False):
    """Some new or changed records, each the bytes of one JSON value."""

    records: list[bytes]
    positions: Sequence[int]  # Where `records_at` finds each record again.
    size: int  # In bytes, for progress.
    checkpoint: Checkpoint  # Where to go on after this block.
    oversized: bool = False  # It stands for one record past LARGEST_RECORD, which was left out.


class Restart:
    """What was read before is no longer there as it was. The blocks that follow start from the beginning."""


class SessionSource(Protocol):
    """One session's storage. Its methods raise OSError if that cannot be read, and never write to it."""

    @property
    def file(self) -> str:
        """The file that holds the session, perhaps with others."""

    def stamp(self) -> Stamp | None:
        """None means that the session is gone."""

    def read(self, checkpoint: Checkpoint) -> Iterator[Block | Restart]:
        """What is new since the checkpoint. Raises FileNotFoundError if the session is gone."""

    def still_holds(self, checkpoint: Checkpoint) -> bool:
        """Whether every record that was read up to the checkpoint is known to be there still."""

    def opening(self) -> Iterable[Block]:
        """The first records in small blocks, for a caller that stops once it knows who the session is."""

    def records_at(self, positions: Sequence[int]) -> Iterable[bytes]:
        """One record for each position, for titles and previews."""

    def created(self) -> int:
        """When the storage was made, in Unix nanoseconds."""


class ChangeEvent(Struct, frozen=True):
    """It only says where to look, and some are lost."""

    path: str
    is_folder: bool  # Anything under it may have changed.


class WatchedFolder(Struct, frozen=True):
    path: str
    deep: bool

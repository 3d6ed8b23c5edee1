"""OpenCode before 1.2, which kept each session, message and part in a JSON file."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from zlib import crc32

from msgspec import field

from costline.agents.decoding import Shape, parse
from costline.agents.opencode import names
from costline.agents.opencode.records import (
    Message,
    Record,
    Session,
    split_title,
    text_record,
    title_position,
    with_position,
)
from costline.agents.opencode.shapes import MessageV1, StoredPart, Times, message_v1, typed_text
from costline.sources.files import birth_time, read_start, stamp_unless_gone
from costline.sources.source import LARGEST_RECORD, Block, Checkpoint, Restart, Stamp

_IN_USE_FOR = 24 * 3600  # Seconds after a session's last message was made.
_TYPICAL_SIZE = 200_000
_MESSAGES_PER_BLOCK = 100


class SessionInfo(Shape, rename={"parent": "parentID"}):
    parent: str | None = None
    directory: str | None = None
    title: str | None = None
    version: str = ""
    time: Times = field(default_factory=Times)


def _json_files(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if entry.name.endswith(".json")), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _content(path: str) -> bytes:
    return read_start(path, LARGEST_RECORD)


def _id_of(file: os.DirEntry[str]) -> str:
    return file.name.removesuffix(".json")


class JsonSession:
    """A session's file with the files of its messages and their parts. At any change it is read again in full."""

    def __init__(self, path: str) -> None:
        self.file = path
        self._id = names.session_id(path) or ""
        self._storage = os.path.join(names.data_folder(path), "storage")
        self._message_folder = os.path.join(self._storage, "message", self._id)

    @property
    def may_be_in_use(self) -> bool:
        """Most were left behind by an upgrade long ago, and are not worth a look at each of their files."""
        for path in (self.file, self._message_folder):
            with suppress(OSError):
                status = os.stat(path)
                if time.time() - max(status.st_mtime, status.st_ctime) < _IN_USE_FOR:
                    return True
        return False

    def stamp(self) -> Stamp | None:
        own = stamp_unless_gone(self.file)
        if own is None:
            return None
        paths = [self.file, self._message_folder]
        if self.may_be_in_use:
            for message in _json_files(self._message_folder):
                paths += [message.path, *(part.path for part in self._part_files(_id_of(message)))]
        modified, revision = own.modified, 0
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):
                status = os.stat(path)
                modified = max(modified, status.st_mtime_ns)
                revision = crc32(b"%d %d" % (status.st_size, status.st_mtime_ns), revision)
        return Stamp(_TYPICAL_SIZE, modified, revision, own.identity)

    def created(self) -> int:
        return birth_time(self.file)

    def still_holds(self, checkpoint: Checkpoint) -> bool:
        return False  # An undo deletes files.

    def read(self, checkpoint: Checkpoint) -> Iterator[Block | Restart]:
        stamp = self.stamp()
        if stamp is None:
            raise FileNotFoundError(self.file)
        if stamp == checkpoint.stamp:
            return
        info = self._info()
        if checkpoint.offset:
            yield Restart()
        messages: list[Message] = []
        for file in _json_files(self._message_folder):
            parts = self._parts(_id_of(file))
            messages.append(message_v1(_id_of(file), 0, _content(file.path), parts, release=info.version))
            if len(messages) % _MESSAGES_PER_BLOCK == 0:
                yield Block(records=[], positions=[], size=0, checkpoint=Checkpoint())  # Lets a server answer.
        messages.sort(key=lambda message: (message.created, message.id))
        for message in messages[:-1]:
            message.has_ended = True
        records: list[Record] = [self._header(info), *messages]
        yield _block(records, Checkpoint(stamp, stamp.identity, offset=stamp.size, records=len(records)))

    def opening(self) -> list[Block]:
        return [_block([self._header(self._info())], Checkpoint())]

    def records_at(self, positions: Sequence[int]) -> Iterator[bytes]:
        # Names sort nearly by time, so the first prompt is found without reading the other messages.
        unread, by_time = iter(_json_files(self._message_folder)), dict[int, str]()
        for position in positions:
            if position < 0:
                yield text_record(split_title(self._info().title)[0])
                continue
            while position not in by_time and (file := next(unread, None)):
                info = parse(_content(file.path), MessageV1)
                if info and info.role == "user":
                    by_time[info.time.created] = _id_of(file)
            yield text_record(typed_text(self._parts(by_time[position])) if position in by_time else None)

    def _info(self) -> SessionInfo:
        info = parse(_content(self.file), SessionInfo)
        if info is None or not info.time.created:
            raise OSError("it does not describe a session")  # Without that time, a fork's copies would count.
        return info

    def _header(self, info: SessionInfo) -> Session:
        return Session(
            id=self._id,
            created=info.time.created,
            parent=info.parent,
            directory=info.directory or self._directory_of_replies(),
            role=split_title(info.title)[1],
            title_position=title_position(info.title),
        )

    def _directory_of_replies(self) -> str | None:
        """A session of version 0.5 does not name its own."""
        messages = (parse(_content(file.path), MessageV1) for file in _json_files(self._message_folder))
        return next((message.path.cwd for message in messages if message and message.path), None)

    def _part_files(self, message_id: str) -> list[os.DirEntry[str]]:
        return _json_files(os.path.join(self._storage, "part", message_id))

    def _parts(self, message_id: str) -> Iterator[StoredPart]:
        return (StoredPart(_content(file.path)) for file in self._part_files(message_id))


def _block(records: list[Record], checkpoint: Checkpoint) -> Block:
    positions, encoded = zip(*map(with_position, records), strict=True)
    return Block(list(encoded), positions, size=checkpoint.offset, checkpoint=checkpoint)

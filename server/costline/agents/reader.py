"""A reader is a function of its saved state and new lines. It does no I/O and sees no other file."""

import re
from itertools import repeat
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from msgspec.json import Decoder
from msgspec.structs import replace

from costline.agents.decoding import DECODE_ERRORS, salvage
from costline.model.facts import MAIN, Facts, Link
from costline.model.mutable_struct import MutableStruct
from costline.model.rows import Call, Row
from costline.sources.lenient_json import BLANK, split_records
from costline.sources.source import Block

Entry = TypeVar("Entry")

_MOST_REMEMBERED = 256


class Batch:
    """What some lines yield."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.rows: list[Row] = []
        self.streams = {MAIN: self.rows}
        self.relink = False  # The facts changed in a way that can change a tree.
        self.damaged: set[int] = set()  # The positions of records that may have lost usage.
        self.open: Call | None = None  # A call in these rows, which no one else has seen yet.

    def stream(self, name: str) -> list[Row]:
        return self.streams.setdefault(name, [])

    def revisable(self, call: Call, rows: list[Row]) -> Call:
        """The call itself if it can still be changed in place, or else a new row that revises it."""
        if call is not self.open:
            call = replace(call)
            rows.append(call)
            self.open = call
        return call

    def mark(self, mark: str) -> None:
        if mark not in self.facts.marks:
            self.facts.marks += (mark,)
            self.relink = True

    def set_shortfall(self, shortfall: str | None) -> None:
        if shortfall != self.facts.shortfall:
            self.facts.shortfall, self.relink = shortfall, True

    def link(self, link: Link) -> None:
        links = self.facts.links = self.facts.links or {}
        links[link.key] = merged(links.get(link.key), link)
        self.relink = True


def merged(old: Link | None, new: Link) -> Link:
    """Two mentions of one child as one."""
    if old is None:
        return new
    return Link(
        run=old.run,
        index=old.index,
        name=old.name or new.name,
        file=old.file or new.file,
        status=old.status or new.status,
        artifacts=old.artifacts or new.artifacts,
        via=old.via and new.via,
        started=old.started or new.started,
        tokens=max(old.tokens, new.tokens),
    )


def remember(recent: dict[str, Any], key: str, value: object) -> None:
    """Add to a map in a reader's state, which must stay small however long the file is."""
    recent[key] = value
    if len(recent) > _MOST_REMEMBERED:
        del recent[next(iter(recent))]


class State(MutableStruct, eq=False, omit_defaults=True):
    """Saved between processes, by field name. A field that has its default is left out."""


class Reader(State, Generic[Entry]):
    """Subclasses hold their state in their fields."""

    decoder: ClassVar[Decoder[Any]]
    usage_fields: ClassVar[tuple[str, ...]] = ("usage",)  # Words in the names of the fields that hold usage.
    # A pattern for the start of a line of tool output. In an outline, each line that matches is offered to `pass_over`.
    tool_output: ClassVar[bytes | None] = None
    # Some keys, each with how often it occurs in such a line. Another count means that the line must be decoded.
    key_counts: ClassVar[tuple[tuple[bytes, int], ...]] = ()

    @classmethod
    def start(cls, path: str, facts: Facts) -> Self:
        return cls()

    @classmethod
    def resume_without_header(cls, facts: Facts) -> Self | None:
        """A reader for a source that was begun anew with no header, given what its old header said."""
        return None

    def go_on_after(self, last_call: Call) -> bool:
        """For such a reader: learn what it can from the latest known call. False if it cannot safely go on."""
        return True

    def take(self, entry: Entry, line: bytes, position: int, out: Batch) -> None:
        raise NotImplementedError

    def pass_over(self, opening: re.Match[bytes], facts: Facts) -> bool:
        """In place of `take`, for a line of tool output. False if totals or links may depend on it after all."""
        return False

    def needs_every_line(self, facts: Facts) -> bool:
        """Whether the source has turned out to be one whose outline can give other totals, links or ids."""
        return False

    def is_foreign(self) -> bool:
        """Whether a file that has given no id so far never will."""
        return False

    def bills(self, entry: Entry) -> bool:
        """Whether an entry of this kind can hold usage, so that damage to it makes a total a floor."""
        return False

    @staticmethod
    def words(entry: dict[str, Any]) -> str | None:
        """The text of a record that was noted as a prompt or a title."""
        return None

    def feed(self, block: Block, facts: Facts, in_outline: bool = False) -> Batch:
        out = Batch(facts)
        decode, take, pass_over = self.decoder.decode, self.take, self.pass_over
        openings = (in_outline and self._openings(block)) or repeat(None, len(block.records))
        for record, position, opening in zip(block.records, block.positions, openings, strict=True):
            if opening and pass_over(opening, facts):
                continue
            try:
                entry = decode(record)
            except DECODE_ERRORS:
                self._take_damaged(record, position, out)
            else:
                take(entry, record, position, out)
        return out

    def _openings(self, block: Block) -> list[re.Match[bytes] | None] | None:
        from costline.agents.tool_output import find_openings

        return find_openings(block.records, self.tool_output, self.key_counts) if self.tool_output else None

    def _take_damaged(self, line: bytes, position: int, out: Batch) -> None:
        """Take what is sound in a line that has ill-typed fields, or holds several records."""
        if not line.strip(BLANK):
            return
        kind = cast("type[Entry]", self.decoder.type)
        entry, lost = salvage(line, kind)
        found: list[tuple[int, bytes, tuple[Entry | None, list[str]]]] = [(0, line, (entry, lost))]
        if entry is None:
            records, is_all = split_records(line)
            found = [(offset, record, salvage(record, kind)) for offset, record in records]
            if not is_all:
                out.damaged.add(position)
        for offset, record, (entry, lost) in found:
            has_lost_usage = any(word in path for path in lost for word in self.usage_fields)
            is_serious = has_lost_usage or any(path in (".type", ".message", ".payload") for path in lost)
            if entry is None or (is_serious and self.bills(entry)):
                out.damaged.add(position)
            if entry is not None:
                self.take(entry, record, position + offset, out)

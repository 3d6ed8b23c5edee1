"""Fills an empty ledger from what was salvaged of an earlier one and of its backup."""

import sqlite3
import time
from typing import NamedTuple

from costline.ledger.records import Change, Loss, Record, decode_rows, lines_in
from costline.ledger.salvage import Remains, Salvage
from costline.ledger.schema import Books, random_number
from costline.ledger.writing import apply_change
from costline.model.facts import Facts, SessionFile
from costline.model.rows import Row
from costline.model.sums import own_calls
from costline.sources.source import Checkpoint


class Restored(NamedTuple):
    sources: int
    from_backup: int
    incomplete: int


def restore(connection: sqlite3.Connection, books: Books, ledger: Salvage, backup: Salvage) -> Restored:
    # If the ledger still lists its sources, one that only the backup has was removed on purpose.
    names = ledger.sources if ledger.knows_every_source else backup.sources | ledger.sources
    from_backup = incomplete = 0
    for name in names:
        own, copy = ledger.sources.get(name, Remains()), backup.sources.get(name, Remains())
        best = own if own.is_whole or own.count_keys() > copy.count_keys() else copy
        calls = best.calls if best.is_whole and best.calls is not None else _count_calls(best)
        record = (best.is_whole and best.record) or _without_progress(own.record or copy.record, own)
        calls_before = max(own.calls or 0, copy.calls or 0, _calls_in(own.record))
        if calls < calls_before:
            record.loss = record.loss or Loss(time=int(time.time() * 1000), calls_before=calls_before)
            record.prices = ""  # Summing again is what finds how many calls are lost.
            incomplete += 1
        from_backup += best is copy and bool(copy.chunks)
        change = Change(
            name=name,
            base=None,
            revision=random_number(),
            record=record,
            calls=calls,
            reader=best.reader,
            chunks=[best.chunks[number] for number in sorted(best.chunks)],
            replaces_rows=True,
        )
        apply_change(connection, books, change)
    return Restored(len(names), from_backup, incomplete)


def _without_progress(record: Record | None, remains: Remains) -> Record:
    """A record that has its source read from the start and its sums made again, on top of the rows that are left."""
    if record is None:
        header = remains.header
        facts = Facts(id=header.id, parent=header.parent, cwd=header.cwd) if header else Facts()
        record = Record(Checkpoint(), SessionFile(facts, {}), reader_version=0, prices="", listing="root")
    record.checkpoint, record.prices, record.has_kept_rows = Checkpoint(), "", True
    return record


def _calls_in(record: Record | None) -> int:
    return sum(sums.total.calls for sums in record.file.sums.values()) if record else 0


def _count_calls(remains: Remains) -> int:
    streams: dict[str, list[Row]] = {}
    for number in sorted(remains.chunks):
        for stream, rows in map(decode_rows, lines_in(remains.chunks[number].rows)):
            streams.setdefault(stream, []).extend(rows)
    return sum(call.count for rows in streams.values() for call in own_calls(rows))

"""Works out what a session holds after its source has been read again from the start."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from costline.agents.agent import Agent
from costline.ingest import accumulate
from costline.ingest.records_to_rows import Content, read_whole
from costline.ingest.row_store import Streams
from costline.model.facts import MAIN, Facts, SessionFile
from costline.model.sums import own_calls
from costline.sources.source import Block, Checkpoint, Restart, SessionSource


class Rewritten(NamedTuple):
    content: Content  # Its streams hold only what the source has now.
    kept: Streams  # Calls of the same session that the source no longer has.
    displaced: Streams  # Calls of another session, which was stored in this place before.


def read_again(
    agent: Agent,
    path: str,
    source: SessionSource,
    blocks: Iterable[Block | Restart],
    old_facts: Facts,
    old_rows: Streams,
) -> Generator[int, None, Content]:
    kind, file = agent.reader(path), SessionFile(Facts(), {})
    content = yield from read_whole(kind.start(path, file.facts), blocks, file)
    has_lost_header = file.facts.id is None or file.facts.lacks_header
    if has_lost_header and old_facts.id and content.checkpoint.offset:
        facts = accumulate.without_positions(old_facts)
        reader, old_calls = kind.resume_without_header(facts), own_calls(old_rows.get(MAIN, []))
        if reader and (not old_calls or reader.go_on_after(old_calls[-1])):
            content = yield from read_whole(reader, source.read(Checkpoint()), SessionFile(facts, {}))
    return content


def rewrite(agent: Agent, old_file: SessionFile, old_rows: Streams, new: Content, same_records: bool) -> Rewritten:
    """With `same_records`, only the reader has changed. What the old one made of those records is then dropped."""
    old_facts, file = old_file.facts, new.file
    if old_facts.id and file.facts.id and file.facts.id != old_facts.id and not same_records:
        # Keys alone need not differ between two sessions.
        held = {(call.key, call.time) for call in accumulate.calls_in(new.streams)}
        repeated = {call.key for call in accumulate.calls_in(old_rows) if (call.key, call.time) in held}
        return Rewritten(new, kept={}, displaced=accumulate.without_calls(old_rows, repeated))

    accumulate.restore_branches(old_rows, new.streams)
    if same_records:
        old_rows, _ = accumulate.split_kept(old_rows)
    accumulate.restore_final_counts(old_rows, new.streams)
    kept = accumulate.rows_to_keep(old_rows, new.streams, agent.same_calls)
    new = replace(new, streams=agent.without_overlap(new.streams, accumulate.own_calls_in(kept)))
    file.born, file.repository = old_file.born, old_file.repository
    if file.facts.id is None and (old_facts.id or file.skipped):
        # It is empty or unreadable, and does not say whose it is. It is read from the start at its next change too.
        if agent.has_header and old_facts.id and new.checkpoint.offset and not file.skipped:
            file.skipped = file.first_skipped = 1
        file.facts = accumulate.without_positions(old_facts)
        new = replace(new, checkpoint=Checkpoint(new.checkpoint.stamp))
    elif kept or not same_records:
        file.facts = accumulate.merged_facts(old_facts, file.facts, has_kept_rows=bool(kept))
    return Rewritten(new, kept, displaced={})

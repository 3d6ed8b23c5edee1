"""Merges what a source held before with what it holds now, so that no call is lost and none counts twice.

Calls that the source no longer has are kept at the start of their stream, before an `EndOfKept` row.
"""

from collections.abc import Callable, Iterable, Set

from msgspec.structs import replace

from costline.agents.agent import Agent
from costline.ingest.row_store import Streams
from costline.model.facts import Facts
from costline.model.rows import Call, Compaction, Effort, EndOfKept, Jump, Prompt, Row, Tool, Unrecorded
from costline.model.sums import own_calls

SameCalls = Callable[[Set[str], Set[str]], Set[str]]


def calls_in(streams: Streams) -> list[Call]:
    """Inherited calls and every revision too."""
    return [row for rows in streams.values() for row in rows if type(row) is Call]


def own_calls_in(streams: Streams) -> list[Call]:
    """Each call that is not inherited once, as last revised."""
    return [call for rows in streams.values() for call in own_calls(rows)]


def split_kept(streams: Streams) -> tuple[Streams, Streams]:
    """The rows that were kept from earlier content, and those of the content that was read last."""
    kept: Streams = {}
    current: Streams = {}
    for stream, rows in streams.items():
        end = next((index + 1 for index, row in enumerate(rows) if type(row) is EndOfKept), 0)
        kept[stream], current[stream] = rows[:end], rows[end:]
    return kept, current


def rows_to_keep(old: Streams, new: Streams, same_calls: SameCalls) -> Streams:
    """What `old` says about the calls that `new` lacks."""
    repeated = same_calls({call.key for call in calls_in(old)}, {call.key for call in calls_in(new)})
    return without_calls(old, repeated)


def without_calls(streams: Streams, keys: Set[str]) -> Streams:
    """Ready to be kept. A stream that is left with no call of its own is dropped."""
    kept: Streams = {}
    for stream, rows in streams.items():
        calls = [row for row in rows if type(row) is Call]
        if all(call.inherited or call.key in keys for call in calls):
            continue
        if any(call.key in keys for call in calls):
            kept[stream] = _abandoned_branch(rows, keys)
        else:
            # The new content may well go on from here, as when an open chat's file is deleted. So all of it stays.
            kept[stream] = [_without_position(row) for row in rows if type(row) is not EndOfKept]
    return kept


def _abandoned_branch(rows: list[Row], unwanted: Set[str]) -> list[Row]:
    """The other calls, each with its prompt and its tool results."""
    branch: list[Row] = []
    prompt: Prompt | None = None
    is_keeping = False
    for row in rows:
        if type(row) is Prompt:
            prompt = row
        elif type(row) is Call:
            is_keeping = not row.inherited and row.key not in unwanted
            if is_keeping:
                branch += [_without_position(prompt), row] if prompt else [row]
                prompt = None
        elif type(row) is Effort or (is_keeping and type(row) in (Tool, Compaction, Unrecorded)):
            branch.append(row)
    return [*branch, Jump(to=None)]


def _without_position(row: Row) -> Row:
    return replace(row, position=None) if type(row) is Prompt else row


def joined(kept: Streams, current: Streams) -> Streams:
    streams = {stream: [*rows, EndOfKept()] for stream, rows in kept.items()}
    for stream, rows in current.items():
        streams.setdefault(stream, []).extend(rows)
    return streams


def kept_anew(streams: Streams, others: Iterable[Streams], agent: Agent) -> tuple[Streams, Streams]:
    """Like `split_kept`, less the kept calls that have come back, and plus the calls that only `others` have."""
    kept, current = split_kept(streams)
    kept = rows_to_keep(kept, current, agent.same_calls)
    for other in others:
        missing = rows_to_keep(other, joined(kept, current), agent.same_calls)
        current = agent.without_overlap(current, own_calls_in(missing))
        for stream, rows in missing.items():
            kept.setdefault(stream, []).extend(rows)
    return kept, current


def without_positions(facts: Facts) -> Facts:
    """For facts that outlive the content that they were read from."""
    return replace(facts, title=None)


def restore_branches(old: Streams, new: Streams) -> None:
    """A git branch that was noted as a call happened cannot be found out again."""
    branches = {call.key: call.branch for call in calls_in(old) if call.branch}
    for call in calls_in(new) if branches else ():
        call.branch = call.branch or branches.get(call.key)


def restore_final_counts(old: Streams, new: Streams) -> None:
    """A file that was cut in the middle of a reply has only its early counts, which must not revise the final ones."""
    for stream, rows in new.items():
        unfinished = {call.key: call for call in own_calls(rows) if call.partial}
        for call in own_calls(old.get(stream, ())) if unfinished else ():
            if call.key in unfinished and call.tokens > unfinished[call.key].tokens:
                rows.append(call)


def merged_facts(old: Facts, new: Facts, has_kept_rows: bool) -> Facts:
    """A subagent stays in its chat when the record that started it is gone, and a fork stays a fork."""
    facts = replace(
        new,
        links=((old.links or {}) | (new.links or {})) or None,
        marks=tuple(dict.fromkeys((*old.marks, *new.marks))),
        origins=tuple(dict.fromkeys((*old.origins, *new.origins))),
        readings=new.readings or old.readings,
    )
    if has_kept_rows:
        facts.started = old.started or new.started
        facts.parent = old.parent or new.parent
        facts.source = old.source or new.source
        facts.forked_from = old.forked_from or new.forked_from
        facts.cwd = new.cwd or old.cwd
        facts.role = new.role or old.role
        facts.lacks_tool_results = old.lacks_tool_results
    return facts

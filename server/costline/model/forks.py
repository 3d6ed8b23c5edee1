"""Counts the history that forks have copied, when the session that paid for it is in no record, or only in part.

A fork never pays for the calls that it begins with. Its reader marks them as inherited, and also puts them in the
stream `COPIED` as calls of their own. That stream is ignored while the source has them all. Otherwise all such streams
complete the source or stand in for it, and each call counts once by its key.
"""

from collections.abc import Callable

from msgspec import Struct

from costline.model.facts import MAIN, SessionFile
from costline.model.tree import Node, SessionStream

COPIED = "copied history"

_LONGEST_REPLY = 600_000  # Milliseconds. A copy of a reply that was still being written can be dated before it.

_KNOWN_FROM_FORKS = "has no file; its figures are the calls that its forks copied, and it may have made more"
_PARTLY_KNOWN_FROM_FORKS = "was seen only in part; its other figures are the calls that its forks copied"


class Source(Struct, frozen=True):
    """The session that a fork was made from."""

    id: str
    path: str  # Where its file is or would be. A chat that is opened at this path must find the forks.
    is_named: bool = True  # False if the fork does not say which it is, so that it had to be inferred.
    copies_keep_times: bool = True  # False if a copied call can have the time of the fork.


def stand_ins_for_sources(nodes: list[Node], source_of: Callable[[SessionFile], Source | None]) -> list[Node]:
    """One for each missing session that some of `nodes` were forked from. It also gives each fork its remark."""
    by_id = {node.id: node for node in nodes}
    stand_ins, without_file, completed = [], [], []
    for source, copies in _copies_by_source(nodes, source_of):
        known = by_id.get(source.id)
        if known is None:
            stand_ins.append(_stand_in(source, copies))
        elif known.main is None:
            # Only other files speak of it, such as those of its parent or its subagents.
            stand_in = _stand_in(source, copies)
            known.streams = copies + known.streams
            known.main, known.started, known.floor_reason = stand_in.main, stand_in.started, stand_in.floor_reason
            without_file.append(known)
        elif _may_lack_calls(known, copies, source.copies_keep_times):
            _complete(known, copies, nodes)
            completed.append(known)
    if stand_ins or without_file or completed:
        by_id.update((stand_in.id, stand_in) for stand_in in stand_ins)
        ancestors = {source: _ancestors(source, by_id) for source in completed}
        others = [node for node in nodes if node not in without_file]
        _leave_calls_to_relatives(without_file + stand_ins, ancestors, others)
    return stand_ins


def _copied_streams(node: Node) -> list[SessionStream]:
    return [
        SessionStream(stream.file, COPIED)
        for stream in node.streams
        if stream.file.calls(COPIED) and stream.file.facts.id == node.id
    ]


def _copies_by_source(
    nodes: list[Node], source_of: Callable[[SessionFile], Source | None]
) -> list[tuple[Source, list[SessionStream]]]:
    """In the order of the sources' ids. The longest copy of each comes first."""
    found: dict[str, tuple[Source, list[SessionStream]]] = {}
    forks = [node for node in nodes if any(COPIED in stream.file.sums for stream in node.streams)]
    for fork in sorted(forks, key=lambda node: (node.started, node.id)):
        copies = _copied_streams(fork)
        source = source_of(copies[0].file) if copies else None
        if source is None or source.id == fork.id:
            continue
        found.setdefault(source.id, (source, []))[1].extend(copies)
        fork.copied_from = source.id
        if fork.parent != source.id:
            name = f"chat {source.id}" if source.is_named else "an earlier chat"
            fork.remark = f"is a fork of {name}; the calls that it copied are counted under that chat"
    for _, copies in found.values():
        copies.sort(key=lambda copy: -copy.file.calls(COPIED))
    return [found[source_id] for source_id in sorted(found)]


def _stand_in(source: Source, copies: list[SessionStream]) -> Node:
    return Node(
        id=source.id,
        parent=None,
        streams=copies,
        main=copies[0],
        path=source.path,
        started=min(bucket.first for copy in copies for bucket in copy.file.sums[COPIED].buckets),
        floor_reason=_KNOWN_FROM_FORKS,
        is_stand_in=True,
    )


def _may_lack_calls(source: Node, copies: list[SessionStream], copies_keep_times: bool) -> bool:
    """Its file can be an older copy, even one that was continued. The ledger may have seen only its start or end."""
    if source.is_stand_in:
        return False
    files = [stream.file for stream in source.streams if stream.name == MAIN]
    if all(file.facts.lacks_header for file in files):
        return True
    files += [base.file for base, _ in source.bases]
    sums = [file.sums[name] for file in files for name in (MAIN, COPIED) if name in file.sums]
    buckets = [bucket for each in sums for bucket in each.buckets]
    for copy in copies:
        last_copied = max(bucket.last for bucket in copy.file.sums[COPIED].buckets)
        until = max(last_copied, copy.file.facts.started) + _LONGEST_REPLY
        held = [bucket for bucket in buckets if bucket.first <= until]
        if copy.file.calls(COPIED) > sum(bucket.calls for bucket in held):
            return True
        # A fork leaves out other branches, so it can have fewer calls than its source and yet a later one.
        if copies_keep_times and all(bucket.last < last_copied for bucket in held):
            return True
    return False


def _complete(source: Node, copies: list[SessionStream], nodes: list[Node]) -> None:
    for lump in (lump for node in nodes for lump in node.lumps):
        if any(stream is source.main for stream in lump.overlaps):
            lump.overlaps.extend(copies)
    source.streams += copies
    source.floor_reason, source.is_behind = source.floor_reason or _PARTLY_KNOWN_FROM_FORKS, True


def _ancestors(fork: Node, by_id: dict[str, Node]) -> list[Node]:
    line = [fork]
    while (source := by_id.get(line[-1].copied_from or "")) and source not in line:
        line.append(source)
    return line[1:]


def _leave_calls_to_relatives(stand_ins: list[Node], completed: dict[Node, list[Node]], nodes: list[Node]) -> None:
    """A source can be a fork too, so what was copied from it may be known from some earlier session.

    `completed` has the ancestors of each source that its forks complete.
    """
    holders: dict[str, list[SessionStream]] = {}

    def index(node: Node) -> None:
        for stream in node.streams:
            for origin in stream.file.facts.origins:
                holders.setdefault(origin, []).append(stream)

    def relatives(node: Node, paths_left_out: set[str]) -> list[SessionStream]:
        paths_left_out = paths_left_out | {stream.file.path for stream in node.streams}
        found = {
            (holder.file.path, holder.name): holder
            for origin in {origin for stream in node.streams for origin in stream.file.facts.origins}
            for holder in holders.get(origin, ())
            if holder.file.path not in paths_left_out
        }
        return list(found.values())

    for node in nodes:
        index(node)
    # Two sessions must never leave a call to each other, and an unmarked fork already leaves some to its source.
    unmarked = {stream.file.path for node in nodes if node.owners for stream in node.streams}
    for source, ancestors in completed.items():
        source.owners += (
            *_copied_streams(source),
            *(stream for stream in relatives(source, unmarked) if stream.name != COPIED),
            *(stream for ancestor in ancestors for stream in ancestor.streams),
            *(base for base, _ in source.bases if base.file.facts.id != source.id),
        )
    for stand_in in stand_ins:
        descendants = [source for source, ancestors in completed.items() if stand_in in ancestors]
        forks = {stream.file.path for source in descendants for stream in source.streams if stream.name == COPIED}
        stand_in.owners = tuple(relatives(stand_in, forks))
        index(stand_in)

"""Counts the history that forks have copied, when the session that paid for it is in no record.

A fork never pays for the calls that it begins with. Its reader marks them as inherited, and also puts them in the
stream `COPIED` as calls of their own. That stream is ignored while the source is known. Otherwise all such streams
make up a stand-in for the source, in which each call counts once by its key.
"""

from collections.abc import Callable

from msgspec import Struct

from costline.model.facts import SessionFile
from costline.model.tree import Node, SessionStream

COPIED = "copied history"

_KNOWN_FROM_FORKS = "has no file; its figures are the calls that its forks copied, and it may have made more"
_PARTLY_KNOWN_FROM_FORKS = "was seen only in part; its other figures are the calls that its forks copied"


class Source(Struct, frozen=True):
    """The session that a fork was made from."""

    id: str
    path: str  # Where its file is or would be. A chat that is opened at this path must find the forks.
    is_named: bool = True  # False if the fork does not say which it is, so that it had to be inferred.


def stand_ins_for_sources(nodes: list[Node], source_of: Callable[[SessionFile], Source | None]) -> list[Node]:
    """One for each missing session that some of `nodes` were forked from. It also gives each fork its remark."""
    by_id = {node.id: node for node in nodes}
    stand_ins, without_file = [], []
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
        elif _may_lack_calls(known, copies):
            # What the source itself had copied is in its forks too, and belongs to the session before it.
            known.owners += tuple(_copied_streams(known))
            known.streams += copies
            known.floor_reason = known.floor_reason or _PARTLY_KNOWN_FROM_FORKS
    if stand_ins or without_file:
        _leave_calls_to_relatives(without_file + stand_ins, [node for node in nodes if node not in without_file])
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


def _may_lack_calls(source: Node, copies: list[SessionStream]) -> bool:
    """The ledger may have seen only the start of a file that has gone since, or only the end of one."""
    if source.is_stand_in:
        return False
    if all(stream.file.facts.lacks_header for stream in source.streams):
        return True
    held = sum(stream.file.calls() + stream.file.calls(COPIED) for stream in source.streams)
    return source.gone and copies[0].file.calls(COPIED) > held


def _leave_calls_to_relatives(stand_ins: list[Node], nodes: list[Node]) -> None:
    """A missing session can be a fork too, so what was copied from it may be known from some earlier session."""
    holders: dict[str, list[SessionStream]] = {}

    def index(node: Node) -> None:
        for stream in node.streams:
            for origin in stream.file.facts.origins:
                holders.setdefault(origin, []).append(stream)

    for node in nodes:
        index(node)
    for stand_in in stand_ins:
        own_paths = {stream.file.path for stream in stand_in.streams}
        owners = {
            (holder.file.path, holder.name): holder
            for origin in {origin for stream in stand_in.streams for origin in stream.file.facts.origins}
            for holder in holders.get(origin, ())
            if holder.file.path not in own_paths
        }
        stand_in.owners = tuple(owners.values())
        index(stand_in)

"""Gathers sources into sessions. One session can be in a database and in the JSON files that were imported into it."""

from costline.agents.opencode import names
from costline.model.facts import SessionFile
from costline.model.tree import Lump, Node, SessionStream, best_first, note_missing_children


def link(files: dict[str, SessionFile]) -> list[Node]:
    copies_by_id: dict[str, list[SessionFile]] = {}
    for path, file in files.items():
        # A session that could never be read is still known by its name, so that its chat is a floor.
        session_id = file.facts.id or (names.session_id(path) if file.problem else None)
        if session_id:
            copies_by_id.setdefault(session_id, []).append(file)
    started_by = {
        child.run: file.facts.id for file in files.values() if file.facts.links for child in file.facts.links.values()
    }
    nodes = [_node(session_id, copies, started_by.get(session_id)) for session_id, copies in copies_by_id.items()]
    for node in nodes if started_by else ():
        note_missing_children(node, copies_by_id)
    return nodes


def _node(session_id: str, copies: list[SessionFile], started_by: str | None) -> Node:
    if len(copies) > 1:
        copies = sorted(best_first(copies), key=lambda file: (not file.facts.id, not names.is_in_database(file.path)))
    best = copies[0]
    streams = [SessionStream(file) for file in copies]
    main = streams[0]
    streams += [SessionStream(file, names.COUNTERS) for file in copies if names.COUNTERS in file.sums]
    return Node(
        id=session_id,
        parent=best.facts.parent or started_by,
        streams=streams,
        main=main,
        path=best.path,
        started=best.facts.started,
        name=best.facts.role,
        titled=best,
        optional=True,  # Kilo copies a chat's subagents into its fork.
        lumps=_lumps(streams) if len(copies) > 1 else (),
    )


def _lumps(streams: list[SessionStream]) -> tuple[Lump, ...]:
    """One copy's counters can hold an undone turn whose calls another copy has, and the title that both have."""
    from costline.agents.opencode.counters import remainders_without

    lumps = []
    for place, stream in enumerate(streams):
        if stream.name == names.COUNTERS:
            better = [other for other in streams[:place] if other.file is not stream.file]
            lumps.append(Lump([stream], better, remainders_without, itemised_in=SessionStream(stream.file)))
    return tuple(lumps)

"""Gathers Codex's rollout files into threads."""

from costline.agents.codex.names import UNKNOWN_PARENT, ids_in
from costline.model.facts import SessionFile
from costline.model.tree import Node, SessionStream, best_first, note_missing_children


def link(files: dict[str, SessionFile]) -> list[Node]:
    rollouts: dict[str, list[SessionFile]] = {}
    turns: dict[str, str] = {}
    for path, file in files.items():
        facts = file.facts
        # Where both forms exist, the plain one is the truth.
        plain = files.get(path.removesuffix(".zst"))
        if facts.id is None or (plain is not None and plain is not file and not plain.gone):
            continue
        thread, rollout = ids_in(path)
        rollouts.setdefault(rollout if thread == facts.id else facts.id, []).append(file)
        if facts.marks and facts.parent != UNKNOWN_PARENT:
            turns.update(dict.fromkeys(facts.marks, facts.id))
    rollouts = {name: best_first(copies) for name, copies in rollouts.items()}
    nodes: dict[str, Node] = {}
    for copies in sorted(rollouts.values(), key=lambda copies: (copies[0].facts.started, copies[0].path)):
        file, facts = copies[0], copies[0].facts
        name = facts.id or ""
        if name not in nodes:
            parent = facts.parent
            if parent == UNKNOWN_PARENT:
                parent = next((turns[turn] for turn in facts.marks if turn in turns), None)
            nodes[name] = Node(name, parent, [], None, "", facts.started, facts.role, file)
        node = nodes[name]
        node.streams += map(SessionStream, copies)
        node.main, node.path = SessionStream(file), file.path
        node.bases = _bases(file, rollouts) if facts.base else ()
        if facts.base and facts.base[0] == name and name not in rollouts:
            node.floor_reason = "was reverted, and the file with its earlier calls is missing"
    for node in nodes.values():
        if node.streams[0].file.facts.source:
            node.owners = _sources(node, nodes)
        if any(part.file.facts.links for part in node.streams):
            note_missing_children(node, nodes)
    return list(nodes.values())


def _bases(file: SessionFile, rollouts: dict[str, list[SessionFile]]) -> tuple[tuple[SessionStream, int], ...]:
    bases: dict[str, tuple[SessionStream, int]] = {}
    while (base := file.facts.base) and base[0] in rollouts and base[0] not in bases:
        file = rollouts[base[0]][0]
        bases[base[0]] = SessionStream(file), base[1]
    return tuple(reversed(bases.values()))


def _sources(node: Node, nodes: dict[str, Node]) -> tuple[SessionStream, ...]:
    seen, parts = {node.id}, []
    while (source := node.streams[0].file.facts.source) in nodes and source not in seen:
        seen.add(source)
        node = nodes[source]
        parts += node.streams
    return tuple(parts)

"""Finds the session that each fork was made from, so that its history counts even if that session is gone."""

import os

from costline.agents.claude import names
from costline.model.facts import SessionFile
from costline.model.forks import COPIED, Source, stand_ins_for_sources
from costline.model.tree import Node, SessionStream


def stand_ins(nodes: list[Node], chats: list[SessionFile], subagents: list[SessionFile]) -> list[Node]:
    if not any(COPIED in chat.sums for chat in chats):
        return []
    chats_by_origin: dict[str, list[SessionFile]] = {}
    for chat in chats:
        for origin in chat.facts.origins:
            chats_by_origin.setdefault(origin, []).append(chat)

    def source_of(fork: SessionFile) -> Source | None:
        session = fork.facts.forked_from
        if session is None and fork.facts.origins:
            session = _unnamed_source(fork, chats_by_origin[fork.facts.origins[0]])
        path = os.path.join(os.path.dirname(fork.path), f"{session}.jsonl")
        return Source(session, path, is_named=fork.facts.forked_from is not None) if session else None

    found = stand_ins_for_sources(nodes, source_of)
    for stand_in in found:
        _add_copied_subagents(stand_in, subagents)
    return found


def _unnamed_source(fork: SessionFile, relatives: list[SessionFile]) -> str:
    """Old releases do not say what was forked. It is a chat that began alike and then had all the copied calls.

    If there is none, the source gets the id of its first line.
    """
    copied = fork.calls(COPIED)
    last_copied = max(bucket.last for bucket in fork.sums[COPIED].buckets)
    has_ancestor = False
    for relative in sorted(relatives, key=lambda relative: (relative.calls(COPIED), relative.path)):
        if relative.facts.id and relative.facts.id != fork.facts.id and relative.calls(COPIED) < copied:
            buckets = [bucket for name, sums in relative.sums.items() if name != COPIED for bucket in sums.buckets]
            own_calls = sum(bucket.calls for bucket in buckets if bucket.first <= last_copied)
            was_active_then = any(bucket.first <= last_copied <= bucket.last for bucket in buckets)
            if was_active_then and relative.calls(COPIED) + own_calls >= copied:
                return relative.facts.id
            has_ancestor = has_ancestor or own_calls > 0
    # A missing session in the middle of a line of forks must not be taken for the one at its start.
    return f"source-of-{fork.facts.id}" if has_ancestor else fork.facts.origins[0]


def _add_copied_subagents(stand_in: Node, subagents: list[SessionFile]) -> None:
    copies = [file for file in subagents if file.facts.forked_from == stand_in.id and COPIED in file.sums]
    agent_ids = {names.agent_id(file.path) for file in copies}
    if copies:
        stand_in.streams += [SessionStream(file, COPIED) for file in sorted(copies, key=lambda file: file.path)]
        stand_in.owners += tuple(SessionStream(file) for file in subagents if names.agent_id(file.path) in agent_ids)

"""What only old releases of Claude Code need: unmarked forks, compaction agents, and subagents in odd places."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial

from costline.agents.claude import names
from costline.model.facts import MAIN, SessionFile
from costline.model.forks import COPIED
from costline.model.tree import BetterClaims, Node, Owners, SessionStream

PROGRESS = "progress:"  # Begins the name of a stream of a subagent's calls, as progress lines repeat them.

# The oldest release seen to mark the lines that a fork copies, and to list the iterations of every finished reply.
_FIRST_CURRENT_RELEASE = (2, 1, 358)
_DENIALS = (b"Claude requested permissions to", b"The user doesn't want to proceed", b"Permission to use")


def is_old(version: tuple[int, ...]) -> bool:
    return version < _FIRST_CURRENT_RELEASE


def reads_as_denial(tool_result: memoryview) -> bool:
    """Only its wording told a denied tool call from a failed one."""
    opening = bytes(tool_result[:120])
    return any(words in opening for words in _DENIALS)


def is_compaction_agent(agent_id: str) -> bool:
    """The request for a summary was once filed as a subagent."""
    return agent_id.startswith("acompact-")


def sidechains_in(chat: SessionFile) -> list[str]:
    """The streams of the subagents whose lines lie in the chat's own file."""
    return [stream for stream in chat.sums if stream not in (MAIN, COPIED) and not stream.startswith(PROGRESS)]


def compacted_by(compaction_agent: SessionFile, root: Node, subagents: Iterable[Node]) -> Node:
    """The file does not say. It is the chat's unless a subagent that was then at work lacks a compaction's usage."""
    started = compaction_agent.facts.started
    for node in subagents:
        sums = [stream.file.sums[stream.name] for stream in node.streams if stream.name in stream.file.sums]
        is_owed = sum(each.unrecorded_compactions for each in sums) > 0
        if is_owed and node.started <= started <= max(each.active for each in sums):
            return node
    return root


def find_originals(roots: list[Node]) -> None:
    """Old forks copy history unmarked. When two chats share a line, the one whose file is older is charged for it."""
    holders: dict[str, list[SessionFile]] = {}
    for root in roots:
        for stream in root.streams:
            for mark in stream.file.facts.marks:
                holders.setdefault(mark, []).append(stream.file)
    rankings: dict[str, list[SessionStream]] = {}  # By shared line.
    for root in roots:
        first_line = root.main.file.facts.source if root.main else None
        if first_line is None:
            continue
        if first_line not in rankings:
            files = sorted(holders.get(names.ANCHOR + first_line, ()), key=partial(_claim, shared_line=first_line))
            rankings[first_line] = [SessionStream(file, name) for file in files for name in file.sums if name != COPIED]
        root.owners = _originals_of(root, first_line, rankings[first_line])


def _originals_of(root: Node, first_line: str, ranking: list[SessionStream]) -> Owners:
    own_files = [stream.file for stream in root.streams]
    own_claim = min(_claim(file, first_line) for file in own_files if file.facts.source == first_line)
    originals = BetterClaims(ranking, bisect_left(ranking, own_claim, key=lambda each: _claim(each.file, first_line)))
    if any(_claim(file, first_line) < own_claim for file in own_files):
        # Another copy of this very chat can be among them, and a chat does not leave its calls to itself.
        return tuple(stream for stream in originals if stream.file.facts.id != root.id)
    return originals


def _claim(file: SessionFile, shared_line: str) -> tuple[bool, int, str]:
    """The least is the original."""
    # A chat that has history before the shared line, or cannot be an unmarked fork, is the original whatever its age.
    return file.facts.source == shared_line, file.born, file.facts.id or ""

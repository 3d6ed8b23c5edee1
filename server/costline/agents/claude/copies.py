"""Tells which lines of a transcript were copied from another session, which paid for them."""

from costline.agents.claude.shapes import ForkedFrom, Line
from costline.agents.decoding import milliseconds, parse
from costline.agents.reader import State
from costline.model.facts import Facts


class CopiedLines(State):
    """A fork opens with its source's lines, and `/branch` copies the files of the source's subagents too."""

    # When a fork's file was begun, if it says so. Older lines are copies, though old releases do not mark them.
    copied_before: int = 0
    last_copied: int = 0  # The time of the newest copied line.

    def is_copy(self, entry: Line, subagent_of: str | None, facts: Facts) -> bool:
        """Also notes the source in `facts`, if the line names it. `subagent_of` is the chat of a subagent's file."""
        source: str | None
        if subagent_of and entry.session_id not in (None, subagent_of):
            source = entry.session_id
        elif entry.forked_from and bytes(entry.forked_from) != b"null":
            source = (parse(entry.forked_from, ForkedFrom) or ForkedFrom()).session_id
        elif entry.request_session_id not in (None, entry.session_id):
            source = entry.request_session_id
        elif self.copied_before and 0 < milliseconds(entry.timestamp) < self.copied_before:
            source = None
        else:
            return False
        # The lines of a fork of a fork name several sessions, of which the last is the nearest.
        facts.forked_from = source or facts.forked_from
        self.last_copied = max(self.last_copied, milliseconds(entry.timestamp))
        return True

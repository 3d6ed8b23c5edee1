"""Codex records no summaries, but a machine that lacks an old fork's source takes the copied calls for the fork's."""

from costline.agents.codex.legacy import is_key_of_token_event
from costline.agents.codex.names import is_uuid7
from costline.agents.parts import Membership, Parts
from costline.model.forks import COPIED
from costline.model.history import History
from costline.model.rows import Call
from costline.model.tree import Node, SessionStream


class UnmarkedCopies(Parts):
    def of_call(self, node: Node, stream: SessionStream, history: History, call: Call) -> Membership:
        facts = stream.file.facts
        # A fork that only points to its history can still begin by repeating its source's last event.
        may_be_copy = facts.source and (not facts.base or call is history.steps[0].call)
        # A response's id names one call, but a fork of a fork does not say which of its ancestors made it.
        if stream.name == COPIED or (may_be_copy if is_key_of_token_event(call.key) else facts.forked_from):
            return Membership(possible_owner=_eldest(facts.origins) or node.id)
        # After a change of model, the next lines can show that the call was a compaction, and went to the old one.
        steps = history.steps
        may_be_revised = call is steps[-1].call and len(steps) > 1 and call.model != steps[-2].call.model
        return Membership(possible_owner=node.id if may_be_revised else None)


def _eldest(origins: tuple[str, ...]) -> str | None:
    """All forks in a family agree on it. Ids of version 7 sort by time, and any other kind is older."""
    return min(origins, key=lambda origin: (is_uuid7(origin), origin), default=None)

"""A part of a Copilot chat is one process, known from the usage table or else from its events or its total."""

from costline.agents.copilot.keys import Key
from costline.agents.copilot.names import ANSWERED
from costline.agents.parts import ANY_PART, Membership, Parts, part_named
from costline.model.facts import MAIN
from costline.model.history import History
from costline.model.rows import Call
from costline.model.tree import Node, SessionStream


class Processes(Parts):
    def __init__(self) -> None:
        self._events_until = 0  # The time of the last call that the chat's events show a reply for.

    def of_call(self, node: Node, stream: SessionStream, history: History, call: Call) -> Membership:
        if stream.name == MAIN and (place := history.places.get(ANSWERED)) and place.step >= 0:
            self._events_until = max(self._events_until, history.steps[place.step].call.time)
        fields = Key(*call.key.rsplit(":", len(Key._fields) - 1))
        is_row = fields.origin == "row"
        # Only the events say when a process began, and the table can go on after them.
        if fields.process == "0" or (is_row and call.time > self._events_until):
            return Membership(ANY_PART, is_summary=not is_row, possible_owner=node.id if is_row else None)
        return Membership(part_named(f"{fields.session}:{fields.process}"), is_summary=not is_row)

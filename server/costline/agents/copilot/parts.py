"""A part of a Copilot chat is one process, known from the usage table or else from its events or its total."""

from costline.agents.copilot.keys import Key
from costline.agents.parts import ANY_PART, Membership, Parts, part_named
from costline.model.tree import Node, SessionStream


class Processes(Parts):
    def of_call(self, node: Node, stream: SessionStream, key: str) -> Membership:
        fields = Key(*key.rsplit(":", len(Key._fields) - 1))
        part = ANY_PART if fields.process == "0" else part_named(f"{fields.session}:{fields.process}")
        return Membership(part, is_summary=fields.origin != "row")

"""A part of a Copilot chat is one process, known from the usage table or else from its events or its total."""

from costline.agents.copilot.keys import Key
from costline.agents.parts import ANY_PART, Parts, Place, part_named


class Processes(Parts):
    go_by_key = True

    def of_key(self, key: str) -> Place:
        fields = Key(*key.rsplit(":", len(Key._fields) - 1))
        part = ANY_PART if fields.process == "0" else part_named(f"{fields.session}:{fields.process}")
        return Place(part, is_summary=fields.origin != "row")

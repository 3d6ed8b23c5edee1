"""An OpenCode chat is one part. Its counters hold the turns that were undone, which another machine may have seen."""

from costline.agents.opencode.names import COUNTERS
from costline.agents.parts import ANY_PART, Membership, Parts
from costline.model.history import History
from costline.model.rows import Call
from costline.model.tree import Node, SessionStream


class WholeChat(Parts):
    def of_call(self, node: Node, stream: SessionStream, history: History, call: Call) -> Membership:
        return Membership(ANY_PART, is_summary=stream.name == COUNTERS)

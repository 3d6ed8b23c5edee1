"""Whether a session is at work, and how fast it is spending."""

from msgspec import Struct

from costline.chats.tree import Tree
from costline.model.spend import Label, total
from costline.model.tree import Node

_MINUTE = 60_000
_HOUR = 60 * _MINUTE
_WORKING_FOR = _MINUTE  # After any call or prompt.
_WORKING_MID_TURN_FOR = 5 * _MINUTE  # A tool or a long reply can take this long, and an interruption may leave no mark.
_CLOCK_SKEW = 10 * _MINUTE  # Activity that is further in the future than this has a wrong time.
_SHORTEST_RATE = 5 * _MINUTE  # A rate over less is mostly noise.


class Rate(Struct, frozen=True):
    usd_per_hour: float
    label: Label


def is_working(tree: Tree, node: Node, now: int) -> bool:
    """Whether the session or any subagent below it is."""
    figures = tree.figures()
    quiet_for = now - figures[node.id].active
    if not -_CLOCK_SKEW < quiet_for < _WORKING_MID_TURN_FOR:
        return False
    if quiet_for < _WORKING_FOR:
        return True
    recent = (each for each in tree.below(node) if now - figures[each.id].active < _WORKING_MID_TURN_FOR)
    return any(_is_mid_turn(tree, each) for each in recent)


def _is_mid_turn(tree: Tree, node: Node) -> bool:
    """Whether its last prompt has no reply yet, or its last reply asked for a tool."""
    if node.main is None:
        return False
    sums = tree.sums(node.main)
    return sums.last_call is None or sums.prompted > sums.last_call.time or sums.last_call.tools > 0


def hourly_rate(tree: Tree, node: Node, now: int) -> Rate | None:
    """Inclusive cost per hour, from the first call of about the last hour. None if there is no priced call in it.

    While the session works, the time ends at its last call or prompt, so that the rate changes only with the session.
    """
    figures = tree.figures()
    end = figures[node.id].active if is_working(tree, node, now) else now
    recent_nodes = [each for each in tree.below(node) if figures[each.id].active > end - _HOUR]
    streams = [stream for each in recent_nodes for stream in each.streams]
    recent = [bucket for stream in streams for bucket in tree.sums(stream).buckets if bucket.last > end - _HOUR]
    spend = total(recent)
    spend.gaps += sum(figures[each.id].direct.gaps for each in recent_nodes)  # Missing spend has no time.
    if spend.usd is None:
        return None
    span = max(end - min(bucket.first for bucket in recent), _SHORTEST_RATE)
    return Rate(round(spend.usd * _HOUR / span, 6), spend.label)

"""What tintinweb's pi-subagents, as of 0.19, writes in a chat about its children.

A result or a notice gives one child's cost since it began, and one count of all its tokens but those read from the
cache. With `reportUsage` on, the result of any of its tools also has a `usage`: all that any child has spent since the
last such result. Neither is the chat's own spend, and both are needed only for children that have no file.
"""

import re

from msgspec import Raw, Struct

from costline.agents.decoding import Count, Dollars, Name, Shape, parse
from costline.agents.pi.names import POOLED_USAGE, WORKFLOW, tintinweb_run
from costline.agents.pi.shapes import UNKNOWN_MODEL, Message, Usage, call_of
from costline.agents.reader import Batch, remember
from costline.model.facts import Link
from costline.model.rows import Call

TOOLS = frozenset(("Agent", "get_subagent_result", "steer_subagent", "SubagentWorkflow"))
NOTICE = "subagent-notification"

_CHILD_NAME = re.compile(r"(.{1,200})#([\w-]{8})")
_TOKENS = re.compile(r"(\d{1,9}(?:\.\d)?)([kM]?) token")
_UNITS = {"": 1, "k": 1000, "M": 10**6}
_ROUNDING = 1e-9  # Dollars.


class Result(Shape, rename="camel"):
    agent_id: Name | None = None
    subagent_type: Name | None = None
    status: str = ""
    tokens: str = ""  # For display, such as "7.9k token".
    cost: Dollars = 0
    turn_count: Count = 0


class Notice(Shape, rename="camel"):
    id: Name | None = None
    total_cost: Dollars = 0  # Old releases have none, and neither has a workflow's notice.
    total_tokens: Count = 0
    turn_count: Count = 0
    others: "list[Notice]" = []


class Reported(Struct, array_like=True):
    """What has been reported of one child so far."""

    dollars: float
    without_tokens: Call | None  # The latest increase, until a `usage` of just that cost gives its tokens.


def take_child_name(name: str, out: Batch) -> bool:
    """Whether a session's name is `<type>#<start of the agent's id>`. If so, note whose run this is."""
    found = _CHILD_NAME.fullmatch(name)
    if found:
        out.facts.role = out.facts.role or found[1]
        out.mark(Link(tintinweb_run(found[2]), index=0).key)
    return found is not None


def take_result(message: Message, key: str, time: int, reported: dict[str, Reported], out: Batch) -> None:
    result = parse(message.details, Result) if message.details else None
    if result and result.agent_id:
        has_run = bool(result.cost) or result.status == "background" or result.tokens not in ("", "0 token")
        link = Link(tintinweb_run(result.agent_id), index=0, name=result.subagent_type, started=has_run)
        if shown := _TOKENS.match(result.tokens):
            link.tokens = round(float(shown[1]) * _UNITS[shown[2]])
        _take_cost(link, result.cost, result.turn_count, time, reported, out)
    pooled = call_of(message.usage, key, time, provider=None, model=None)
    if pooled:
        pooled.kind = "side"
        out.stream(POOLED_USAGE).append(pooled)
        out.relink = True
        _add_tokens(pooled, reported, out)


def take_notice(details: Raw, time: int, reported: dict[str, Reported], out: Batch) -> None:
    first = parse(details, Notice) if details else None
    if first is None:
        return
    for notice in (first, *first.others):
        if notice.id and notice.id.startswith(WORKFLOW):
            out.link(Link(notice.id, index=0, started=False, tokens=notice.total_tokens))
        elif notice.id:
            has_run = bool(notice.total_cost or notice.total_tokens)
            link = Link(tintinweb_run(notice.id), index=0, started=has_run, tokens=notice.total_tokens)
            _take_cost(link, notice.total_cost, notice.turn_count, time, reported, out)


def _take_cost(link: Link, dollars: float, turns: int, time: int, reported: dict[str, Reported], out: Batch) -> None:
    out.link(link)
    before = reported[link.key].dollars if link.key in reported else 0
    key, call = f"{link.key}:{dollars:.9f}", None
    if dollars > before + _ROUNDING:
        call = call_of(Usage(cost=dollars - before), key, time, provider=None, model=None)
    elif link.tokens and link.key not in reported:
        # Pi had no price for its model.
        call = Call(key, time, UNKNOWN_MODEL, input=0, output=0, cache_read=0, cache_write=0, provider="")
    if call:
        call.kind, call.count = "side", turns or 1
        out.stream(link.key).append(call)
        remember(reported, link.key, Reported(dollars, without_tokens=call))


def _add_tokens(pooled: Call, reported: dict[str, Reported], out: Batch) -> None:
    for stream, child in reversed(reported.items()):
        call = child.without_tokens
        if call and abs((call.picodollars or 0) - (pooled.picodollars or 0)) < _ROUNDING * 1e12:
            call = out.revisable(call, out.stream(stream))
            call.input, call.output = pooled.input, pooled.output
            call.cache_read, call.cache_write = pooled.cache_read, pooled.cache_write
            child.without_tokens = None
            return

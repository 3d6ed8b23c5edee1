"""What pi-subagents and the example extension say of their children: links, and figures for when files are gone."""

import os
import re

from msgspec import Raw

from costline.agents.decoding import Count, Dollars, Name, Shape, parse, string_in
from costline.agents.pi.legacy import file_named_in_notice
from costline.agents.pi.shapes import Message, RareFields, Usage, call_of, reply_of, tool_of
from costline.agents.reader import Batch
from costline.model.facts import Link
from costline.model.rows import Call, Row

_CHILD_NAME = re.compile(r"subagent-(.{1,100}?)-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[^-\s]{1,64})-(\d{1,6})")


class NestedCost(Shape, rename="camel"):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cost_usd: Dollars = 0


class Result(Shape, rename="camel"):
    """One child, in a tool result, a notice, a status file or a meta file."""

    id: Name | None = None
    run_id: Name | None = None
    index: Count | None = None
    agent: Name | None = None
    model: Name | None = None
    usage: Usage | None = None
    session_file: str | None = None
    session_value: str | None = None
    transcript_path: str | None = None
    async_dir: str | None = None
    messages: list[Message] = []
    children: "list[Result]" = []
    child_runs: "list[Result]" = []
    total_cost: NestedCost | None = None


class Details(Shape, rename="camel"):
    mode: str | None = None
    run_id: Name | None = None
    async_id: Name | None = None
    async_dir: str | None = None
    results: list[Raw] | None = None  # Decoded one by one, so that an odd one cannot hide the roll-up.
    completions: "list[Details]" = []
    runs: list[Result] = []
    result: "Details | None" = None
    details: "Details | None" = None


def summary_of(usage: Usage | None, key: str, time: int, model: str | None) -> Call | None:
    """A child's total as one record. Its model is written `provider/model`, perhaps with `:level` after it."""
    provider, _, name = (model or "").partition("/")
    name = re.sub(r":(off|minimal|low|medium|high|xhigh|max)$", "", name)
    call = call_of(usage, key, time, provider if name else None, name or model)
    if call and usage:
        call.kind, call.count = "side", usage.turns
    return call


def link_to(result: Result, run: str, position: int) -> Link:
    """`run` and `position` are those of the list that the result is in."""
    index = result.index
    if index is None:
        index = 0 if result.run_id else position
    file = result.session_file or result.session_value
    return Link(
        run=result.run_id or run,
        index=index,
        name=result.agent,
        file=file if file and file.endswith(".jsonl") else None,
        status=_status_file(result.async_dir),
        artifacts=os.path.dirname(result.transcript_path) if result.transcript_path else None,
    )


def _status_file(folder: str | None) -> str | None:
    return os.path.join(folder, "status.json") if folder else None


def take_child_name(name: str, out: Batch, *, sets_role: bool) -> bool:
    """Whether a session's name is `subagent-<agent>-<runId>-<n>`. If so, note whose run this is."""
    found = _CHILD_NAME.fullmatch(name)
    if found is None:
        return False
    agent, run, number = found.groups()
    if sets_role:
        out.facts.role = agent
    out.mark(Link(run, index=int(number) - 1).key)
    return True


def roll_up_in(tool_details: Raw) -> Details | None:
    """The details of a subagent tool's result, whose usage only repeats its children's. Such a tool can be renamed."""
    if bytes(tool_details).find(b'"results"') < 0:
        return None
    details = parse(tool_details, Details)
    if details is None or details.mode is None or details.results is None:
        return None
    return details


def take_notice(notice: RareFields, key: str, time: int, out: Batch) -> None:
    details = (parse(notice.details, Details) if notice.details else None) or Details()
    if details.result and details.result.details:
        take_roll_up(details.result.details, key, time, out)
    for run in details.runs:
        link = link_to(run, key, position=0)
        link.started = bool(link.file)
        out.link(link)
        for child in run.child_runs:
            out.link(link_to(child, key, position=0))
    if notice.custom_type == "subagent-notify" and not details.runs:
        file = file_named_in_notice(string_in(notice.content))
        if file:
            out.link(Link(run=key, index=0, file=file, started=False))


def take_roll_up(details: Details, key: str, time: int, out: Batch) -> None:
    if details.async_id:
        out.link(Link(details.async_id, 0, status=_status_file(details.async_dir), started=details.mode != "workflow"))
    for group in (details, *details.completions):
        for position, raw in enumerate(group.results or ()):
            result = parse(raw, Result) or Result()
            link = link_to(result, group.run_id or key, position)
            rows = _fallback_rows(result, link.key, time)
            link.started = bool(rows)
            if rows:
                out.stream(link.key).extend(rows)
            if rows or link.file:
                out.link(link)
            for nested in result.children:
                _take_grandchild(nested, link, time, out)


def _fallback_rows(result: Result, key: str, time: int) -> list[Row]:
    rows: list[Row] = []
    for number, message in enumerate(result.messages):
        if message.role == "assistant" and (call := reply_of(message, f"{key}:{number}", time, began=0)):
            rows.append(call)
        elif message.role == "toolResult" and rows:
            rows.append(tool_of(message, time))
    if not rows and (summary := summary_of(result.usage, key, time, result.model)):
        rows.append(summary)
    return rows


def _take_grandchild(nested: Result, parent: Link, time: int, out: Batch) -> None:
    cost = nested.total_cost
    if not (nested.id and cost):
        return
    link = Link(run=nested.id, index=0, name=nested.agent, via=parent.key)
    # This figure has no count of calls and no cache tokens.
    usage = Usage(input=cost.input_tokens, output=cost.output_tokens, cost=cost.cost_usd, turns=0)
    if summary := summary_of(usage, link.key, time, nested.model):
        out.stream(link.key).append(summary)
        out.link(link)

"""What a Pi session says about its subagents: links, and figures to fall back on if their files are gone."""

import os
import re

from msgspec import Raw

from costline.agents.decoding import Count, Dollars, Name, Shape, parse, string_in
from costline.agents.pi.shapes import Message, Rest, Usage, call_of, reply_of, tool_of
from costline.agents.reader import Batch
from costline.model.facts import Link
from costline.model.rows import Call, Row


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
    index = result.index if result.index is not None else 0 if result.run_id else position
    file = result.session_file or result.session_value
    return Link(
        result.run_id or run,
        index,
        result.agent,
        file if file and file.endswith(".jsonl") else None,
        _status_file(result.async_dir),
        os.path.dirname(result.transcript_path) if result.transcript_path else None,
    )


def _status_file(folder: str | None) -> str | None:
    return os.path.join(folder, "status.json") if folder else None


def take_roll_up(raw: Raw, key: str, time: int, out: Batch | None) -> bool:
    """Whether a tool result's details are a subagent tool's. If so, and given `out`, note its children."""
    if b'"results"' not in bytes(raw):
        return False
    details = parse(raw, Details)
    if details is None or details.mode is None or details.results is None:
        return False
    if out:
        _take_details(details, key, time, out)
    return True


def take_notice(notice: Rest, key: str, time: int, out: Batch) -> None:
    details = (parse(notice.details, Details) if notice.details else None) or Details()
    if details.result and details.result.details:
        _take_details(details.result.details, key, time, out)
    for run in details.runs:
        link = link_to(run, key, 0)
        link.started = bool(link.file)
        out.link(link)
        for child in run.child_runs:
            out.link(link_to(child, key, 0))
    if notice.custom_type == "subagent-notify" and not details.runs:
        # Before notices had details, their last line named the file.
        named = re.search(r"^Session file: (.+\.jsonl)\s*\Z", string_in(notice.content), re.MULTILINE)
        if named:
            out.link(Link(key, 0, file=named[1], started=False))


def _take_details(details: Details, key: str, time: int, out: Batch) -> None:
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
        if message.role == "assistant" and (call := reply_of(message, f"{key}:{number}", time, 0)):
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
    link = Link(nested.id, 0, nested.agent, via=parent.key)
    # This figure has no count of calls and no cache tokens.
    usage = Usage(cost.input_tokens, cost.output_tokens, cost=cost.cost_usd, turns=0)
    if summary := summary_of(usage, link.key, time, nested.model):
        out.stream(link.key).append(summary)
        out.link(link)

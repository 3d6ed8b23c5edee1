"""Every call as a row, for other tools."""

from collections.abc import Iterator
from datetime import UTC, datetime

from costline.chats.tree import Tree
from costline.model.rows import Call
from costline.model.spend import spend_of
from costline.protocol.listings import Export, ExportRow
from costline.protocol.requests import ScopeParams
from costline.queries.listings import select
from costline.queries.period import Period
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def rows_of(tree: Tree, period: Period) -> Iterator[ExportRow]:
    agent, cwd = tree.files.agent, tree.cwd
    calls: dict[str, dict[str, list[Call]]] = {}
    for node in tree.nodes:
        # Where a call can be copied between sessions its key is unique alone, and its owner is left out of the id.
        prefix = f"{agent.name}:" if agent.repeats_across_sessions else f"{agent.name}:{node.id}:"
        for part in node.parts:
            if part.file.path not in calls:
                calls[part.file.path] = tree.log(part).calls()
            for call in calls[part.file.path].pop(part.stream, ()):
                if not period.includes(call.time):
                    continue
                spend = spend_of((call,), (tree.files.services.table.price(call),))
                spend.gaps += node.is_stand_in
                time = datetime.fromtimestamp(call.time / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
                yield ExportRow(
                    prefix + call.key,
                    time if call.time else None,
                    agent.name,
                    tree.root.id,
                    node.id,
                    cwd,
                    call.model,
                    call.kind,
                    call.count,
                    call.input,
                    call.output,
                    call.cache_read,
                    call.cache_write,
                    call.cache_write_1h,
                    spend.usd,
                    spend.label,
                )


def export(services: Services, scope: ScopeParams) -> Job[Export]:
    _, trees, period = yield from select(services, scope)
    rows: list[ExportRow] = []
    for tree in trees:
        rows += rows_of(tree, period)
        yield None
    return Export(rows)

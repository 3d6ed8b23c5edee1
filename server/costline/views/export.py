"""Every call as a row, for other tools."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec import field

from costline.agents import AgentName
from costline.engine.core import Engine
from costline.engine.tree import Tree
from costline.engine.work import Work
from costline.model.rows import Call, CallKind
from costline.model.spend import Label, spend_of
from costline.views.listings import select
from costline.views.period import Period
from costline.views.requests import ScopeParams
from costline.views.wire import Wire


class ExportRow(Wire):
    id: str  # The same for one call wherever and whenever it is exported.
    time: str | None  # ISO 8601, in UTC.
    agent: AgentName
    chat: str
    session: str
    project: str | None
    model: str
    kind: CallKind
    calls: int  # 0 for a further model's part of a call, and more than 1 for a summary.
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int = field(name="cacheWrite1h")
    usd: float | None
    label: Label


class Export(Wire):
    rows: list[ExportRow]


def rows_of(tree: Tree, period: Period) -> Iterator[ExportRow]:
    agent, cwd = tree.files.agent, tree.cwd
    calls: dict[str, dict[str, list[Call]]] = {}
    for node in tree.nodes:
        # Where a call can be copied between sessions its key is unique alone, and its owner is left out of the id.
        prefix = f"{agent.name}:" if agent.repeats_across_sessions else f"{agent.name}:{node.id}:"
        for part in node.parts:
            if part.file.path not in calls:
                calls[part.file.path] = tree.log(part).calls()
            for call in calls[part.file.path].pop(part.strand, ()):
                if not period.includes(call.time):
                    continue
                spend = spend_of((call,), (tree.files.engine.price(call),))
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


def export(engine: Engine, scope: ScopeParams) -> Work[Export]:
    _, trees, period = yield from select(engine, scope)
    rows: list[ExportRow] = []
    for tree in trees:
        rows += rows_of(tree, period)
        yield None
    return Export(rows)

"""Every call as a row, for other tools."""

from collections.abc import Iterator
from datetime import UTC, datetime

from costline.agents.agent import Agent
from costline.chats.tree import Tree
from costline.model.rows import Call
from costline.model.spend import spend_of
from costline.protocol.listings import Export, ExportRow
from costline.protocol.report import ScopeParams
from costline.queries.selection import Selection, select_for_trees
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def call_id_prefix(tree: Tree, session_id: str) -> str:
    """This and a call's key make its id."""
    # Where a call can be copied between sessions its key is unique alone, and its owner is left out of the id.
    return f"{tree.agent.name}:" if tree.agent.repeats_across_sessions else f"{tree.agent.name}:{session_id}:"


def distinct_key(agent: Agent, call: Call) -> str:
    """The call's key. If other calls can have that too, it gets what tells them apart and is the same in a copy."""
    return f"{call.key}:{call.began}:{call.prompt_size}" if agent.may_reuse_key(call.key) else call.key


def rows_of(tree: Tree, selection: Selection) -> Iterator[ExportRow]:
    agent, price = tree.agent, tree.sessions.services.table.price
    folder, repository = tree.cwd, tree.repository
    project = selection.projects.of(folder, repository)
    calls_by_path: dict[str, dict[str, list[Call]]] = {}
    used_ids: set[str] = set()
    for node in tree.nodes:
        prefix = call_id_prefix(tree, node.id)
        for stream in node.streams:
            if stream.file.path not in calls_by_path:
                calls_by_path[stream.file.path] = tree.tracked(stream).calls()
            for call in calls_by_path[stream.file.path].pop(stream.name, ()):
                call_id = prefix + call.key
                if call_id in used_ids:
                    # The first call with a reused key keeps the plain id, which earlier exports have.
                    call_id = prefix + distinct_key(agent, call)
                used_ids.add(call_id)
                if not selection.has_call(call):
                    continue
                spend = spend_of((call,), (price(call),))
                spend.gaps += node.is_stand_in
                yield ExportRow(
                    id=call_id,
                    time=_iso_time(call.time) if call.time else None,
                    agent=agent.name,
                    chat=tree.root.id,
                    session=node.id,
                    project=project,
                    model=call.model,
                    kind=call.kind,
                    calls=call.count,
                    input=call.input,
                    output=call.output,
                    cache_read=call.cache_read,
                    cache_write=call.cache_write,
                    cache_write_1h=call.cache_write_1h,
                    usd=spend.usd,
                    label=spend.label,
                    folder=folder,
                    branch=call.branch,
                    remote=repository.remote if repository else None,
                    person=selection.origin.person,
                    machine=selection.origin.machine,
                )


def _iso_time(milliseconds: int) -> str:
    moment = datetime.fromtimestamp(milliseconds / 1000, UTC)
    return moment.isoformat(timespec="milliseconds").removesuffix("+00:00") + "Z"


def export(services: Services, scope: ScopeParams) -> Job[Export]:
    selection = yield from select_for_trees(services, scope)
    rows: list[ExportRow] = []
    for tree in (yield from selection.trees()):
        rows += rows_of(tree, selection)
        yield None
    return Export(rows)

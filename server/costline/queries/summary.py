"""The description of a session with its totals, which every answer begins with."""

from costline.chats.tree import Tree
from costline.model.repository import project_folder
from costline.model.spend import Spend
from costline.model.tree import Node
from costline.protocol.chat import Session, Summary
from costline.queries.totals import totals
from costline.render.text import clean


def name_of(node: Node, title: str | None) -> str | None:
    """A chat's title, or a subagent's kind and task."""
    kind = node.name
    if node.parent is not None and kind and not (title or "").startswith(f"{kind}:"):
        title = f"{kind}: {title.removeprefix('Task: ')}" if title else kind
    return clean(title) if title else None


def _as_json_text(path: str) -> str:
    # A path goes back to the file system, so it is kept as it is, less any bytes that JSON cannot hold.
    return path.encode(errors="replace").decode()


def _branch(tree: Tree, node: Node) -> str | None:
    if node.main is None:
        return None
    last_call = tree.sums(node.main).last_call
    branch = (last_call.branch if last_call else None) or node.main.file.facts.branch
    return clean(branch) if branch else None


def summary(tree: Tree | None, node: Node | None, title: str | None) -> Summary:
    if not (tree and node):
        return Summary(session=None, direct=totals(Spend()), inclusive=totals(Spend()), subagents=0)
    figures = tree.figures()[node.id]
    session = Session(
        agent=tree.agent.name,
        id=node.id,
        file=_as_json_text(node.path),
        cwd=tree.cwd,
        title=name_of(node, title),
        updated=figures.active or node.started or None,
        gone=node.gone,
        repository=project_folder(tree.cwd, tree.repository) if tree.cwd else None,
        branch=_branch(tree, node),
    )
    return Summary(session, totals(figures.direct), totals(figures.inclusive), figures.subagents)

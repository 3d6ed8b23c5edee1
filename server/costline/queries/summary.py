"""Totals and the description of a session, which every view begins with."""

from costline.chats.previews import title_of
from costline.chats.tree import Tree
from costline.model.spend import Spend
from costline.model.tree import Node
from costline.protocol.chat import Session, Summary, Totals
from costline.render.text import clean, money


def totals(spend: Spend) -> Totals:
    usd, label = spend.usd, spend.label
    counts = spend.calls, spend.input, spend.output, spend.cache_read, spend.cache_write, spend.unpriced
    return Totals(*counts, usd, money(usd, label), label, spend.doubtful)


def name_of(tree: Tree, node: Node) -> str | None:
    """A chat's title, or a subagent's kind and task."""
    title, kind = title_of(tree, node), node.name
    if node is not tree.root and kind and not (title or "").startswith(f"{kind}:"):
        title = f"{kind}: {title.removeprefix('Task: ')}" if title else kind
    return clean(title) if title else None


def _exact(path: str) -> str:
    # A path goes back to the file system, so it is kept as it is, less any bytes that JSON cannot hold.
    return path.encode(errors="replace").decode()


def summary(tree: Tree | None, node: Node | None) -> Summary:
    if not (tree and node):
        return Summary(None, totals(Spend()), totals(Spend()), 0)
    figures = tree.figures()[node.id]
    updated = figures.active or node.started or None
    session = Session(
        tree.files.agent.name, node.id, _exact(node.path), tree.cwd, name_of(tree, node), updated, node.gone
    )
    return Summary(session, totals(figures.direct), totals(figures.inclusive), figures.subagents)

"""The list of chats."""

from costline.chats.previews import Previews
from costline.chats.tree import Tree
from costline.protocol.chat import ChatCost, Summary
from costline.protocol.listings import Sessions
from costline.protocol.requests import SessionsParams
from costline.queries.selection import Selection, select_for_trees
from costline.queries.summary import name_of, summary
from costline.queries.totals import totals
from costline.runtime.jobs import Job
from costline.runtime.services import Services


def sessions(services: Services, scope: SessionsParams) -> Job[Sessions]:
    selection = yield from select_for_trees(services, scope)
    found = []
    for tree in (yield from selection.trees()):
        chat = covered_summary(tree, selection)
        if chat.inclusive.label != "absent" or not selection.narrows_calls:
            found.append((tree, chat))
        yield None
    order = by_cost if scope.sort == "cost" else _by_recency
    found.sort(key=lambda pair: order(pair[1]), reverse=True)
    shown = found[: scope.limit]
    for tree, chat in shown:
        add_title(chat, tree)
        yield None
    return Sessions([chat for _, chat in shown])


def covered_summary(tree: Tree, selection: Selection) -> Summary:
    """With only the spend that the scope covers, and as yet no title, which has to be read from the chat's file."""
    chat = summary(tree, tree.root, title=None)
    if chat.session:
        chat.session.repository = selection.projects.of(tree.cwd, tree.repository)
    if selection.narrows_calls:
        chat.direct = totals(selection.spend(tree.buckets([tree.root])))
        chat.inclusive = totals(selection.spend(tree.buckets(tree.nodes)))
    return chat


def add_title(chat: ChatCost, tree: Tree) -> None:
    previews = Previews()
    previews.load_title(tree, tree.root)
    if chat.session:
        chat.session.title = name_of(tree.root, previews.title(tree.root))


def _by_recency(chat: ChatCost) -> tuple[float, int, str]:
    return (0, chat.session.updated or 0, chat.session.id) if chat.session else (0, 0, "")


def by_cost(chat: ChatCost) -> tuple[float, int, str]:
    """An unpriced chat sorts below one that cost nothing."""
    _, updated, chat_id = _by_recency(chat)
    return -1 if chat.inclusive.usd is None else chat.inclusive.usd, updated, chat_id

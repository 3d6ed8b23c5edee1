"""The page of a chat: a view of its own, and one for each of its subagents."""

import time

from costline.model.tree import Node
from costline.queries.breakdown import breakdown, with_limits
from costline.queries.context import SessionContext
from costline.queries.detail import SessionDetail
from costline.queries.trends import Trend, prompt_offsets
from costline.render.page.chat import SessionContent, session_view
from costline.render.page.document import document
from costline.render.terminal.sections import chat_title
from costline.render.text import clean
from costline.runtime.jobs import Job


def chat_page(detail: SessionDetail, *, is_live: bool = False, nonce: str | None = None) -> Job[str]:
    """Each call is drawn once, in the view of the session that made it."""
    context, made_at = detail.context, int(time.time() * 1000)
    series = detail.series()
    whole = with_limits(breakdown(context, detail.trend, most_prompts=None, most_misses=None), context)
    title = chat_title(whole)
    views = [session_view(SessionContent(breakdown=whole, series=series, prompt_words=_prompt_words(context)), made_at)]
    if context.tree and context.node:
        nodes = {node.id: node for node in context.tree.nodes}
        names = {context.node.id: title} | {subagent.id: subagent.name for subagent in whole.tree}
        for subagent in whole.tree:
            content = yield from _subagent_content(context, nodes[subagent.id])
            content.way_back = {context.node.id: title, subagent.parent: names.get(subagent.parent, title)}
            views.append(session_view(content, made_at))
            yield None
    return document(title, views, is_live=is_live, nonce=nonce)


def _subagent_content(chat_context: SessionContext, node: Node) -> Job[SessionContent]:
    context = yield from chat_context.for_subagent(node)
    trend = Trend(context)
    trend.update()
    spending = breakdown(context, trend, most_prompts=None, most_misses=None)
    # The chat's view lists the whole tree. Were each subagent's to list all below it, a deep tree's page would be huge.
    spending.tree = [child for child in spending.tree if child.depth == 1]
    return SessionContent(breakdown=spending, series=trend.series, prompt_words=_prompt_words(context))


def _prompt_words(context: SessionContext) -> dict[int, str]:
    """Of every prompt. The breakdown has only those that the session paid for, and so none that a fork inherited."""
    if not (context.chat and context.tree and context.node):
        return {}
    offsets = prompt_offsets(context.tree, context.node)
    words = {}
    for stream in context.node.streams:
        history = context.history(stream)
        for number, turn in enumerate(history.turns if history else (), offsets[stream.file.path, stream.name]):
            if turn.prompt and (text := context.chat.previews.prompt(stream, turn.prompt.position)):
                words[number] = clean(text)
    return words

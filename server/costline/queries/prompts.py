"""The inclusive cost of each prompt: its own calls, and those of the subagents that it set to work."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator

from costline.chats.tree import Tree
from costline.model.history import History
from costline.model.rows import Prompt
from costline.model.spend import Spend, total
from costline.model.tree import Node, SessionStream
from costline.protocol.chat import PromptCost
from costline.queries.context import SessionContext
from costline.queries.summary import totals
from costline.queries.trends import prompt_offsets
from costline.render.text import clean

# When a session's prompts began, in order, and the number of the top session's prompt that each serves.
Timeline = list[tuple[int, int]]


def _at(timeline: Timeline, time: int) -> int:
    place = bisect_right(timeline, time, key=lambda entry: entry[0])
    return timeline[place - 1][1] if place else 0


def _work(history: History) -> Iterator[tuple[Prompt | None, int, Spend]]:
    """A stream's spend in pieces, each with its prompt and time. Calls that have no prompt go one by one."""
    if history.turns[0].spend != Spend():
        for step in history.steps:
            if not step.after.prompt and not step.call.inherited:
                yield None, step.call.time, step.spend
    for turn in history.turns:
        if turn.prompt and not turn.prompt.inherited:
            yield turn.prompt, turn.prompt.time, turn.spend


def prompt_costs(context: SessionContext, tree: Tree, top: Node, limit: int | None) -> tuple[list[PromptCost], int]:
    """The most expensive prompts, and how many cost anything."""
    offsets = prompt_offsets(context, top)
    prompts: dict[int, tuple[Prompt, SessionStream]] = {}
    shares: dict[int, list[Spend]] = {}
    unprompted = []
    for part in top.streams:
        history, offset = context.history(part), offsets[part.file.path, part.name]
        if history and len(history.turns) == 1 and part is not top.main:
            unprompted.append(history)
        elif history:
            for number, turn in enumerate(history.turns, offset):
                shares.setdefault(number, []).append(turn.spend)
                if turn.prompt:
                    prompts[number] = turn.prompt, part
    by_turn = {prompt.turn: number for number, (prompt, _) in prompts.items() if prompt.turn}
    timelines = {top.id: sorted((prompt.time, number) for number, (prompt, _) in prompts.items())}
    for node in tree.below(top):
        above = timelines[top.id if node is top else node.parent or ""]
        histories = unprompted if node is top else filter(None, map(context.history, node.streams))
        timeline = []
        for prompt, time, spend in (piece for history in histories for piece in _work(history)):
            number = _at(above, time)
            number = by_turn.get(prompt.turn or "", number) if prompt else number
            shares.setdefault(number, []).append(spend)
            timeline.append((time, number))
        timelines.setdefault(node.id, sorted(timeline) or above)
        if node is not top and any(tree.floor_reasons(node)):
            shares.setdefault(_at(above, node.started), []).append(Spend(gaps=1))
    spends = {number: parts[0] if len(parts) == 1 else total(parts) for number, parts in shares.items()}
    paid = [number for number, spend in spends.items() if spend.reported or spend.estimated or spend.unpriced]
    most_expensive = heapq.nlargest(limit or len(paid), paid, key=lambda number: spends[number].picodollars)
    costs = []
    for number in most_expensive:
        prompt, stream = prompts.get(number) or (None, None)
        text = context.chat.previews.prompt(stream, prompt.position) if context.chat and prompt and stream else None
        typed_at = (prompt.time or None) if prompt else None
        costs.append(PromptCost(number, typed_at, text and clean(text), totals(spends[number])))
    return costs, len(paid)

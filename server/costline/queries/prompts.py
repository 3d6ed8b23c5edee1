"""The inclusive cost of each prompt: its own calls, and those of the subagents that it set to work."""

import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from costline.chats.tree import Tree
from costline.model.history import History, Turn
from costline.model.rows import Prompt
from costline.model.spend import Spend
from costline.model.tree import Node, SessionStream
from costline.protocol.chat import PromptCost
from costline.queries.causes import CallFilter
from costline.queries.context import SessionContext
from costline.queries.totals import totals
from costline.queries.trends import prompt_offsets
from costline.render.text import clean

# When a session's prompts began, in order, and the number of the top session's prompt that each serves.
Timeline = list[tuple[int, int]]


def _prompt_served_at(timeline: Timeline, time: int) -> int:
    place = bisect_right(timeline, time, key=lambda entry: entry[0])
    return timeline[place - 1][1] if place else 0


class PromptSpend(NamedTuple):
    number: int
    spend: Spend
    prompt: Prompt | None
    stream: SessionStream | None  # The one that holds the prompt.

    def on_the_wire(self, text: str | None) -> PromptCost:
        typed_at = (self.prompt.time or None) if self.prompt else None
        return PromptCost(self.number, typed_at, text and clean(text), totals(self.spend))


def _turns(history: History, is_covered: CallFilter | None) -> list[Turn]:
    """With only the spend that is covered."""
    if is_covered is None:
        return history.turns
    turns = [Turn(turn.prompt, Spend()) for turn in history.turns]
    for step in history.steps:
        if not step.call.inherited and is_covered(step.call):
            turns[step.after.prompt].spend.add(step.spend)
    return turns


def _work(history: History, is_covered: CallFilter | None) -> Iterator[tuple[Prompt | None, int, Spend]]:
    """A stream's spend in pieces, each with its prompt and time. Calls that have no prompt go one by one."""
    if history.turns[0].spend != Spend():
        for step in history.steps:
            if not step.after.prompt and not step.call.inherited:
                yield None, step.call.time, step.spend if is_covered is None or is_covered(step.call) else Spend()
    for turn in _turns(history, is_covered):
        if turn.prompt and not turn.prompt.inherited:
            yield turn.prompt, turn.prompt.time, turn.spend


def _spend_by_prompt(
    tree: Tree, top: Node, is_covered: CallFilter | None
) -> tuple[dict[int, Spend], dict[int, tuple[Prompt, SessionStream]]]:
    """The spend of each of the top session's prompts, and the prompts themselves. Both are by prompt number."""
    offsets = prompt_offsets(tree, top)
    prompts: dict[int, tuple[Prompt, SessionStream]] = {}
    spends: defaultdict[int, Spend] = defaultdict(Spend)
    without_prompts = []  # The top session's streams that hold only calls, such as those of compactions.
    for stream in top.streams:
        history = tree.history(stream)
        if history and len(history.turns) == 1 and stream is not top.main:
            without_prompts.append(history)
        elif history:
            for number, turn in enumerate(_turns(history, is_covered), offsets[stream.file.path, stream.name]):
                spends[number].add(turn.spend)
                if turn.prompt:
                    prompts[number] = turn.prompt, stream

    # Other work goes to the prompt that it names, or else to the one that its parent was serving at the time.
    number_by_turn = {prompt.turn: number for number, (prompt, _) in prompts.items() if prompt.turn}
    timelines = {top.id: sorted((prompt.time, number) for number, (prompt, _) in prompts.items())}
    for node in tree.below(top):
        if node is top:
            parents_timeline, histories = timelines[top.id], without_prompts
        else:
            parents_timeline = timelines[node.parent or ""]
            histories = [history for history in map(tree.history, node.streams) if history]
        timeline = []
        for history in histories:
            for prompt, time, spend in _work(history, is_covered):
                if prompt and prompt.turn and prompt.turn in number_by_turn:
                    number = number_by_turn[prompt.turn]
                else:
                    number = _prompt_served_at(parents_timeline, time)
                spends[number].add(spend)
                timeline.append((time, number))
        if node is not top:
            timelines[node.id] = sorted(timeline) or parents_timeline
            if tree.floor_reasons(node):
                spends[_prompt_served_at(parents_timeline, node.started)].gaps += 1
    return spends, prompts


def most_expensive_prompts(
    tree: Tree, top: Node, limit: int | None, is_covered: CallFilter | None = None
) -> tuple[list[PromptSpend], int]:
    """Of a session whose histories are loaded. Also returns how many prompts cost anything."""
    spends, prompts = _spend_by_prompt(tree, top, is_covered)
    paid = [number for number, spend in spends.items() if spend.label != "absent"]
    numbers = heapq.nlargest(limit or len(paid), paid, key=lambda number: spends[number].picodollars)
    return [PromptSpend(number, spends[number], *prompts.get(number, (None, None))) for number in numbers], len(paid)


def prompt_costs(context: SessionContext, tree: Tree, top: Node, limit: int | None) -> tuple[list[PromptCost], int]:
    """The most expensive prompts with their words, and how many cost anything."""
    most_expensive, count = most_expensive_prompts(tree, top, limit)
    costs = []
    for each in most_expensive:
        text = None
        if context.chat and each.prompt and each.stream:
            text = context.chat.previews.prompt(each.stream, each.prompt.position)
        costs.append(each.on_the_wire(text))
    return costs, count

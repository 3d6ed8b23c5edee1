"""The points of a session's current branch, updated at the cost of what changed."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from copy import copy

from costline.chats.tree import Tree
from costline.model.cache_misses import Cache
from costline.model.history import History, Step
from costline.model.spend import Spend
from costline.model.sums import last_reply_of
from costline.model.tree import Node, SessionStream
from costline.protocol.chat import Point
from costline.queries.context import SessionContext
from costline.render.terminal.series import Series
from costline.render.text import clean


def prompt_offsets(tree: Tree, node: Node) -> dict[tuple[str, str], int]:
    """How many prompts come before each stream of a session, so that a prompt has one number in every view."""
    own = {(stream.file.path, stream.name) for stream in node.streams}
    streams_with_ends: list[tuple[SessionStream, int | None]] = [
        (stream, end) for stream, end in node.bases if (stream.file.path, stream.name) not in own
    ]
    streams_with_ends += [(stream, None) for stream in node.streams]
    offsets, count = {}, 0
    for stream, end in streams_with_ends:
        offsets[stream.file.path, stream.name] = count
        if history := tree.history(stream):
            count += len(history.turns) - 1 if end is None else history.place_before(end).prompt
    return offsets


def _replies_back_from(history: History, index: int) -> Iterator[int]:
    """The indexes of the replies on a branch, from one step back to the start."""
    while index >= 0:
        step = history.steps[index]
        if step.call.kind == "reply":
            yield index
        index = step.after.step


def _reply_that_started(history: History, child: Node) -> int:
    """The index of its step, or -1. Agents do not all record this, so it is the last reply before the child began."""
    steps = history.steps
    after = bisect_right(steps, child.started, key=lambda step: step.call.time)
    before = after - 1
    while before >= 0 and steps[before].call.kind != "reply":
        before -= 1
    # A tool can start while the reply that called it is still being written.
    if after < len(steps) and (before < 0 or not steps[before].call.tools):
        running = steps[after].call
        if running.tools and 0 < running.began <= child.started:
            return after
    return before


class Trend:
    """One point for each reply on the current branch: first those of the session's bases, then its own."""

    def __init__(self, context: SessionContext) -> None:
        self.series = Series()
        self.version = 0
        self.misses: list[int] = []  # The indexes of the points that missed the cache.
        self._unsent: dict[object, int | None] = {}  # For each reader, the first point that it lacks, if any.
        self._context = context
        self._basis: object = None  # Everything but the main history's growth; a change starts the points again.
        self._prompts_before_main = 0
        self._points_from_bases = 0
        self._branch: list[int] = []  # The main history's steps that have points.
        self._steps_seen = self._revisions_seen = 0
        self._steps: list[Step] = []  # Of each point.
        self._subagent_spend: dict[int, Spend] = {}  # By the index of a point.
        self._caches = [Cache()]  # As it was before each point, and after the last.

    def idle_before(self, index: int) -> int | None:
        """How long the cache had lain unused when a point missed it."""
        miss = self._caches[index].missed_by(self._steps[index])
        return miss.idle_ms if miss else None

    def add_reader(self, reader: object) -> None:
        """From now on, note which points it lacks. At first that is all of them."""
        self._unsent[reader] = 0

    def remove_reader(self, reader: object) -> None:
        del self._unsent[reader]

    def take_first_unsent(self, reader: object) -> int | None:
        """The first point that is new or has changed since this reader last asked, if any."""
        first, self._unsent[reader] = self._unsent[reader], None
        return first

    def update(self) -> None:
        context, node = self._context, self._context.node
        history = context.history(node.main) if node else None
        bases = [(context.history(stream), end) for stream, end in (node.bases if node else ())]
        base_versions = [(base, base.version, end) for base, end in bases if base]
        basis = history, base_versions, context.hints.effort, context.context_windows_version
        start = len(self.series.calls)
        new: list[tuple[Step, Point]] = []
        if basis != self._basis:
            self._basis, start = basis, 0
            self._branch, self._steps_seen, self._revisions_seen = [], 0, 0
            new = self._start_again(context.tree, node) if context.tree and node else []
            self._points_from_bases = len(new)
        if history:
            kept, added = self._follow_branch(history)
            self._branch[kept:] = added
            start = min(start, self._points_from_bases + kept)
            for index in added:
                step = history.steps[index]
                new.append((step, self._point(history, step, self._prompts_before_main)))
        self._mark_misses(start, new)
        self._replace_points(*self._with_subagents(history, start, [point for _, point in new]))

    def _with_subagents(self, history: History | None, start: int, new: list[Point]) -> tuple[int, list[Point]]:
        """Gives each point its subagents' spend. If that of an earlier point has changed, they begin there."""
        before, spent = self._subagent_spend, self._spend_of_subagents(history) if history else {}
        self._subagent_spend = spent
        changed = [index for index in before.keys() | spent.keys() if before.get(index) != spent.get(index)]
        first = min([start, *changed])
        points = [*map(copy, self.series.calls[first:start]), *new]
        for index, point in enumerate(points, first) if before or spent else ():
            spend = spent.get(index) or Spend()
            point.subagent_usd, point.subagent_label = spend.usd, spend.label
        return first, points

    def _spend_of_subagents(self, history: History) -> dict[int, Spend]:
        """By the index of the point that started them. One that was started on another branch is left out."""
        tree, node = self._context.tree, self._context.node
        spent: dict[int, Spend] = {}
        for child in tree.below(node) if tree and node else ():
            if tree and node and child.parent == node.id:
                step = _reply_that_started(history, child)
                place = bisect_left(self._branch, step)
                if place < len(self._branch) and self._branch[place] == step:
                    spend = spent.setdefault(self._points_from_bases + place, Spend())
                    spend.add(tree.figures()[child.id].inclusive)
        return spent

    def _start_again(self, tree: Tree, node: Node) -> list[tuple[Step, Point]]:
        """Returns the points that come from the session's bases."""
        offsets = prompt_offsets(tree, node)
        self._prompts_before_main = offsets[node.main.file.path, node.main.name] if node.main else 0
        found = []
        for stream, end in node.bases:
            base = self._context.history(stream)
            if base is None:
                continue
            is_another_sessions = all(own.file is not stream.file for own in node.streams)
            for index in reversed(list(_replies_back_from(base, base.place_before(end).step))):
                step = base.steps[index]
                point = self._point(base, step, offsets[stream.file.path, stream.name])
                point.inherited = point.inherited or is_another_sessions
                found.append((step, point))
        return found

    def _follow_branch(self, history: History) -> tuple[int, list[int]]:
        """How many steps of the known branch still hold, and the steps that follow them."""
        # The step that was last can have changed without being listed as revised.
        first_changed = min([self._steps_seen - 1, *history.revised[self._revisions_seen :]])
        self._steps_seen, self._revisions_seen = len(history.steps), len(history.revised)
        added: list[int] = []
        for index in _replies_back_from(history, self._context.hints.tip(history).step):
            if index < first_changed:
                place = bisect_left(self._branch, index)
                if place < len(self._branch) and self._branch[place] == index:
                    return place + 1, added[::-1]
            added.append(index)
        return 0, added[::-1]

    def _point(self, history: History, step: Step, prompts_before: int) -> Point:
        call, spend = step.call, history.spend_of(step)
        effort = call.effort or step.after.effort or self._context.hints.effort
        return Point(
            time=call.time or None,
            prompt=step.after.prompt + prompts_before,
            model=clean(call.model),
            effort=effort and clean(effort),
            input=call.input,
            output=call.output,
            cache_read=call.cache_read,
            cache_write=call.cache_write,
            context=call.context_tokens or None,
            window=self._context.context_window(last_reply_of(call)),
            usd=spend.usd,
            label=spend.label,
            tools=call.tools,
            duration_ms=step.duration_ms,
            compaction=step.after.compacted,
            cache_miss=None,
            inherited=call.inherited,
        )

    def _mark_misses(self, start: int, new: list[tuple[Step, Point]]) -> None:
        del self.misses[bisect_left(self.misses, start) :]
        del self._steps[start:], self._caches[start + 1 :]
        for index, (step, point) in enumerate(new, start):
            cache = self._caches[index]
            if miss := cache.missed_by(step):
                point.cache_miss = miss.cause
                self.misses.append(index)
            self._steps.append(step)
            self._caches.append(cache.after(step))

    def _replace_points(self, start: int, new: list[Point]) -> None:
        """Put these in place of all points from `start` on. Readers are sent only those that differ."""
        points = self.series.calls
        same = 0
        while same < len(new) and start + same < len(points) and new[same] == points[start + same]:
            same += 1
        first = start + same
        if same < len(new) or first < len(points):
            self.version += 1
            self.series.splice(first, new[same:])
            self._unsent = {reader: first if old is None else min(old, first) for reader, old in self._unsent.items()}

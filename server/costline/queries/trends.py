"""The points of a session's current branch, updated at the cost of what changed."""

from bisect import bisect_left
from collections.abc import Iterator

from costline.model.history import History, Step
from costline.model.sums import last_reply_of
from costline.model.tree import Node, SessionStream
from costline.protocol.chat import MissCause, Point
from costline.queries.context import SessionContext
from costline.render.terminal.series import Series
from costline.render.text import clean

_CACHE_LIFETIME = 300_000  # Milliseconds; the shortest that providers keep a prompt.


def prompt_offsets(context: SessionContext, node: Node) -> dict[tuple[str, str], int]:
    """How many prompts come before each part of a session, so that prompts have one number in every view."""
    offsets, count = {}, 0
    own = [(part.file.path, part.name) for part in node.streams]
    parts: list[tuple[SessionStream, int | None]] = [
        base for base in node.bases if (base[0].file.path, base[0].name) not in own
    ]
    for part, end in (*parts, *((part, None) for part in node.streams)):
        offsets[part.file.path, part.name] = count
        if history := context.history(part):
            count += len(history.turns) - 1 if end is None else history.place_before(end).prompt
    return offsets


def _branch(history: History, index: int) -> Iterator[int]:
    """Replies from one step back to the start."""
    while index >= 0:
        step = history.steps[index]
        if step.call.kind == "reply":
            yield index
        index = step.after.step


class Trend:
    def __init__(self, context: SessionContext) -> None:
        self.series = Series()
        self.version = 0
        self.misses: list[int] = []
        self.unsent: dict[int, int | None] = {}  # For each reader, the first point that it lacks, if any.
        self._context = context
        self._basis: object = None  # Everything but the main history's growth; a change starts the points again.
        self._offset = 0
        self._earlier = 0  # Points that come from bases.
        self._path: list[int] = []
        self._seen = (0, 0)  # The main history's steps and revisions.
        self._first_cached: int | None = None

    def update(self) -> None:
        context, node = self._context, self._context.node
        history = context.history(node.main) if node else None
        bases = [(part, context.history(part), end) for part, end in (node.bases if node else ())]
        versions = [(base, base.version, end) for _, base, end in bases if base]
        basis = history, versions, context.hints.effort, context.context_windows_version
        start, new = len(self.series.calls), []
        if basis != self._basis:
            self._basis, self._path, self._seen, start = basis, [], (0, 0), 0
            offsets = prompt_offsets(context, node) if node else {}
            self._offset = offsets[node.main.file.path, node.main.name] if node and node.main else 0
            for part, base, end in bases:
                if base and node:
                    foreign = all(own.file is not part.file for own in node.streams)
                    offset = offsets[part.file.path, part.name]
                    steps = reversed(list(_branch(base, base.place_before(end).step)))
                    new += [self._point(base, base.steps[index], offset, foreign) for index in steps]
            self._earlier = len(new)
        if history:
            kept, added = self._walk(history)
            self._path[kept:] = added
            start = min(start, self._earlier + kept)
            new += [self._point(history, history.steps[index], self._offset, False) for index in added]
        self._splice(start, new)

    def _walk(self, history: History) -> tuple[int, list[int]]:
        """How much of the path still holds, and the steps that follow it."""
        steps, revisions = self._seen
        changed = min([steps - 1, *history.revised[revisions:]])
        self._seen = len(history.steps), len(history.revised)
        added: list[int] = []
        for index in _branch(history, self._context.hints.tip(history).step):
            place = bisect_left(self._path, index) if index < changed else len(self._path)
            if self._path[place : place + 1] == [index]:
                return place + 1, added[::-1]
            added.append(index)
        return 0, added[::-1]

    def _point(self, history: History, step: Step, offset: int, foreign: bool) -> Point:
        call, spend = step.call, history.spend_of(step)
        effort = call.effort or step.after.effort or self._context.hints.effort
        return Point(
            call.time or None,
            step.after.prompt + offset,
            clean(call.model),
            effort and clean(effort),
            call.input,
            call.output,
            call.cache_read,
            call.cache_write,
            call.tokens or None,
            self._context.context_window(last_reply_of(call)),
            spend.usd,
            spend.label,
            call.tools,
            step.ended - call.began if 0 < call.began <= step.ended else None,
            step.after.compacted,
            None,
            foreign or call.inherited,
        )

    def _splice(self, start: int, new: list[Point]) -> None:
        calls = self.series.calls
        del self.misses[bisect_left(self.misses, start) :]
        if self._first_cached is not None and self._first_cached >= start:
            self._first_cached = None
        previous = calls[start - 1] if start else None
        for index, point in enumerate(new, start):
            if previous and self._first_cached is not None and (cause := _miss(point, previous)):
                point.cache_miss = cause
                self.misses.append(index)
            if self._first_cached is None and (point.cache_read or point.cache_write):
                self._first_cached = index
            previous = point
        same = 0
        while same < len(new) and start + same < len(calls) and new[same] == calls[start + same]:
            same += 1
        if same < len(new) or start + same < len(calls):
            first = start + same
            self.version += 1
            self.series.splice(first, new[same:])
            self.unsent = {reader: first if old is None else min(old, first) for reader, old in self.unsent.items()}


def _miss(point: Point, previous: Point) -> MissCause | None:
    if 2 * point.cache_read >= previous.input + previous.cache_read + previous.cache_write:
        return None
    if point.compaction:
        return "compaction"
    if point.model != previous.model:
        return "modelChange"
    return "idle" if (idle_before(point, previous) or 0) >= _CACHE_LIFETIME else "unknown"


def idle_before(point: Point, previous: Point) -> int | None:
    return max(point.time - previous.time, 0) if point.time and previous.time else None

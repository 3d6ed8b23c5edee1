"""Tells which replies missed the provider's prompt cache, and the likely cause."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from costline.model.history import History, Step
from costline.model.rows import Call

Cause = Literal["idle", "modelChange", "effortChange", "compaction", "unknown"]

_FIVE_MINUTES = 300_000  # The shortest time for which providers keep a prompt.
_ONE_HOUR = 3_600_000


class Miss(NamedTuple):
    cause: Cause
    idle_ms: int | None  # From the end of the reply before it to its own request.
    lost_tokens: int  # The part of the earlier prompt that had to be paid for in full again.


class Cache(Struct, frozen=True, gc=False):
    """What the replies so far on one branch have left in the cache."""

    last_reply: Call | None = None
    effort: str | None = None
    is_in_use: bool = False  # Whether any reply has read or written it since the model last changed.
    tokens_kept_an_hour: int = 0

    def after(self, step: Step) -> "Cache":
        reply, previous = step.call, self.last_reply
        if not reply.prompt_size:
            return self  # A request that failed before it was read says nothing about the cache.
        was_in_use = self.is_in_use and previous is not None and previous.model == reply.model
        if reply.cache_write_1h:
            # One-hour entries must come first in a prompt, so what was read before them lasts as long.
            kept_an_hour = reply.cache_read + reply.cache_write_1h
        else:
            kept_an_hour = min(self.tokens_kept_an_hour, reply.cache_read)
        is_in_use = was_in_use or bool(reply.cache_read or reply.cache_write)
        return Cache(reply, _effort(step), is_in_use, kept_an_hour)

    def missed_by(self, step: Step) -> Miss | None:
        """A reply misses when it reads less than half of what it could have read."""
        reply, previous = step.call, self.last_reply
        if previous is None or not self.is_in_use:
            return None
        # A prompt that has shrunk, as after a compaction, cannot read more than its own size.
        reusable = min(previous.prompt_size, reply.prompt_size)
        if 2 * reply.cache_read >= reusable:
            return None
        requested = reply.began or reply.time
        idle_ms = max(requested - previous.time, 0) if requested and previous.time else None
        return Miss(self._cause(step, previous, idle_ms), idle_ms, lost_tokens=reusable - reply.cache_read)

    def _cause(self, step: Step, previous: Call, idle_ms: int | None) -> Cause:
        if step.after.compacted:
            return "compaction"
        if step.call.model != previous.model:
            return "modelChange"
        is_mostly_kept_an_hour = 2 * self.tokens_kept_an_hour > previous.cache_read + previous.cache_write
        lifetime = _ONE_HOUR if is_mostly_kept_an_hour else _FIVE_MINUTES
        if idle_ms is not None and idle_ms >= lifetime:
            return "idle"
        effort = _effort(step)
        if effort and self.effort and effort != self.effort:
            return "effortChange"
        return "unknown"


def misses_in(history: History, indexes: range, caches: dict[int, Cache]) -> Iterator[tuple[Step, Miss]]:
    """The misses among some steps of a stream, on every branch, inherited ones included.

    `caches` holds the cache as each earlier reply left it, by the index of its step. These steps are added to it.
    """
    for index in indexes:
        step = history.steps[index]
        before = caches.get(step.after.step) or caches.setdefault(step.after.step, Cache())
        if step.call.kind != "reply":
            caches[index] = before  # A later reply can follow on from a call that proved to be a compaction.
            continue
        caches[index] = before.after(step)
        if miss := before.missed_by(step):
            yield step, miss


def _effort(step: Step) -> str | None:
    return step.call.effort or step.after.effort

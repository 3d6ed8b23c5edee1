"""Today's spend across all chats, from the files that were written today."""

import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from costline.agents import NAMES
from costline.engine.chat import Chat
from costline.engine.core import Engine
from costline.engine.survey import Survey
from costline.engine.tree import Tree
from costline.engine.work import Work
from costline.follow.lines import stamp_of
from costline.model.spend import Spend, total

_FRESH_FOR = 30  # Seconds.


class Shares(Struct):
    """Each chat's part of one day, shared between processes so that few of them have to look."""

    midnight: int
    taken: float
    prices: str
    chats: dict[str, Spend]
    complete: bool


def _midnight() -> int:
    return int(time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1))) * 1000


def _share(tree: Tree, midnight: int) -> Spend:
    # A day lasts up to 25 hours; anything later has a wrong time.
    return total(bucket for bucket in tree.buckets(tree.nodes) if 0 <= bucket.first - midnight < 25 * 3_600_000)


def _written_since(engine: Engine, midnight: int) -> Iterator[Chat]:
    for name in NAMES:
        agent = engine.agent(name)
        stamps = {}
        for root in agent.roots:
            for path in Survey(engine, agent).on_disk(root, deep=True):
                with suppress(OSError):
                    if (stamp := stamp_of(path))[1] >= midnight * 10**6 and agent.read_by_default(path):
                        stamps[path] = stamp
        # A file can be new today, as a restored one is, with nothing of today in it. Once read, the ledger can tell.
        known = {path: record for path, (_, record) in engine.ledger.records(list(stamps)).items() if record.listed}
        unread = [path for path in stamps if path not in known or known[path].checkpoint.stamp != stamps[path]]
        # Chats come before their subagents, which they then cover.
        for path in sorted({*unread, *engine.ledger.active_since(midnight, name)}, key=len):
            if not agent.reader(path).document:
                yield Chat(engine, path, name)


def shares(engine: Engine, known: Shares | None = None, seconds: float | None = None) -> Work[Shares]:
    """With `seconds`, it stops about then and marks the result incomplete. A later call goes on from there."""
    midnight, now = _midnight(), time.time()
    for found in (known, engine.board.read("today", "", Shares)):
        fits = found and (found.midnight, found.prices) == (midnight, engine.table.fingerprint)
        if found and fits and found.complete and 0 <= now - found.taken < _FRESH_FOR:
            return found
    result = Shares(midnight, now, engine.table.fingerprint, {}, complete=False)
    covered: set[str] = set()
    reading = 0.0
    for chat in _written_since(engine, midnight):
        if chat.seed in covered:
            continue
        resumed = time.monotonic()
        for progress in chat.refresh():
            # Only a chat that has something to read counts, so that repeated calls always get to the end.
            reading += time.monotonic() - resumed if progress else 0
            if seconds is not None and reading > seconds:
                yield from chat.save()
                return result
            yield progress
            resumed = time.monotonic()
        yield from chat.save()
        if chat.tree:
            covered.update(part.file.path for node in chat.tree.nodes for part in node.parts)
            result.chats[chat.tree.root.id] = _share(chat.tree, midnight)
    result.complete = True
    with suppress(OSError):
        engine.board.write("today", "", result)
    return result


def spent_today(known: Shares, tree: Tree | None) -> Spend:
    """The other chats' shares as they were, and this one's as it is."""
    own = {tree.root.id: _share(tree, known.midnight)} if tree else {}
    spend = total((known.chats | own).values())
    spend.gaps += not known.complete
    return spend
